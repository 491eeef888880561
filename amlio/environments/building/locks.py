"""Locks on the folders of the cache. The system drops one when its holder dies."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LOCK = "lock"


class Busy(Exception):
    """Another process or thread holds the lock."""


def _give_up() -> None:
    raise Busy


@contextmanager
def locked(
    folder: Path, *, shared: bool = False, wait: Callable[[], None] = _give_up
) -> Iterator[None]:
    """Holds a folder's lock, and makes the folder if needed. `wait` is called between tries.

    The holder of an exclusive lock may remove the folder, with its lock file last.
    """
    while (descriptor := _take(folder / LOCK, shared)) is None:
        wait()
    try:
        yield
    finally:
        os.close(descriptor)


def _take(path: Path, shared: bool) -> int | None:
    """The descriptor of the locked file, or None if the lock could not be had."""
    import fcntl

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    except FileNotFoundError:
        return None
    is_held = False
    try:
        with suppress(BlockingIOError, FileNotFoundError):
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
            # Its last holder may have removed it since it was opened.
            is_held = os.path.samestat(os.fstat(descriptor), os.stat(path))
    finally:
        if not is_held:
            os.close(descriptor)
    return descriptor if is_held else None
