"""Columns of tokens in a batch."""

from typing import Any

import numpy as np
import pyarrow as pa

from amlio.datasets.values.columns import Columns
from amlio.datasets.values.encoded import Array


def token_rows(cells: pa.ChunkedArray) -> list[Array | None]:
    return [None if each is None else np.array(each) for each in cells.to_numpy()]


def padded(batch: Any, columns: Columns, pad: float | None) -> Any:
    if pad is None:
        return batch
    raise NotImplementedError
