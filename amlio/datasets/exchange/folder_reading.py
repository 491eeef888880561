"""Reads the files of a folder that is being packed."""

import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from amlio.datasets.exchange import folders
from amlio.datasets.threads import in_batches, in_order

_READERS, _READ_FILES, _READ_BYTES = 16, 64, 2 * 2**20
_QUICK_READ = 1e-4  # Seconds for a file.
_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)  # Windows would change the ends of lines.


class _Listed(NamedTuple):
    path: str
    size: int
    kind: str


class ReadFiles(NamedTuple):
    """Each file's path and bytes."""

    samples: list[tuple[str, bytes]]
    others: list[tuple[str, bytes]]


def read_all(root: Path, listing: pa.Table, kind: str) -> Iterator[ReadFiles]:
    """Yields the listed files in batches, and turns to threads if reading is slow.

    Threads hide a mount's latency, but on a quick disk they only fight for the interpreter.
    """
    batches = in_batches(_listed(listing), lambda file: file.size, _READ_BYTES, _READ_FILES)
    read = partial(_read_batch, str(root), kind)
    waited = 0.0
    for number, files in enumerate(batches, 1):
        start = time.perf_counter()
        found = read(files)
        waited += time.perf_counter() - start
        yield found
        if waited > 0.1 + number * _READ_FILES * _QUICK_READ:
            break
    yield from in_order(read, batches, _READERS)


def _listed(listing: pa.Table) -> Iterator[_Listed]:
    for batch in listing.to_batches(1024):
        columns = [batch[name].to_pylist() for name in _Listed._fields]
        yield from map(_Listed, *columns)


def _read_batch(root: str, wanted: str, files: list[_Listed]) -> ReadFiles:
    found = ReadFiles([], [])
    for path, size, kind in files:
        is_sample = kind == wanted or (wanted == "file" and kind != "")
        chosen = found.samples if is_sample else found.others
        chosen.append((path, _read(f"{root}/{path}", size)))
    return found


def _read(path: str, listed_size: int) -> bytes:
    """Reads a file.

    A small file takes three system calls, where `open` and `read` would make seven.
    """
    try:
        descriptor = os.open(path, _READ_ONLY)
        try:
            data = os.read(descriptor, listed_size + 1)
        finally:
            os.close(descriptor)
        # It has changed since it was listed, or is too large for one call.
        return data if len(data) == listed_size else Path(path).read_bytes()
    except OSError as error:
        raise folders.unreadable(path, error) from None
