"""The variables with which a process runs in one Python environment, and in no other."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from amlio.diagnostics import AmlioError, shown
from amlio.environments.installed.interpreters import Interpreter

_OF_ANOTHER_PYTHON = (
    *("PYTHON", "VIRTUAL_ENV", "_OLD_VIRTUAL_", "__PYVENV_", "BASH_ENV"),
    *("CONDA_", "_CONDA_", "_CE_", "MAMBA_"),
    *("PIP_USER", "PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON", "PIP_REQUIRE_VIRTUALENV"),
)
_SYSTEM_PREFIXES = (Path("/"), Path("/usr"), Path("/usr/local"), Path("/opt/homebrew"))
_PARTS_OF_A_PREFIX = ("bin", "lib", "lib64", "include", "share", "etc")
_SOURCE_EACH = 'for script in "$@"; do . "$script"; done >&2; exec /usr/bin/env -0'
_SET_BY_THE_SHELL = ("_", "SHLVL", "PWD", "OLDPWD")


def activated(interpreter: Interpreter, inherited: Mapping[str, str]) -> dict[str, str]:
    """Leaves every other Python environment, and enters this one as its own tool would."""
    prefix = interpreter.prefix
    variables = in_front(interpreter.program.parent, _without_other_pythons(inherited))
    variables["PYTHONNOUSERSITE"] = "1"
    if (prefix / "pyvenv.cfg").exists():
        variables["VIRTUAL_ENV"] = str(prefix)
    if (prefix / "conda-meta").is_dir():
        variables |= {"CONDA_PREFIX": str(prefix), "CONDA_DEFAULT_ENV": str(prefix)}
        variables = _after_its_scripts(prefix, variables | _stated_variables(prefix))
    return variables


def in_front(folder: Path, variables: Mapping[str, str]) -> dict[str, str]:
    return {**variables, "PATH": os.pathsep.join([str(folder), *os.get_exec_path(variables)])}


@contextmanager
def usual_names(interpreter: Interpreter, *, with_pip: bool) -> Iterator[Path | None]:
    """Gives a folder for PATH in which `python` and `pip` mean this interpreter.

    Its own folder may lack them or have another's, as /usr/bin may. Gives None if it has them.
    """
    program = interpreter.program
    start = f"exec {shlex.quote(str(program))}"
    wrong = [name for name in ("python", "python3") if not _is_same(program.parent / name, program)]
    scripts = dict.fromkeys(wrong, start)
    if with_pip and (wrong or not (program.parent / "pip").exists()):
        scripts |= dict.fromkeys(("pip", "pip3"), f"{start} -m pip")
    if not scripts:
        yield None
        return
    with tempfile.TemporaryDirectory(prefix="amlio-python-") as folder:
        for name, command in scripts.items():
            Path(folder, name).write_text(f'#!/bin/sh\n{command} "$@"\n')
            Path(folder, name).chmod(0o755)
        yield Path(folder)


def _is_same(first: Path, second: Path) -> bool:
    return first.exists() and first.samefile(second)


def _without_other_pythons(inherited: Mapping[str, str]) -> dict[str, str]:
    prefixes = _other_prefixes(inherited)
    folders = tuple(f"{prefix}/{part}/" for prefix in prefixes for part in _PARTS_OF_A_PREFIX)
    variables = {}
    for name, value in inherited.items():
        if name.startswith(_OF_ANOTHER_PYTHON):
            continue
        entries = value.split(os.pathsep)
        # A company's certificates are often kept in an environment, and every download needs them.
        if "CERT" not in name and "CA_BUNDLE" not in name:
            entries = [each for each in entries if not f"{each}/".startswith(folders)]
        if name == "PATH":
            entries = [each for each in entries if not _has_python_tools(Path(each))]
        if entries:
            variables[name] = os.pathsep.join(entries)
    return variables


def _other_prefixes(variables: Mapping[str, str]) -> set[Path]:
    """The environments to leave. System folders stay, since a job needs `sh` and `ls`."""
    prefixes = {Path(sys.prefix), Path(sys.base_prefix)}
    for name, value in variables.items():
        if value and name.startswith(("VIRTUAL_ENV", "CONDA_PREFIX")):
            prefixes.add(Path(value))
    return prefixes.difference(_SYSTEM_PREFIXES)


def _has_python_tools(folder: Path) -> bool:
    """Whether a folder on PATH is where pip, pipx or pyenv put the programs of packages."""
    prefix = folder.parent
    if folder == Path(sys.prefix, "bin") == Path("/usr/local/bin"):  # As in Docker's Python images.
        return True
    if prefix in _SYSTEM_PREFIXES or folder.name not in ("bin", "shims"):
        return False
    if prefix.name == ".local" or os.path.exists(folder / "python3"):
        return True
    return os.path.exists(prefix / "pyvenv.cfg") or os.path.exists(prefix / "conda-meta")


def _stated_variables(prefix: Path) -> dict[str, str]:
    """The variables that a conda environment's packages, or `conda env config vars`, have set."""
    stated = {}
    for path in sorted(prefix.glob("etc/conda/env_vars.d/*.json")):
        with suppress(OSError, ValueError, TypeError):
            stated.update(json.loads(path.read_bytes()))
    with suppress(OSError, ValueError, LookupError, TypeError):
        stated.update(json.loads((prefix / "conda-meta/state").read_bytes())["env_vars"])
    return {name: str(value) for name, value in stated.items() if value != "***unset***"}


def _after_its_scripts(prefix: Path, variables: dict[str, str]) -> dict[str, str]:
    scripts = sorted(prefix.glob("etc/conda/activate.d/*.sh"))
    if not scripts:
        return variables
    done = subprocess.run(
        [shutil.which("bash") or "/bin/sh", "-c", _SOURCE_EACH, "activate", *scripts],
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if not done.stdout:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise AmlioError(f"a script in {shown(scripts[0].parent)} ended the shell: {reason}")
    pairs = (os.fsdecode(each).partition("=") for each in done.stdout.split(b"\0") if each)
    return {name: value for name, _, value in pairs if name not in _SET_BY_THE_SHELL}
