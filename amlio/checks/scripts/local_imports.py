"""Rules about imports of the user's own modules."""

import os
import posixpath
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from amlio.checks.facts import Facts
from amlio.checks.registry import ERROR, Problem, also, rule
from amlio.checks.scripts.module_search import (
    IGNORED_FIX,
    above_code,
    deeper_in_code,
    in_another_case,
    is_installable,
    may_be_installed,
)
from amlio.diagnostics import shown
from amlio.environments.contents import Contents
from amlio.environments.packages import providers_of
from amlio.scripts.code import LARGEST_SCRIPT, Code, is_outside, joined
from amlio.scripts.imports import Import, ImportGraph
from amlio.scripts.lookup import files_for, find
from amlio.scripts.outline import Reach
from amlio.scripts.programs import Program, programs_of
from amlio.spec import CommandJob
from amlio.syntax.text import nearby_name
from amlio.system.caching import while_files_stay

# With these, a package's __init__.py gives it submodules that are not in its folder.
_FINDS_MODULES_ELSEWHERE = re.compile(
    rb"\b(?:extend_path|declare_namespace|meta_path)\b"
    rb"|\b__path__\s*(?:\[:\]\s*)?(?:\+?=|\.(?:append|extend|insert))"
    rb"|\bsys\.modules(?:\[.*\]\s*=|\.(?:setdefault|update))"
)


class Fault(NamedTuple):
    """Why an import will fail on the node."""

    message: str
    fix: str
    is_ignored: bool = False
    is_doubtful: bool = False


@rule("unreachable-import", ERROR, only_on_azure=True)
def unreachable_import(job: CommandJob, facts: Facts) -> Iterator[Problem]:
    """A script imports a module of yours that is outside the code folder or off Python's path."""
    yield from _problems(job, facts, is_ignored=False)


@also("ignored-file")
def ignored_import(job: CommandJob, facts: Facts) -> Iterator[Problem]:
    yield from _problems(job, facts, is_ignored=True)


def _problems(job: CommandJob, facts: Facts, *, is_ignored: bool) -> Iterator[Problem]:
    for program in programs_of(job):
        reported = set()
        for imported, fault in local_faults(program, facts.contents(job.environment)):
            if fault.is_ignored == is_ignored and (imported.top_name, fault.fix) not in reported:
                reported.add((imported.top_name, fault.fix))
                may_be_written = is_ignored and program.launch.session.follows_a_script
                is_doubtful = (
                    fault.is_doubtful or may_be_written or not program.is_certain(imported.reach)
                )
                yield Problem(imported.mark, fault.message, fault.fix, is_doubtful=is_doubtful)


def local_faults(program: Program, contents: Contents) -> list[tuple[Import, Fault]]:
    """Each import of the user's own code that will fail, the surest first."""
    session = program.launch.session
    # Installing a project also writes files into it, such as _version.py.
    if session.adds_files or session.adds_own_code:
        return []
    return _faults_in(program.graph, contents, session.adds_packages)


@while_files_stay
def _faults_in(
    graph: ImportGraph, contents: Contents, adds_packages: bool
) -> list[tuple[Import, Fault]]:
    faults = []
    for imported in graph.imports:
        if imported.reach is Reach.GUARDED:
            continue
        if fault := _fault_of(imported, graph, contents, adds_packages):
            faults.append((imported, fault))
    return faults


def _fault_of(
    imported: Import, graph: ImportGraph, contents: Contents, adds_packages: bool
) -> Fault | None:
    code = graph.code
    if imported.level and imported.module is graph.entry and not graph.start.module_name:
        return _relative_in_a_script(imported)
    if imported.level or imported.found.is_local:
        return _ignored(imported, code) or _missing_in_package(imported, code)
    if None in graph.folders or may_be_installed(imported.name, contents):
        return None
    is_lacking = contents.lacks(imported.name) and not adds_packages
    if not (is_lacking or imported.members) and providers_of(imported.name):
        return None  # It is a well-known library, whatever local file has its name.
    fault = _ignored(imported, code) or _off_the_path(imported, graph, is_lacking=is_lacking)
    return fault and fault._replace(is_doubtful=not is_lacking)


def _relative_in_a_script(imported: Import) -> Fault | None:
    if "__package__" in imported.module.source.content:
        return None
    fix = "import it without the dots, or start the script with `python -m PACKAGE.MODULE`"
    return Fault("a relative import fails in a file that is run as a script", fix)


def _ignored(imported: Import, code: Code) -> Fault | None:
    """The fault if an ignore file keeps the imported module from being uploaded."""
    found = imported.found
    # Without its __init__.py a package is a bare folder, of which only submodules can be imported.
    has_init = any(f"{folder}/__init__.py" in found.files for folder in found.folders)
    if found.missing:
        names = found.missing[:1]
    else:
        names = [m for m in imported.members if not find(m, found.folders, code).is_local]
        if len(names) == len(imported.members) and not has_init:
            names.append("__init__")
    for folder, name in product(found.folders, names):
        for path in files_for(joined(folder, name)):
            if why := code.why_left_out(path):
                message = f"{why} keeps {shown(path)} from being uploaded, so this import fails"
                # The package's own __init__.py may define the name too.
                is_doubtful = has_init and not found.missing
                return Fault(message, IGNORED_FIX, is_ignored=True, is_doubtful=is_doubtful)
    return None


def _missing_in_package(imported: Import, code: Code) -> Fault | None:
    """The fault if the package is in the code, but has no such submodule."""
    if not imported.found.missing or not imported.found.folders or code.root is None:
        return None
    folder, name = imported.found.folders[0], imported.found.missing[0]
    if is_outside(folder):
        return None
    stem = Path(code.root, folder, name)
    if any(stem.parent.glob(f"{name}.*")):
        return None  # Compiled, or to be.
    if any(
        _FINDS_MODULES_ELSEWHERE.search(code.read(file) or b"") for file in imported.found.files
    ):
        return None
    fix = "add it, or correct the name"
    if not imported.level and providers_of(imported.name):
        top = shown(imported.top_name)
        fix = f"your folder {top} hides the installed package of that name; rename it"
    message = f"the code has no {shown(joined(folder, name + '.py'))}"
    return Fault(message, nearby_name(stem.with_suffix(".py")) or fix, is_doubtful=True)


def _off_the_path(imported: Import, graph: ImportGraph, *, is_lacking: bool) -> Fault | None:
    """The fault if the module exists, but not in a folder that Python searches.

    `is_lacking` says that the environment surely has no module of this name.
    """
    code, name = graph.code, imported.name
    top, _, rest = name.partition(".")
    if top == os.path.basename(code.root or "") and _provides(imported, rest, ".", code):
        message = f"only what is inside {shown(top)} is uploaded, so no package has that name"
        return Fault(message, f"leave out {shown(top)} here, or point `code` at the folder above")

    if is_lacking and (spelling := in_another_case(top, graph.folders, code)):
        return Fault(
            f"the code has no {shown(top)}, and names are case-sensitive",
            f"write {shown(spelling)}",
        )

    beside = posixpath.dirname(imported.module.path) or "."
    nearby = [*_folders_above(graph.entry.path), beside]
    folder = next((f for f in nearby if _provides(imported, name, f, code)), None)
    if folder is None and is_lacking:
        folder = deeper_in_code(name, code)
    if folder is not None and folder not in graph.folders:
        where = "the top of the code folder" if folder == "." else shown(folder)
        setting = posixpath.relpath(folder, graph.start.working_folder or ".")
        other_way = "start it with `python -m`" if folder == "." else "import it by its full name"
        fix = f"put `PYTHONPATH={setting}` before the program, or {other_way}"
        return Fault(f"{shown(top)} is in {where}, which is not on Python's path", fix)

    return _outside_the_code(imported, graph, is_lacking=is_lacking)


def _outside_the_code(imported: Import, graph: ImportGraph, *, is_lacking: bool) -> Fault | None:
    searched = [folder for folder in graph.folders if folder and is_outside(folder)]
    for name in (imported.name, *(f"{imported.name}.{member}" for member in imported.members[:1])):
        found = above_code(name, graph.code, searched)
        if found is None:
            continue
        uploaded = find(name, graph.folders, graph.code)
        if uploaded.files and not uploaded.missing:
            continue
        file, folder = found
        if name == imported.name and not _defines(imported, file):
            continue
        if is_installable(folder) and not is_lacking:
            return None
        path = shown(graph.code.shown_local(file))
        message = f"{path} is outside the code folder, so it is not uploaded"
        fix = "point `code` at a folder that holds it, or use a component's `additional_includes`"
        return Fault(message, fix)
    return None


def _folders_above(path: str) -> list[str]:
    return [str(folder) for folder in PurePosixPath(path).parents]


def _provides(imported: Import, name: str, folder: str, code: Code) -> bool:
    """Whether the import would work if `folder` were on Python's path.

    The imported members must be there too, since a local file may share a library's name.
    """
    found = find(name, [folder], code)
    if found.missing:
        return False
    if any(find(member, found.folders, code).is_local for member in imported.members):
        return True
    if not found.files or found.files[-1] == imported.module.path:
        return False
    return _defines(imported, f"{code.root}/{found.files[-1]}")


def _defines(imported: Import, file: str) -> bool:
    """Whether every imported member occurs as a word in the file."""
    try:
        with open(file, "rb") as opened:
            words = set(re.findall(rb"\w+|\*", opened.read(LARGEST_SCRIPT)))
    except OSError:
        return False
    return all(member == "*" or member.encode() in words for member in imported.members)
