"""Where a job's environment lists its packages, as its files are now."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from amlio.backends.outline import Outline, outline_of
from amlio.diagnostics import AmlioError, Position
from amlio.environments.conda_files import add_conda_file, parse_conda_file
from amlio.environments.contents import Contents, contents_of
from amlio.environments.requirements import CondaFile, Installs, normalised
from amlio.spec import CommandJob, CompositeJob, find_project, read_job
from amlio.spec.discovery import load_job_file
from amlio.syntax.text import read_text

_NAME = re.compile(r"[A-Za-z0-9][\w.-]*")


def file_to_edit(outline: Outline) -> str | None:
    """The absolute path of the file to which a package is best added."""
    if outline.dockerfile and (file := _contents(outline).file_to_edit):
        return os.path.abspath(file)
    return outline.conda_file or outline.dockerfile


def place_of(requirement: str, outline: Outline) -> Position | None:
    """Where that package is asked for, also on a line that the installer refuses."""
    name = _name_in(requirement)
    if name is None:
        return None
    contents = _contents(outline)
    if listed := contents.requirement(name):
        return listed.at.position()
    refused = (each.at.position() for each in contents.installs.misread)
    return next((at for at in refused if _name_in(at.source_line[at.column - 1 :]) == name), None)


def _name_in(requirement: str) -> str | None:
    name = _NAME.search(requirement)
    return normalised(name[0]) if name else None


@lru_cache(maxsize=8)  # Every rank of a job asks.
def _contents(outline: Outline) -> Contents:
    files = outline.conda_file, outline.dockerfile
    if outline.file and any(files):
        with suppress(AmlioError):
            for job in _commands_in(outline.file):
                its = outline_of(job)
                if (its.conda_file, its.dockerfile) == files:
                    return contents_of(job.environment)
    # The job's file no longer leads there, or never did, as after `--set`.
    installs = Installs()
    with suppress(AmlioError):
        if outline.conda_file:
            file = parse_conda_file(read_text(Path(outline.conda_file)))
            if isinstance(file, CondaFile):
                add_conda_file(installs, file)
    return Contents(conda=installs.conda, pip=installs.pip, installs=installs)


def _commands_in(file: str) -> Iterator[CommandJob]:
    document = load_job_file(Path(file))
    job = read_job(document, find_project(document.base))
    if isinstance(job, CommandJob):
        yield job
    elif isinstance(job, CompositeJob):
        yield from job.steps.values()
