"""Notes the files that a task runs with no import, as `runpy` and `spec_from_file_location` do."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from amlio.datasets.transforms.sources import as_imported, file_digest, is_installed

Digests = dict[str, str | None]

_by_run: dict[str, Digests] = {}
_watching: list[str] = []
"""The tokens of the runs that have a task under way."""


@contextmanager
def executed_files(token: str) -> Iterator[Digests]:
    """Collects the digests of the user's files that are executed during the block.

    Those of the run's earlier tasks are included, since a function may keep what it has loaded.
    """
    _start_listening()
    digests = _by_run.setdefault(token, {})
    _watching.append(token)
    try:
        yield digests
    finally:
        _watching.remove(token)


@cache
def _start_listening() -> None:
    sys.addaudithook(_on_event)  # Python has no way to remove it, so it is added once.


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "exec" or not _watching:
        return
    file = getattr(arguments[0], "co_filename", "")
    if not is_installed(file) and os.path.isfile(file):
        for token in _watching:
            _by_run[token][as_imported(file)] = file_digest(Path(file))
