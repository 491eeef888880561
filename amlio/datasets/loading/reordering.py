"""Turns rows from the order in which they are stored into that in which they are read.

Each window takes rows from all over its group, so no part is finished with until the last window.
The rows wait in a temporary file, and memory does not grow with the group.
"""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from amlio.datasets.values.encoded import Array

STRETCH_BYTES = 2 * 2**20
"""About this much of the index is put in order at once."""
_KEPT_IN_MEMORY = 4 * 2**20


class Run(NamedTuple):
    """Rows with consecutive numbers."""

    first: int
    table: pa.Table


class _Shelved(NamedTuple):
    offset: int
    length: int


def reordered(runs: Iterable[Run], stretches: list[Array]) -> Iterator[pa.Table]:
    """For each stretch, a table of the rows with those numbers. The `runs` must ascend."""
    with closing(_Shelf()) as shelf:
        pieces = _sorted_onto(shelf, runs, stretches)
        for stretch in stretches:
            ascending = pa.concat_tables(map(shelf.get, pieces.pop(0)))
            yield _taken(ascending, np.argsort(np.argsort(stretch)))


def _sorted_onto(
    shelf: "_Shelf", runs: Iterable[Run], stretches: list[Array]
) -> list[list[pa.Table | _Shelved]]:
    """For each stretch, its rows of each run."""
    ascending = [np.sort(stretch) for stretch in stretches]
    pieces: list[list[pa.Table | _Shelved]] = [[] for _ in stretches]
    give_back_memory()
    for first, table in runs:
        bounds = np.array([first, first + len(table)], ascending[0].dtype)
        wanted = [numbers[slice(*numbers.searchsorted(bounds))] for numbers in ascending]
        table = _taken(table, np.concatenate(wanted) - first)
        is_kept = shelf.makes_room(table)
        start = 0
        for size, found in zip(map(len, wanted), pieces, strict=True):
            if size:
                piece = table.slice(start, size)
                found.append(piece if is_kept else shelf.put(piece))
                start += size
        del table
        give_back_memory()
    return pieces


def _taken(table: pa.Table, places: Array) -> pa.Table:
    """Does what `Table.take` does, without copying lists number by number."""
    indices = pa.array(places)
    columns = [_taken_cells(cells.chunk(0), indices) for cells in table.combine_chunks().columns]
    return pa.Table.from_arrays(columns, schema=table.schema)


def _taken_cells(rows: pa.Array, indices: pa.Array) -> pa.Array:
    """Takes rows of one column. Lists of numbers pass as binary, which Arrow copies whole."""
    item = rows.type.value_type if pa.types.is_list(rows.type) else pa.null()
    has_numbers = pa.types.is_integer(item) or pa.types.is_floating(item)
    if not has_numbers or rows.null_count or rows.values.null_count or not len(rows.values):
        return rows.take(indices)
    width, numbers = item.byte_width, rows.values
    offsets = (rows.offsets.to_numpy().astype(np.int64) + numbers.offset) * width
    buffers = [None, pa.py_buffer(offsets), numbers.buffers()[1]]
    taken = pa.Array.from_buffers(pa.large_binary(), len(rows), buffers).take(indices)
    _, ends, data = taken.buffers()
    offsets = np.frombuffer(ends, np.int64, len(taken) + 1) // width
    numbers = pa.Array.from_buffers(item, int(offsets[-1]), [None, data])
    return pa.ListArray.from_arrays(offsets, numbers, type=rows.type)


def give_back_memory() -> None:
    """Returns freed memory to the system. Arrow would keep it on top of what it takes next."""
    pa.default_memory_pool().release_unused()


class _Shelf:
    """Holds tables, in a temporary file once memory is full. Every `put` precedes any `get`."""

    def __init__(self) -> None:
        self._room = _KEPT_IN_MEMORY
        self._file: IO[bytes] | None = None

    def makes_room(self, table: pa.Table) -> bool:
        """Whether the table may stay in memory. The first always may."""
        has_room = self._room > 0
        self._room -= table.nbytes
        return has_room

    def put(self, table: pa.Table) -> pa.Table | _Shelved:
        try:
            return self._write(table)
        except OSError:  # With a full or read-only disk, memory has to do.
            return table

    def get(self, piece: pa.Table | _Shelved) -> pa.Table:
        if not isinstance(piece, _Shelved):
            return piece
        assert self._file
        self._file.seek(piece.offset)
        return pa.ipc.open_stream(self._file.read(piece.length)).read_all()

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _write(self, table: pa.Table) -> pa.Table | _Shelved:
        # Unbuffered, so that a full disk shows at once. It has no name for a kill to leave behind.
        self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        data = sink.getvalue()
        place = _Shelved(self._file.tell(), len(data))
        return place if self._file.write(data) == len(data) else table
