"""Samples as JSON values, for the command line and the viewer."""

import math
from typing import Any

import numpy as np

from amlio.datasets.exchange.arrow import plain_value
from amlio.datasets.reading.samples import Sample, row_of
from amlio.datasets.values.columns import Column, is_in_chunks


def describe_value(sample: Sample, name: str, column: Column, *, with_arrays: bool = True) -> Any:
    """A media file is described, not decoded."""
    cell = row_of(sample)[name]
    if cell is None or column.linked:
        return cell
    if is_in_chunks(column) and not (with_arrays and column.type == "array"):
        return {"format": cell["format"], "shape": cell["shape"], "bytes": cell["length"]}
    if column.type == "tokens" and not str(column.dtype).startswith("float"):
        return sample[name].tolist()  # Whole numbers need no look at each.
    return json_value(sample[name])


def json_value(value: Any) -> Any:
    """JSON has no NaN, no infinity and no bytes."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else plain_value(value)
    if isinstance(value, dict):
        return {key: json_value(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(json_value, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, bytes):
        return value.hex()
    return value if value is None or isinstance(value, str | int | float) else str(value)
