"""Logs that are files on this machine."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from amlio.backends import Log

_READ_BYTES = 4 * 2**20


def log_files(path: Path) -> Iterator[Log]:
    """The file, or each file in the folder, whatever it is called."""
    if not path.is_dir():
        yield Log(str(path), path.name, partial(_chunks, path))
    for parent, folders, names in os.walk(path):
        folders.sort()
        for file in (Path(parent, name) for name in sorted(names)):
            if os.path.isfile(file):
                yield Log(str(file), file.relative_to(path).as_posix(), partial(_chunks, file))


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(_READ_BYTES):
            yield chunk
