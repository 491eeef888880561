"""Rules about whether the node will have the script that a command starts."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from amlio import shell
from amlio.checks.facts import Facts
from amlio.checks.registry import ERROR, WARNING, Problem, also, rule
from amlio.checks.scripts.module_search import IGNORED_FIX, deeper_in_code, may_be_installed
from amlio.checks.scripts.problems import problem_at
from amlio.diagnostics import shown
from amlio.scripts.code import Code, is_outside, joined
from amlio.scripts.launches import Launch
from amlio.scripts.lookup import files_for, find
from amlio.scripts.reading import reading_of
from amlio.spec import CommandJob
from amlio.syntax.text import nearby_name

_SCRIPT = re.compile(r"[\w./ -]+\.(py|sh|R|r|jl|js)")
_MODULE = re.compile(r"[\w-]+([./][\w-]+)*")


def _absent_scripts(job: CommandJob) -> Iterator[tuple[Launch, Code, str]]:
    """Each launch of a file that is not uploaded, and that no earlier command may have made."""
    if reading_of(job).absent_folders:
        return  # Where the shell goes on from is not known.
    for launch in reading_of(job).launches:
        code, path = launch.code, launch.path
        if code is None or path is None or launch.is_module or launch.session.adds_files:
            continue
        may_be_on_path = launch.program is launch.script and "/" not in launch.script.value
        is_file = _SCRIPT.fullmatch(launch.script.value) and not may_be_on_path
        if is_file and launch.is_sure_to_run and not code.has_file(path):
            yield launch, code, path


def _problem(launch: Launch, message: str, fix: str) -> Problem:
    return problem_at(launch.script.written, message, fix, is_doubtful=not launch.is_certain)


def _repeats_the_code_folder(job: CommandJob, launch: Launch, code: Code) -> str | None:
    """The script's path from the working folder, if it was written from the job file's folder."""
    if code.root is None:
        return None
    folder = os.path.normpath(f"{code.root}/{launch.session.folder}")
    definition = job.step.definition if job.step else None
    base = definition.spot.file.document.base if definition else job.document.base
    path = Path(os.path.realpath(base / launch.script.value))
    if os.path.isfile(path) and path.is_relative_to(folder):
        return path.relative_to(folder).as_posix()
    return None


@rule("script-outside-code", ERROR)
def script_outside_code(job: CommandJob) -> Iterator[Problem]:
    """The script's path starts with the code folder's own name, or leads outside that folder."""
    for launch, code, path in _absent_scripts(job):
        written = shown(launch.script.value)
        if code.why_left_out(path):
            continue
        if meant := _repeats_the_code_folder(job, launch, code):
            message = f"the command starts inside the code folder, which has no {written}"
            problem = _problem(launch, message, f"write {shown(meant)}")
            is_typed_out = shell.is_plain(meant) and not launch.script.pasted
            yield problem._replace(replacement=meant if is_typed_out else None)
        elif is_outside(path) and code.root:
            message = f"{written} is outside the code folder, so it is not uploaded"
            yield _problem(
                launch, message, "move it there, or point `code` at a folder that holds it"
            )


@also("script-outside-code")
def absent_folder(job: CommandJob) -> Iterator[Problem]:
    # After the first `cd` that fails, the working folder is no longer known.
    for word in reading_of(job).absent_folders[:1]:
        message = f"the command starts inside the code folder, which has no {shown(word.value)}"
        is_fatal = word.listing.text[word.word.end :].lstrip().startswith("&&")
        is_repeated = os.path.basename(os.path.normpath(job.code or ".")) == word.value.strip("./")
        fix = "leave out this `cd`" if is_repeated else "correct the folder's name"
        yield problem_at(word.written, message, fix, is_doubtful=not (is_fatal and is_repeated))


@also("missing-script")
def absent_requirements(job: CommandJob) -> Iterator[Problem]:
    for word in reading_of(job).absent_requirements:
        message = f"pip will not find {shown(word.value)}, as it is not uploaded with the code"
        yield problem_at(
            word.written,
            message,
            "put it in the code folder, and make sure that no ignore file names it",
        )


@rule("ignored-file", ERROR)
def ignored_script(job: CommandJob) -> Iterator[Problem]:
    """A script or module that the job needs is not uploaded, because an ignore file names it."""
    for launch, code, path in _absent_scripts(job):
        if why := code.why_left_out(path):
            problem = _problem(
                launch, f"{why} keeps {shown(path)} from being uploaded", IGNORED_FIX
            )
            may_be_written = launch.session.follows_a_script or launch.session.adds_own_code
            yield problem._replace(is_doubtful=problem.is_doubtful or may_be_written)


@rule("missing-script", WARNING)
def missing_script(job: CommandJob) -> Iterator[Problem]:
    """The script that the command starts is not in the code folder."""
    for launch, code, path in _absent_scripts(job):
        written = shown(launch.script.value)
        if code.is_empty:
            if os.path.exists(job.document.base / launch.script.value):
                message = f"the job has no `code`, so {written} is not uploaded"
                yield _problem(launch, message, "add `code: .`")
        elif not (
            is_outside(path)
            or code.why_left_out(path)
            or _repeats_the_code_folder(job, launch, code)
        ):
            near = nearby_name(Path(code.root, path)) if code.root else None
            fix = near or "add it, or point `code` at its folder"
            yield _problem(launch, f"the code folder has no {written}", fix)


@rule("missing-module", WARNING)
def missing_module(job: CommandJob, facts: Facts) -> Iterator[Problem]:
    """`python -m` names a module of the code that Python will not find."""
    for launch in reading_of(job).launches:
        code, name = launch.code, launch.script.value
        if code is None or not launch.is_module or launch.path or not _MODULE.fullmatch(name):
            continue
        if None in launch.folders or launch.session.adds_files or not launch.is_sure_to_run:
            continue
        is_local = find(name, launch.folders, code).is_local
        contents = facts.contents(job.environment)
        if not is_local and (launch.session.adds_own_code or may_be_installed(name, contents)):
            continue
        if fix := _fix_for_module(name, launch, code):
            yield _problem(launch, f"Python will find no module {shown(name)} to run", fix)


def _fix_for_module(name: str, launch: Launch, code: Code) -> str | None:
    """The fix for `python -m NAME`, or None if nothing shows that the module is the user's own."""
    if name.endswith(".py") or "/" in name:
        return f"write {shown(name.removesuffix('.py').replace('/', '.'))}, or leave out -m"
    found = find(name, launch.folders, code)
    wanted = found.missing[0] if found.missing else "__main__"
    for folder in found.folders:
        for path in files_for(joined(folder, wanted)):
            if why := code.why_left_out(path):
                return f"{why} leaves {shown(path)} out: {IGNORED_FIX}"
    if found.is_local:
        folder = found.folders[0] if found.folders else "."
        near = nearby_name(Path(f"{code.root}/{folder}/{wanted}.py"), besides="__init__.py")
        return near or f"add {shown(joined(folder, wanted + '.py'))}"
    top, _, rest = name.partition(".")
    if top == os.path.basename(code.root or "") and not find(rest, ["."], code).missing:
        return "point `code` at the folder above, so that the package itself is uploaded"
    if folder_with_it := deeper_in_code(name, code):
        return f"start the command with `cd {folder_with_it} &&`, or point `code` there"
    return None
