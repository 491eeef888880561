"""Reads the rows of a rank's windows, and cuts them into loads that fit the memory budget."""

from collections.abc import Generator, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from amlio.datasets.format.repository import Repository
from amlio.datasets.loading.loads import Load, stored_bytes
from amlio.datasets.loading.order import Group
from amlio.datasets.loading.reordering import STRETCH_BYTES, Run, give_back_memory, reordered
from amlio.datasets.reading.index import Index
from amlio.datasets.threads import in_batches, in_order
from amlio.datasets.values.columns import Columns, is_in_chunks
from amlio.datasets.values.encoded import Array


class Window(NamedTuple):
    """Rows in the order of reading, whose files are best fetched together."""

    table: pa.Table
    positions: Array


def read_windows(index: Index, groups: Iterable[Group], columns: Columns) -> Iterator[Window]:
    has_files = any(map(is_in_chunks, columns.values()))
    for group in groups:
        runs = _runs(index, group, columns)
        yield from arranged(runs, group, keep_whole=has_files)


def arranged(runs: Iterable[Run], group: Group, *, keep_whole: bool) -> Iterator[Window]:
    """The group's windows, from runs that hold their rows. Unless `keep_whole`, they are split."""
    stretch_rows = max(STRETCH_BYTES // max(group.row_bytes, 1), 1)
    windows = group.windows
    if not keep_whole:
        windows = [
            window[start : start + stretch_rows]
            for window in windows
            for start in range(0, len(window), stretch_rows)
        ]
    bundles = list(in_batches(windows, len, stretch_rows, len(windows)))
    stretches = [np.concatenate(bundle) if len(bundle) > 1 else bundle[0] for bundle in bundles]
    for table, bundle in zip(reordered(runs, stretches), bundles, strict=True):
        start = 0
        for positions in bundle:
            yield Window(table.slice(start, len(positions)), positions)
            start += len(positions)


def loads(
    windows: Iterable[Window], repository: Repository, columns: Columns, most: int
) -> Generator[Load, None, None]:
    """Cuts the windows into loads of at most `most` bytes, or of one row if that is larger."""
    for rows, positions in windows:
        ends = np.cumsum(stored_bytes(rows, columns))
        start = 0
        while start < len(rows):
            limit = most + (ends[start - 1] if start else 0)
            stop = max(int(np.searchsorted(ends, limit, side="right")), start + 1)
            yield Load(repository, columns, rows[start:stop], positions[start:stop])
            start = stop


def _runs(index: Index, group: Group, columns: Columns) -> Iterator[Run]:
    """Reads the parts that have a row in the group.

    One thread decodes them while the caller sorts their rows. A second would cost more memory.
    """
    starts = np.array(index.starts)
    is_needed = np.zeros(len(index.parts), bool)
    for window in group.windows:
        is_needed[np.searchsorted(starts, window, side="right") - 1] = True

    def read(number: int) -> Run:
        table = index.parts[number].read(columns)
        give_back_memory()
        return Run(index.starts[number], table)

    return in_order(read, np.flatnonzero(is_needed).tolist(), workers=1)
