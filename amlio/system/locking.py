"""Lets processes and threads take turns. The system drops a lock when its holder dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def holding(lock_file: Path) -> Iterator[None]:
    """Holds the lock for the block, waiting for it first. The file is created, and stays."""
    import fcntl

    with lock_file.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
