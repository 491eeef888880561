"""Checks that the files which a Dockerfile names reach its build."""

import os
import posixpath
from collections.abc import Iterator
from pathlib import Path

from amlio.checks.registry import Problem
from amlio.diagnostics import shown
from amlio.environments.docker_context import Context, is_pattern
from amlio.environments.docker_installs import DockerInstalls
from amlio.environments.docker_syntax import Argument
from amlio.environments.files import inside
from amlio.environments.requirements import TEMPLATE
from amlio.syntax.text import nearby_name

_WIDEN = "move it into the context, or give `build.path` a folder that holds it"


def missing_sources(docker: DockerInstalls) -> Iterator[Problem]:
    """A finding for each source of COPY or ADD that the build will not have."""
    context = docker.context
    for copy in docker.dockerfile.copies:
        if copy.may_skip_sources:
            continue
        known = [each for each in copy.sources if _is_literal(each.value)]
        for source in known:
            if not is_pattern(source.value) and (problem := _of_path(context, source)):
                yield problem
        if known and known == copy.sources and _are_fruitless_patterns(context, known):
            message = f"no file that reaches the build matches {shown(known[0].value)}"
            fix = "write the pattern from the top of the build context, and check its ignore files"
            yield Problem(known[0].at, message, fix, is_doubtful=True)


def _are_fruitless_patterns(context: Context, sources: list[Argument]) -> bool:
    """A pattern may match nothing, as long as another source of its COPY gives a file."""
    if not all(is_pattern(each.value) for each in sources):
        return False
    if not any("*" in each.value for each in sources):
        return False  # `COPY file.tx[t] .` is the usual way to copy a file only if it is there.
    return not any(_gives_a_file(context, each) for each in sources)


def _is_literal(source: str) -> bool:
    has_unread_escape = any(each in source for each in ("\\ ", "\\[", "\\*", "\\$", '"', "'", "**"))
    return not has_unread_escape and not TEMPLATE.search(source)


def _gives_a_file(context: Context, source: Argument) -> bool:
    return any(
        _why_nothing_arrives(context, name) is None for name in context.matches(source.value)
    )


def _of_path(context: Context, source: Argument) -> Problem | None:
    names, written = context.matches(source.value), shown(source.value)
    if posixpath.normpath(source.value).split("/")[0] == "..":
        # The newer builder stops `..` at the top of the context, where the older one refuses it.
        message = f"{written} is outside the build context, and only that is uploaded"
        return Problem(source.at, message, _WIDEN, is_doubtful=bool(names))
    if not names:
        return Problem(
            source.at, f"the build context has no {written}", _fix(context, source.value)
        )
    reason = _why_nothing_arrives(context, names[0]) if names[0] else None
    if reason is None:
        return None
    if reason == "empty":
        message = f"{written} holds no file that reaches the build, and no empty folder is uploaded"
        return Problem(source.at, message, "put a file in it, or use `RUN mkdir`", is_doubtful=True)
    if reason == "private":
        message = f"amlio does not upload {written}, since it may hold secrets"
        fix = f"to upload it, add the line `!{names[0]}` to the context's .amlignore"
    else:
        message = f"{written} does not reach the build, because of the context's {reason}"
        fix = "remove the line that leaves it out"
        if reason == ".gitignore":
            fix = "add an .amlignore to the context, which is then read in place of it"
    # Docker still makes a folder whose files are all ignored.
    is_doubtful = reason == ".dockerignore" and context.is_folder(names[0])
    return Problem(source.at, message, fix, is_doubtful=is_doubtful)


def _why_nothing_arrives(context: Context, name: str) -> str | None:
    """None if some file arrives. Otherwise `empty`, or the reason that the context gives."""
    files = context.files_in(name)
    if files is None:
        return None
    reason: str | None = "empty"
    for file in files:
        reason = context.why_left_out(file)
        if reason is None:
            break
    return reason


def _fix(context: Context, source: str) -> str:
    name = inside("/", source)[1:]
    if "\\" in source:
        return "write the path with forward slashes"
    beside = posixpath.join(posixpath.dirname(context.dockerfile), name)
    parts = name.split("/")
    shorter = ("/".join(parts[index:]) for index in range(1, len(parts)))
    for meant in (beside, *shorter):
        if context.matches(meant):
            return f"paths start at the build context: write {shown(meant)}"
    for folder in Path(os.path.abspath(context.folder.path)).parents[:2]:
        if os.path.exists(folder / name):
            return f"it is outside the context: {_WIDEN}"
    near = nearby_name(Path(context.folder.path, name))
    return near or f"paths start at the build context, {shown(context.folder.name)}"


def uncopied_files(docker: DockerInstalls) -> Iterator[Problem]:
    """A finding for each file that pip or conda is to read, and that no COPY has put there."""
    if not docker.image.is_public:
        return  # The user's own image may have any file.
    for argument, path, is_essential in docker.uncopied:
        name = posixpath.basename(path)
        is_in_context = bool(docker.context.matches(name))
        if docker.image.is_bare or is_in_context:
            message = f"no COPY before this puts a file at {shown(path)}"
            fix = f"add `COPY {name} {path}` before it, or give the path that it was copied to"
            # A fuller image has files of its own, and so have the packages that were installed.
            may_be_there = not docker.image.is_bare or path.startswith(("/usr/", "/opt/", "/var/"))
            is_sure = is_essential and not may_be_there
            yield Problem(argument.at, message, fix, is_doubtful=not is_sure)
