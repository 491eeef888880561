"""How much of the disk a folder takes."""

import os
from contextlib import suppress
from pathlib import Path


def folder_size(folder: Path, counted: set[int] | None = None) -> int:
    """The bytes under a folder. Hard links count once, also over calls that share `counted`."""
    counted = set() if counted is None else counted
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                status = os.lstat(os.path.join(parent, name))
                size += 0 if status.st_ino in counted else status.st_size
                counted.add(status.st_ino)
    return size
