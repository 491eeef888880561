"""Cuts tables of cells into pieces of a segment's size."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator

import pyarrow as pa

from amlio.datasets.format.segments import MOST_BYTES, MOST_ROWS

_FULL = MOST_BYTES - MOST_BYTES // 16  # The rest is for ids, and for columns that a table lacks.


def in_segments(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Regroups the tables' rows into segments. Only the last one is not full."""
    waiting: list[pa.Table] = []
    rows = size = 0
    for table in filter(len, tables):
        waiting.append(table)
        rows, size = rows + len(table), size + table.nbytes
        if rows > MOST_ROWS or size > _FULL:
            *full, rest = pieces(pa.concat_tables(waiting), _FULL)
            yield from full
            waiting, rows, size = [rest], len(rest), rest.nbytes
    if waiting:
        yield pa.concat_tables(waiting)


def pieces(table: pa.Table, most_bytes: int = MOST_BYTES) -> Iterator[pa.Table]:
    """Cuts a table into pieces, each with as many rows as a segment may hold."""
    while len(table):
        rows = _rows_that_fit(table.slice(0, MOST_ROWS), most_bytes)
        yield table.slice(0, rows)
        table = table.slice(rows)


def _rows_that_fit(table: pa.Table, most_bytes: int) -> int:
    if table.nbytes <= most_bytes:
        return len(table)
    counts = range(1, len(table) + 1)
    return max(bisect_right(counts, most_bytes, key=lambda rows: table.slice(0, rows).nbytes), 1)
