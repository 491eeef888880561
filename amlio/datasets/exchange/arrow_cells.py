"""Checks a whole Arrow array against a column, without looking at each value in Python.

This is only a shortcut for `encode`. It takes what that would take and gives the same cells. In
any doubt it declines, and the values go through `encode`, which also words the error.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from amlio.datasets.exchange.arrow_values import is_list, is_number, is_text, unwrapped
from amlio.datasets.values.columns import Column, arrow_type

_NUMBERS_IN_A_BOX = 4


class _Declined(Exception):
    """The array cannot be checked as a whole."""


def cells_at_once(column: Column, array: pa.Array) -> pa.Array | None:
    """The cells of the index, or None if the values must be looked at one by one."""
    if column.linked or column.type not in _CONVERTERS:
        return None
    try:
        array = unwrapped(array)
        if array.null_count == len(array):
            return pa.nulls(len(array), arrow_type(column))
        return _CONVERTERS[column.type](column, array)
    except (_Declined, pa.ArrowException):
        return None


def _require(condition: bool) -> None:
    if not condition:
        raise _Declined


def _int(_: Column, array: pa.Array) -> pa.Array:
    _require(types.is_integer(array.type))
    return array.cast(pa.int64())


def _float(_: Column, array: pa.Array) -> pa.Array:
    _require(is_number(array.type))
    return array.cast(pa.float64())


def _bool(_: Column, array: pa.Array) -> pa.Array:
    _require(types.is_boolean(array.type))
    return array


def _text(_: Column, array: pa.Array) -> pa.Array:
    _require(is_text(array.type))
    array.validate(full=True)  # A file may hold text that is not UTF-8.
    return array.cast(pa.string())


def _labels(column: Column, array: pa.Array) -> pa.Array:
    return _with_items(array, _text(column, _items(array)))


def _boxes(_: Column, array: pa.Array) -> pa.Array:
    boxes = _items(array)
    numbers = _numbers_as(_items(boxes), pa.float64())
    _require_length(boxes, _NUMBERS_IN_A_BOX)
    values = numbers.to_numpy().reshape(-1, _NUMBERS_IN_A_BOX)
    _require(bool(np.isfinite(values).all() and (values[:, 2:] >= 0).all()))
    return _with_items(array, _with_items(boxes, numbers))


def _embedding(column: Column, array: pa.Array) -> pa.Array:
    numbers = _numbers_as(_items(array), pa.float32())
    size = pc.max(pc.list_value_length(array)).as_py()
    _require(size > 0 and column.shape in (None, (None,), (size,)))
    _require_length(array, size)
    return _with_items(array, numbers)


def _tokens(column: Column, array: pa.Array) -> pa.Array:
    numbers = _numbers_as(_items(array), arrow_type(column).value_type)
    if column.shape and column.shape[0] is not None:
        _require_length(array, column.shape[0])
    return _with_items(array, numbers)


def _numbers_as(numbers: pa.Array, wanted: pa.DataType) -> pa.Array:
    """Casts numbers, or declines if one does not fit.

    Arrow's cast refuses to change a whole number, but lets a fraction overflow.
    """
    _require(is_number(numbers.type))
    if types.is_integer(numbers.type) or numbers.type == wanted:
        return numbers.cast(wanted)
    _require(types.is_floating(wanted))
    rounded = numbers.cast(wanted)
    if types.is_float64(numbers.type):
        _require(not pc.any(pc.and_(pc.is_inf(rounded), pc.is_finite(numbers))).as_py())
    return rounded


def _items(lists: pa.Array) -> pa.Array:
    _require(is_list(lists.type))
    items = lists.flatten()
    _require(not items.null_count)
    return items


def _require_length(lists: pa.Array, length: int) -> None:
    _require(not pc.any(pc.not_equal(pc.list_value_length(lists), length)).as_py())


def _with_items(lists: pa.Array, items: pa.Array) -> pa.Array:
    """Plain lists with the same lengths and nulls as `lists`, filled with `items`."""
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    offsets = pa.array(np.r_[0, np.cumsum(lengths, dtype=np.int64)], pa.int32())
    missing = lists.is_null() if lists.null_count else None
    return pa.ListArray.from_arrays(offsets, items, mask=missing)


_CONVERTERS: dict[str, Callable[[Column, pa.Array], pa.Array]] = {
    "int": _int,
    "float": _float,
    "bool": _bool,
    "text": _text,
    "label": _text,
    "labels": _labels,
    "boxes": _boxes,
    "embedding": _embedding,
    "tokens": _tokens,
}
