"""The values that fill in a query's `$name`."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from amlio.datasets.exchange.arrow import plain_value


def for_sql(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters as plain values for DuckDB, with NULL in place of NaN."""
    return {name: _plain(value, _null_for_nan) for name, value in parameters.items()}


def for_lineage(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters as the JSON that a view and a commit keep. Infinities become text."""
    return {name: _plain(value, _json_number) for name, value in parameters.items()}


def _plain(value: Any, convert_float: Callable[[float], Any]) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    value = plain_value(value)
    if isinstance(value, dict):
        return {key: _plain(each, convert_float) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each, convert_float) for each in value]
    if isinstance(value, float):
        return convert_float(value)
    if isinstance(value, bytes):
        return value.hex()
    return value if value is None or isinstance(value, str | int) else str(value)


def _null_for_nan(number: float) -> float | None:
    return None if math.isnan(number) else number


def _json_number(number: float) -> float | str | None:
    if math.isinf(number):
        return "Infinity" if number > 0 else "-Infinity"
    return _null_for_nan(number)
