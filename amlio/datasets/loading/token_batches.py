"""Batches of tokens that need no fetching, decoding or transform.

To hand such a batch to a worker thread takes longer than to make it, so the reader makes it.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from amlio.datasets.loading.batches import Batcher, Made
from amlio.datasets.loading.collating import collate
from amlio.datasets.loading.decoder import PLAIN_TYPES
from amlio.datasets.loading.padding import Padder
from amlio.datasets.loading.tokens import Ragged, flattened, token_rows
from amlio.datasets.loading.windows import Window
from amlio.datasets.values.columns import Column
from amlio.datasets.values.encoded import Array

_NEED_NO_DECODING = {"tokens", *PLAIN_TYPES}
_Cutter = Callable[[int, int], Any]
"""Gives a column's part of the batch with the rows from a start to a stop."""


def needs_no_workers(batcher: Batcher) -> bool:
    types = {column.type for column in batcher.columns.values()}
    return batcher.transform is None and "tokens" in types and types <= _NEED_NO_DECODING


def token_batches(
    windows: Iterator[Window], sizes: Iterable[int], padder: Padder
) -> Iterator[Made]:
    pad_values = padder.column_values()
    table, at = pa.table({}), 0
    cutters: dict[str, _Cutter] = {}
    for size in sizes:
        if at + size > len(table):
            tables = [table.slice(at)] if at < len(table) else []
            while sum(map(len, tables)) < size:
                tables.append(next(windows).table)
            table, at = pa.concat_tables(tables).combine_chunks(), 0
            cutters = {
                name: _cutter(table[name], column, is_padded=name in pad_values)
                for name, column in padder.columns.items()
            }
        batch = {name: cut(at, at + size) for name, cut in cutters.items()}
        yield Made(padder.padded(batch, pad_values), [])
        at += size


def _cutter(cells: pa.ChunkedArray, column: Column, *, is_padded: bool) -> _Cutter:
    if column.type == "tokens":
        return _token_cutter(cells, column, is_padded=is_padded)
    if column.type in ("int", "float") and not cells.null_count:
        return _array_cutter(cells.to_numpy())
    values = cells.to_pylist()
    return lambda start, stop: collate(values[start:stop], column)


def _token_cutter(cells: pa.ChunkedArray, column: Column, *, is_padded: bool) -> _Cutter:
    values, lengths = flattened(cells)
    if is_padded:
        ends = [0, *np.cumsum(lengths).tolist()]
        return lambda start, stop: Ragged(values[ends[start] : ends[stop]], lengths[start:stop])
    if lengths.min() == lengths.max() and not cells.null_count:  # As packed blocks are.
        return _array_cutter(values.reshape(len(lengths), lengths[0]))
    return lambda start, stop: collate(token_rows(cells[start:stop]), column)


def _array_cutter(array: Array) -> _Cutter:
    """Cuts batches from an array. Each is a copy, since Arrow's memory is read-only."""
    return lambda start, stop: array[start:stop].copy()
