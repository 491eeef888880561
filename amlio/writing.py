"""Writes a file so that a reader, or a kill, never meets half of it."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_NO_HARD_LINKS = (errno.EPERM, errno.ENOSYS, errno.EOPNOTSUPP)


@contextmanager
def replacing(path: Path, *, replace: bool = True, durable: bool = False) -> Iterator[BinaryIO]:
    """A file that takes its name once the block has ended well.

    Without `replace`, raises FileExistsError if the name is taken. That holds in a race too, except
    on a file system without hard links, such as a job's mount. `durable` survives a power cut.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".amlio-{os.urandom(8).hex()}-{path.name[:48]}")
    try:
        with temporary.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if replace and path.exists():
            temporary.chmod(path.stat().st_mode)
        (os.replace if replace else _name_if_free)(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
    if durable:
        _sync_folder(path.parent)


def write_atomically(path: Path, content: bytes, *, replace: bool = True) -> None:
    with replacing(path, replace=replace) as file:
        file.write(content)


def _name_if_free(temporary: Path, path: Path) -> None:
    try:
        os.link(temporary, path)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        if path.exists():
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path)) from None
        os.replace(temporary, path)


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some mounts cannot.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
