"""A module that cannot be imported: a library, the job's own code, or one that Python dropped."""

import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from amlio.advise.diagnose import job_terms
from amlio.advise.diagnose.errors import Frame
from amlio.advise.diagnose.situation import Situation, in_code, nearby
from amlio.diagnostics import dotted, printable, shown
from amlio.environments.modules import package_for
from amlio.environments.packages import providers_of
from amlio.environments.requirements import normalised
from amlio.scripts.standard_library import ADDED, REMOVED, is_standard

_ONLY_ON_WINDOWS = {"msvcrt", "nt", "winreg", "winsound", "_winapi"}
_USUAL_OWN_NAMES = {
    *("src", "lib", "app", "core", "common", "shared", "util", "utils", "helper", "helpers"),
    *("model", "models", "config", "configs", "data", "dataset", "train", "training", "scripts"),
}
_IMPORT = re.compile(r"\s*(?:from ([\w.]+) import (\w+)|import ([\w.]+))")


class Explanation(NamedTuple):
    kind: str
    message: str
    fix: str


def explain(situation: Situation) -> Explanation:
    module = situation.groups["module"]
    top = module.partition(".")[0]
    is_own = situation.job.code and situation.find_in_code(f"{top}.py")
    if is_standard(top) and not is_own:
        return _for_a_standard_module(situation, module)
    if not situation.importing_library and (fix := _fix_for_own_code(situation, module)):
        return Explanation(
            "import-path", f"Python does not find the job's own module {shown(module)}", fix
        )
    return _for_a_library(situation, module)


def _for_a_standard_module(situation: Situation, module: str) -> Explanation:
    top, where = module.partition(".")[0], job_terms.environment(situation)
    fix = job_terms.python_version_fix(situation, module if module in ADDED else top)
    if fix and top in REMOVED:
        message = f"Python {dotted(REMOVED[top].version)} removed the module {shown(top)}"
        return Explanation("removed-module", message, fix)
    if top in ("tkinter", "_tkinter", "turtle"):
        fix = (
            "a node has no screen, so drop the import, or for Matplotlib set MPLBACKEND=Agg under "
            f"`environment_variables`; if it is needed, install tk or python3-tk in {where}"
        )
    elif top in _ONLY_ON_WINDOWS:
        fix = "only Windows has it, so import it only there"
    elif fix is None:
        fix = f"check the name; if it is right, take a complete Python, as conda's is, in {where}"
    message = f"the job's Python lacks the standard module {shown(module)}"
    return Explanation("missing-module", message, fix)


def _fix_for_own_code(situation: Situation, module: str) -> str | None:
    top = module.partition(".")[0]
    code = situation.job.code
    found = situation.find_in_code(top, f"{top}.py")
    is_in_traceback = any(
        top in PurePosixPath(in_code(f.file)).parts[:-1] for f in _frames_in_code(situation)
    )
    if "." in module and (found or is_in_traceback or top in _USUAL_OWN_NAMES):
        return (
            f"{shown(top)} was found, but without that part: check that the file is in "
            f"{job_terms.code(situation)}, that no .amlignore or .gitignore leaves it out, and "
            f"that nothing else of that name comes first on the path (`PYTHONPATH=.`)"
        )
    if found and code and _is_python(Path(code, found)):
        return _fix_for_uploaded(situation, PurePosixPath(found))
    if code and Path(code).name == top:
        return (
            f"`code` is the package itself, so its name is lost on the node: set `code` to the "
            f"folder above, and run the script with `python -m {top}.MODULE`"
        )
    if code and any(_is_python(Path(code).with_name(name)) for name in (top, f"{top}.py")):
        return (
            f"it lies outside {job_terms.code(situation)}, and is not uploaded: set `code` to "
            f"{nearby(str(Path(code).parent))}, and put `PYTHONPATH=.` before `python`"
        )
    if top in _USUAL_OWN_NAMES and situation.error and not situation.error.traceback:
        return f"after `python -m`, give the module's path from {job_terms.code(situation)}"
    if is_in_traceback or top in _USUAL_OWN_NAMES:
        return f"{_put_on_the_path(situation)}; it must also lie in {job_terms.code(situation)}"
    return None


def _frames_in_code(situation: Situation) -> list[Frame]:
    return [frame for frame in situation.own_frames if not in_code(frame.file).startswith("/")]


def _is_python(path: Path) -> bool:
    """Whether a path is a module or package. A folder of results may be named `wandb` too."""
    if path.suffix == ".py":
        return path.is_file()
    return any(path.glob("*.py")) or any(path.glob("*/*.py"))


def _fix_for_uploaded(situation: Situation, found: PurePosixPath) -> str:
    if situation.script and PurePosixPath(situation.script).parent == found.parent:
        return f"{shown(found)} did not reach the node: check .amlignore and .gitignore"
    if len(found.parts) > 1:
        return f"put `PYTHONPATH={printable(str(found.parent))}` before `python` in the command"
    return _put_on_the_path(situation)


def _put_on_the_path(situation: Situation) -> str:
    return (
        f"run the script with {job_terms.run_as_module(situation)}, or put `PYTHONPATH=.` before "
        "`python`, since only the script's own folder is on Python's path"
    )


def _for_a_library(situation: Situation, module: str) -> Explanation:
    imported, where = _as_imported(situation, module), job_terms.packages(situation)
    package = package_for(imported)
    if package_for(f"{imported}.part") != package:  # Many packages share that name.
        fix = f"add the package for the whole import, whose name starts with {package}-, to {where}"
        return Explanation("missing-module", f"the environment has no module {shown(module)}", fix)
    parent = module.rpartition(".")[0]
    if parent and package_for(parent) == package:
        message = f"the installed {package} has no module {shown(module)}"
        fix = f"in {where}, pin {package} to a version that has it"
        if situation.importing_library not in (None, module.partition(".")[0]):
            fix += f", or upgrade {job_terms.importer(situation)}"
        return Explanation("version-mismatch", message, fix)
    message = f"the environment has no module {shown(module)}"
    line = situation.line_that_lists(package)
    if situation.used_local_python:
        fix = f"a local run uses this machine's Python, so `pip install {package}`"
        fix += f"; {line} lists it already" if line else f"; for Azure, it must be in {where}"
    elif line:
        fix = (
            f"{line} lists {package}, so the job ran with an older version of that file, "
            "or with another Python than the one that it is installed for"
        )
    else:
        fix = f"add {package} to {where}"
        if not situation.job.code and not situation.importing_library and _may_be_own(module):
            fix += "; if it is your own code, use `python -m`, or `PYTHONPATH=.`"
    return Explanation("missing-module", message, fix)


def _may_be_own(module: str) -> bool:
    return not providers_of(module) and package_for(module) == normalised(module)


def _as_imported(situation: Situation, module: str) -> str:
    """The whole name that the script imported, as the traceback's source line shows it.

    Python names only the first part that is missing: `azure`, for `import azure.identity`.
    """
    traceback = situation.error.traceback if situation.error else []
    for line in reversed(traceback[-3:]):
        if found := _IMPORT.match(line.text):
            name = found[3] or f"{found[1]}.{found[2]}"
            return name if name.startswith(f"{module}.") else module
    return module
