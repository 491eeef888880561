"""Cuts tables of cells into pieces of a segment's size."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from amlio.datasets.format.segments import MOST_BYTES, MOST_ROWS
from amlio.datasets.values.encoded import Array

_FULL = MOST_BYTES - MOST_BYTES // 16  # The rest is for ids, and for columns that a table lacks.
_OFFSET_BYTES = 4


def in_segments(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The same rows. Only the last piece is not full, however the rows differ in length."""
    waiting: list[pa.Table] = []
    rows = size = 0
    for table in filter(len, tables):
        waiting.append(table)
        rows, size = rows + len(table), size + table.nbytes
        if rows >= MOST_ROWS or size >= _FULL:
            *full, rest = _cut(pa.concat_tables(waiting))
            yield from full
            waiting, rows, size = [rest], len(rest), rest.nbytes
    if waiting:
        yield from _cut(pa.concat_tables(waiting))


def _cut(table: pa.Table) -> Iterator[pa.Table]:
    sizes = np.sum([_row_bytes(cells) for cells in table.columns], axis=0)
    before = np.r_[0, np.cumsum(sizes)]
    start = 0
    while start < len(table):
        fitting = int(np.searchsorted(before, before[start] + _FULL, side="right")) - 1 - start
        rows = min(max(fitting, 1), MOST_ROWS)
        yield table.slice(start, rows)
        start += rows


def _row_bytes(cells: pa.ChunkedArray) -> Array:
    if types.is_string(cells.type):
        lengths, item_bytes = pc.binary_length(cells), 1.0
    elif types.is_list(cells.type):
        items = pc.list_flatten(cells)
        lengths, item_bytes = pc.list_value_length(cells), items.nbytes / max(len(items), 1)
    else:
        return np.full(len(cells), cells.nbytes / len(cells))
    return np.asarray(lengths.fill_null(0), np.float64) * item_bytes + _OFFSET_BYTES
