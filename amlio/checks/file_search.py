"""Finds the files that `validate` is to check, and reads each as the kind that it seems to be."""

import os
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import partial
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from amlio.checks.excluding import Exclusions
from amlio.checks.values_files import is_values_file
from amlio.diagnostics import InvalidJob
from amlio.spec.discovery import BrokenFile, load_if_ours, load_named, yaml_files
from amlio.syntax.document import Document

VALUES_FILE = "values file"
"""The kind of a file that is left alone, since it is only a part of a job."""


class Selection(Enum):
    """Which files are checked. Those that a checked file includes are checked with it."""

    NAMED = auto()
    """Every named file, and in folders those that are evidently Azure ML's."""
    EVIDENT = auto()
    JOBS = auto()


class FoundFile(NamedTuple):
    path: Path
    kind: str
    content: Document | InvalidJob
    is_wanted: bool = False
    """The user asked for this very file, and did not just come across it."""


def load_file(path: Path, is_named: bool, selection: Selection) -> FoundFile | None:
    """Reads a file and tells its kind. Returns None if it is not to be checked."""
    try:
        is_wanted = is_named and selection is Selection.NAMED
        loaded = load_named(path) if is_wanted else load_if_ours(path)
        file = loaded and FoundFile(path, *loaded, is_wanted)
    except InvalidJob as error:
        file = FoundFile(path, "job", error)
    except BrokenFile as broken:
        file = FoundFile(path, broken.kind, broken.error)
    if file is None or (selection is Selection.JOBS and file.kind != "job"):
        return None
    is_come_across = file.kind == "job" and not file.is_wanted
    if is_come_across and isinstance(file.content, Document) and is_values_file(file.content):
        return file._replace(kind=VALUES_FILE)
    return file


def files_under(
    paths: Iterable[Path], besides: Iterable[Path], selection: Selection, exclusions: Exclusions
) -> Iterator[tuple[Path, bool]]:
    """Yields each file once, with whether the user named it. Those in `besides` are left out."""
    paths = list(paths)
    named, seen = set(map(os.path.abspath, paths)), set(map(os.path.abspath, besides))
    for path in paths:
        for file in _files_at(path, selection, exclusions):
            if (absolute := os.path.abspath(file)) not in seen:
                seen.add(absolute)
                yield file, absolute in named


def _files_at(path: Path, selection: Selection, exclusions: Exclusions) -> Iterator[Path]:
    """The file itself, or the YAML files in the folder, without those that are excluded."""
    if os.path.isdir(path):
        is_excluded = partial(exclusions.leave_out, searched=path)
        yield from filterfalse(is_excluded, yaml_files(path, is_excluded))
    elif selection is Selection.NAMED or not exclusions.leave_out(path):
        yield path
