"""Columns of tokens, from Arrow to NumPy."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from amlio.datasets.values.encoded import Array

POSITIONS = "position_ids"
"""The key that `pack` adds, as Hugging Face's models call it."""
ATTENTION = "attention_mask"
"""Given this key, those models no longer keep packed rows apart by their positions."""


class Ragged(NamedTuple):
    """Rows end to end, and the length of each."""

    values: Array
    lengths: Array


def token_rows(cells: pa.ChunkedArray) -> list[Array | None]:
    """An array for each row, all of them slices of one copy.

    Arrow's own memory is read-only, and a slice of it would keep far more than these rows alive.
    """
    values, lengths = flattened(cells)
    values, ends = values.copy(), np.cumsum(lengths).tolist()
    rows: list[Array | None] = [values[a:b] for a, b in zip([0, *ends], ends, strict=False)]
    if cells.null_count:
        for place in np.flatnonzero(cells.is_null()):
            rows[place] = None
    return rows


def flattened(cells: pa.ChunkedArray) -> Ragged:
    """Joins the rows end to end. None counts as an empty row."""
    rows = cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
    if rows.null_count:
        values, lengths = rows.flatten(), rows.value_lengths().fill_null(0).to_numpy()
    else:
        # The same without Arrow's kernels, each of which gives up the interpreter lock.
        offsets = rows.offsets.to_numpy()
        values, lengths = rows.values[offsets[0] : offsets[-1]], offsets[1:] - offsets[:-1]
    return Ragged(values.to_numpy(zero_copy_only=False), lengths)
