"""Cuts a rank's windows into loads that fit the memory budget."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from amlio.datasets.loading.loads import Load, stored_bytes
from amlio.datasets.loading.order import Group
from amlio.datasets.values.columns import Columns


def loads(groups: Iterable[Group], read: Columns, wanted: Columns, most: int) -> Iterator[Load]:
    """`read` is `wanted` and the columns that name a sample. No load has over `most` bytes."""
    for group in groups:
        # Part by part, since Arrow would copy the whole index to take rows from it in one piece.
        mine = group.whole.select(group.rows)
        tables = [part.read(read).combine_chunks() for part in mine.parts]
        for window in group.windows:
            order = np.argsort(window)
            runs = np.split(window[order], np.searchsorted(window[order], mine.starts[1:-1]))
            taken = (
                t.take(run - at) for t, run, at in zip(tables, runs, mine.starts, strict=False)
            )
            rows = pa.concat_tables(taken).take(np.argsort(order))
            ends = np.cumsum(stored_bytes(rows, wanted))
            start = 0
            while start < len(rows):
                limit = most + (ends[start - 1] if start else 0)
                stop = max(int(np.searchsorted(ends, limit, side="right")), start + 1)
                positions = group.positions[window[start:stop]]
                yield Load(group.whole.repository, wanted, rows[start:stop], positions)
                start = stop
