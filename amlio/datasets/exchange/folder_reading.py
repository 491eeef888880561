"""Reads the files of a folder that is being packed."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from amlio.datasets.exchange import folders
from amlio.datasets.threads import in_order

_READERS, READ_FILES, READ_BYTES = 16, 64, 2 * 2**20
_QUICK_READ = 1e-4  # Seconds for a file.


def read_all(root: Path, batches: Iterator[list[Any]]) -> Iterator[list[tuple[Any, bytes]]]:
    """Threads hide a mount's latency, but on a quick disk they only fight for the interpreter."""

    def read(files: list[Any]) -> list[tuple[Any, bytes]]:
        return [(file, _read(f"{root}/{file['path']}")) for file in files]

    waited = 0.0
    for number, files in enumerate(batches, 1):
        start = time.perf_counter()
        found = read(files)
        waited += time.perf_counter() - start
        yield found
        if waited > 0.1 + number * READ_FILES * _QUICK_READ:
            break
    yield from in_order(read, batches, _READERS)


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError as error:
        raise folders.unreadable(path, error) from None
