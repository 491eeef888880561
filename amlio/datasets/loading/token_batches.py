"""Batches of tokens that need no fetching, decoding or transform.

To hand such a batch to a worker thread takes longer than to make it, so the reader makes it.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from amlio.datasets.loading.batches import Batcher, Made
from amlio.datasets.loading.collating import collate
from amlio.datasets.loading.padding import Padder
from amlio.datasets.loading.tokens import Ragged, flattened, token_rows
from amlio.datasets.loading.windows import Window
from amlio.datasets.values.columns import Column

_NEED_NO_DECODING = {"tokens", "int", "float", "bool", "text", "label"}
_Cutter = Callable[[int, int], Any]
"""Gives a column's part of the batch with the rows from a start to a stop."""


def needs_no_workers(batcher: Batcher) -> bool:
    types = {column.type for column in batcher.columns.values()}
    return batcher.transform is None and "tokens" in types and types <= _NEED_NO_DECODING


def token_batches(
    windows: Iterator[Window], sizes: Iterable[int], padder: Padder
) -> Generator[Made, None, None]:
    padded, pad = padder.for_columns()
    ragged = {name for name in padded if padder.columns[name].type == "tokens"}
    table, at = pa.table({}), 0
    cutters: dict[str, _Cutter] = {}
    for size in sizes:
        if at + size > len(table):
            tables = [table.slice(at)] if at < len(table) else []
            while sum(map(len, tables)) < size:
                tables.append(next(windows).table)
            table, at = pa.concat_tables(tables).combine_chunks(), 0
            cutters = {
                name: _ragged(table[name]) if name in ragged else _collated(table[name], column)
                for name, column in padder.columns.items()
            }
        yield Made(pad({name: cut(at, at + size) for name, cut in cutters.items()}), [])
        at += size


def _ragged(cells: pa.ChunkedArray) -> _Cutter:
    values, lengths = flattened(cells)
    offsets = [0, *np.cumsum(lengths).tolist()]
    return lambda start, stop: Ragged(values[offsets[start] : offsets[stop]], lengths[start:stop])


def _collated(cells: pa.ChunkedArray, column: Column) -> _Cutter:
    if column.type == "tokens":
        return lambda start, stop: collate(token_rows(cells[start:stop]), column)
    if column.type in ("int", "float") and not cells.null_count:
        numbers = cells.to_numpy()
        return lambda start, stop: numbers[start:stop].copy()
    values = cells.to_pylist()
    return lambda start, stop: collate(values[start:stop], column)
