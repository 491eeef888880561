"""A temporary folder that does not outlive its work, however that ends."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from amlio.system.signals import ending_signals_interrupt

_PREFIX, _LOCK = "amlio-import-", "lock"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Makes a folder under $TMPDIR. What `kill -9` leaves behind, the next import removes."""
    _remove_abandoned()
    with (
        ending_signals_interrupt(),
        tempfile.TemporaryDirectory(prefix=_PREFIX) as folder,
        open(os.path.join(folder, "starting"), "wb") as lock,
    ):
        with suppress(OSError):  # Some mounts have no locks.
            fcntl.flock(lock, fcntl.LOCK_EX)
            os.rename(lock.name, os.path.join(folder, _LOCK))  # Others see it only once it is held.
        yield Path(folder).absolute()


def _remove_abandoned() -> None:
    for lock_file in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_LOCK}"):
        with suppress(OSError), lock_file.open("r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(lock_file.parent)
