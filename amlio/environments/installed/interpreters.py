"""Finds the Python that a user means: the activated one, or the one at a path."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from amlio.diagnostics import AmlioError, shown

_NAMES = ("python", "python3")
_MARKS_OF_A_TOOL = ("pipx_metadata.json", "uv-receipt.toml")
_WHERE_IT_IS = "import json, sys; print(json.dumps([sys.executable, sys.prefix]))"
_SECONDS_TO_START = 60


class Interpreter(NamedTuple):
    program: Path
    """Links are not followed, since a venv's `python` is one that leads out of the venv."""
    prefix: Path

    @classmethod
    def in_folder(cls, prefix: Path) -> "Interpreter | None":
        programs = (prefix / "bin" / name for name in _NAMES)
        return next((cls(each, prefix) for each in programs if _is_program(each)), None)


def current_interpreter() -> Interpreter:
    """The interpreter of the activated environment, or else the one that amlio runs on."""
    own = Interpreter(Path(sys.executable), Path(sys.prefix))
    if "ipykernel" in sys.modules:  # A kernel inherits its variables from the notebook's server.
        return own
    activated = _activated()
    if _is_installed_apart():
        return activated or _first_on_path() or own
    # conda activates `base` in every shell, so that is no choice of the user's.
    if activated is None or (activated.prefix / "condabin").is_dir():
        return own
    return activated


def interpreter_at(path: str) -> Interpreter:
    """The interpreter that a path means: a program, an environment's folder, or a name on PATH."""
    place = Path(os.path.abspath(os.path.expanduser(path)))
    if os.path.isdir(place):
        found = Interpreter.in_folder(place.parent if place.name == "bin" else place)
        if found is None:
            raise AmlioError(f"the folder {shown(path)} has no bin/python that can be run")
        return _started(found.program)
    if _is_program(place):
        return _started(place)
    if os.path.exists(place):
        raise AmlioError(f"{shown(path)} is not a Python interpreter")
    if path.startswith("python") and (program := shutil.which(path)):
        return _started(Path(program))
    raise AmlioError(f"{shown(path)} does not exist")


def ask(program: Path, code: str, variables: Mapping[str, str] | None = None) -> Any:
    """What some code prints as JSON on its last line. No module of the working folder is seen."""
    without_working_folder = "import sys; sys.path = [each for each in sys.path if each]\n"
    try:
        done = subprocess.run(
            [program, "-c", without_working_folder + code],
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS_TO_START,
        )
        return json.loads(done.stdout.splitlines()[-1])
    except (OSError, ValueError, IndexError, subprocess.TimeoutExpired) as error:
        raise AmlioError(f"{shown(program)} does not start as a Python interpreter") from error


def _started(program: Path) -> Interpreter:
    """Asks a program which interpreter it is, since it may be a wrapper, as pyenv's is."""
    variables = {name: each for name, each in os.environ.items() if not name.startswith("PYTHON")}
    return Interpreter(*map(Path, ask(program, _WHERE_IT_IS, variables)))


def _activated() -> Interpreter | None:
    prefixes = filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    found = [each for prefix in prefixes if (each := Interpreter.in_folder(Path(prefix)))]
    # Where one was activated within the other, the later comes first on PATH.
    for folder in map(Path, os.get_exec_path()):
        for each in found:
            if each.program.parent == folder:
                return each
    return found[0] if found else None


def _is_installed_apart() -> bool:
    """Whether amlio's environment is a private one of pipx, `uv tool` or `uvx`."""
    prefix = Path(sys.prefix)
    is_in_uvs_cache = prefix.parent.name.startswith("archive-v")
    return is_in_uvs_cache or any((prefix / name).exists() for name in _MARKS_OF_A_TOOL)


def _first_on_path() -> Interpreter | None:
    folders = [each for each in map(Path, os.get_exec_path()) if each.parent != Path(sys.prefix)]
    for name in _NAMES:
        for folder in folders:
            if _is_program(folder / name):
                try:
                    return _started(folder / name)
                except AmlioError:
                    continue  # Such as pyenv's wrapper for a version that is not chosen.
    return None


def _is_program(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)
