"""Rules about imports of the user's own modules."""

import os
import posixpath
import re
from collections.abc import Iterator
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


class Fault(NamedTuple):
    message: str
    fix: str
    is_ignored: bool = False
    is_doubtful: bool = False


@rule("unreachable-import", ERROR, only_on_azure=True)
def unreachable_import(job: CommandJob, facts: Facts) -> Iterator[Problem]:
    """A script imports a module of the user's that is outside the code, or off Python's path."""
    yield from _problems(job, facts, is_ignored=False)


@also("ignored-file")
def ignored_import(job: CommandJob, facts: Facts) -> Iterator[Problem]:
    yield from _problems(job, facts, is_ignored=True)


def _problems(job: CommandJob, facts: Facts, *, is_ignored: bool) -> Iterator[Problem]:
    for program in programs_of(job):
        said = set()
        for each, fault in local_faults(program, facts.contents(job.environment)):
            if fault.is_ignored == is_ignored and (each.top_name, fault.fix) not in said:
                said.add((each.top_name, fault.fix))
                may_be_written = is_ignored and program.launch.session.follows_a_script
                is_doubtful = (
                    fault.is_doubtful or may_be_written or not program.is_certain(each.reach)
                )
                yield Problem(each.mark, fault.message, fault.fix, is_doubtful=is_doubtful)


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
    imports = (each for each in graph.imports if each.reach is not Reach.GUARDED)
    faults = ((each, _fault_of(each, graph, contents, adds_packages)) for each in imports)
    return [(each, fault) for each, fault in faults if fault]


def _fault_of(
    each: Import, graph: ImportGraph, contents: Contents, adds_packages: bool
) -> Fault | None:
    code = graph.code
    if each.level and each.module is graph.entry and not graph.start.module_name:
        return _relative_in_a_script(each)
    if each.level or each.found.is_local:
        return _ignored(each, code) or _missing_in_package(each, code)
    if None in graph.folders or may_be_installed(each.name, contents):
        return None
    is_lacking = contents.lacks(each.name) and not adds_packages
    if not (is_lacking or each.members) and providers_of(each.name):
        return None  # It is a well-known library, whatever local file has its name.
    fault = _ignored(each, code) or _off_the_path(each, graph, is_lacking=is_lacking)
    return fault and fault._replace(is_doubtful=not is_lacking)


def _relative_in_a_script(each: Import) -> Fault | None:
    if "__package__" in each.module.source.content:
        return None
    fix = "import it without the dots, or start the script with `python -m PACKAGE.MODULE`"
    return Fault("a relative import fails in a file that is run as a script", fix)


def _ignored(each: Import, code: Code) -> Fault | None:
    found = each.found
    # Without its __init__.py a package is a bare folder, of which only submodules can be imported.
    has_init = any(f"{folder}/__init__.py" in found.files for folder in found.folders)
    if found.missing:
        names = found.missing[:1]
    else:
        names = [m for m in each.members if not find(m, found.folders, code).is_local]
        if len(names) == len(each.members) and not has_init:
            names.append("__init__")
    for folder in found.folders:
        for path in (path for name in names for path in files_for(joined(folder, name))):
            if why := code.why_left_out(path):
                message = f"{why} keeps {shown(path)} from being uploaded, so this import fails"
                # The package's own __init__.py may define the name too.
                is_doubtful = has_init and not found.missing
                return Fault(message, IGNORED_FIX, is_ignored=True, is_doubtful=is_doubtful)
    return None


def _missing_in_package(each: Import, code: Code) -> Fault | None:
    if not each.found.missing or not each.found.folders or code.root is None:
        return None
    folder, name = each.found.folders[0], each.found.missing[0]
    if is_outside(folder):
        return None
    stem = Path(code.root, folder, name)
    if any(stem.parent.glob(f"{name}.*")):
        return None  # Compiled, or to be.
    fix = nearby_name(stem.with_suffix(".py")) or "add it, or correct the name"
    message = f"the code has no {shown(joined(folder, name + '.py'))}"
    return Fault(message, fix, is_doubtful=True)


def _off_the_path(each: Import, graph: ImportGraph, *, is_lacking: bool) -> Fault | None:
    code, name = graph.code, each.name
    top, _, rest = name.partition(".")
    if top == os.path.basename(code.root or "") and _provides(each, rest, ".", code):
        message = f"only what is inside {shown(top)} is uploaded, so no package has that name"
        return Fault(message, f"leave out {shown(top)} here, or point `code` at the folder above")

    if is_lacking and (spelling := in_another_case(top, graph.folders, code)):
        return Fault(
            f"the code has no {shown(top)}, and capitals count", f"write {shown(spelling)}"
        )

    beside = posixpath.dirname(each.module.path) or "."
    nearby = [*_folders_above(graph.entry.path), beside]
    folder = next((f for f in nearby if _provides(each, name, f, code)), None)
    if folder is None and is_lacking:
        folder = deeper_in_code(name, code)
    if folder is not None and folder not in graph.folders:
        where = "the top of the code" if folder == "." else shown(folder)
        setting = posixpath.relpath(folder, graph.start.working_folder or ".")
        fix = f"put `PYTHONPATH={setting}` before the program, or start it with `python -m`"
        if folder != ".":
            fix = f"put `PYTHONPATH={setting}` before the program, or import it by its full name"
        return Fault(f"{shown(top)} is in {where}, which is not on Python's path", fix)

    return _outside_the_code(each, graph, is_lacking=is_lacking)


def _outside_the_code(each: Import, graph: ImportGraph, *, is_lacking: bool) -> Fault | None:
    searched = [folder for folder in graph.folders if folder and is_outside(folder)]
    for name in (each.name, *(f"{each.name}.{member}" for member in each.members[:1])):
        found = above_code(name, graph.code, searched)
        if found is None:
            continue
        uploaded = find(name, graph.folders, graph.code)
        if uploaded.files and not uploaded.missing:
            continue
        file, folder = found
        if name == each.name and not _defines(each, file):
            continue
        if is_installable(folder) and not is_lacking:
            return None
        message = (
            f"{shown(graph.code.shown_local(file))} is outside the code, so it is not uploaded"
        )
        fix = "point `code` at a folder that holds it, or use a component's `additional_includes`"
        return Fault(message, fix)
    return None


def _folders_above(path: str) -> list[str]:
    return [str(folder) for folder in PurePosixPath(path).parents]


def _provides(each: Import, name: str, folder: str, code: Code) -> bool:
    """Whether the import would work from there. A library's name may be on a local file too."""
    found = find(name, [folder], code)
    if found.missing:
        return False
    if any(find(member, found.folders, code).is_local for member in each.members):
        return True
    if not found.files or found.files[-1] == each.module.path:
        return False
    return _defines(each, f"{code.root}/{found.files[-1]}")


def _defines(each: Import, file: str) -> bool:
    try:
        with open(file, "rb") as opened:
            words = set(re.findall(rb"\w+|\*", opened.read(LARGEST_SCRIPT)))
    except OSError:
        return False
    return all(member == "*" or member.encode() in words for member in each.members)
