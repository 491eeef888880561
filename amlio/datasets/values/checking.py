"""Checks and conversions of arrays, which several types of column share."""

from typing import Any

import numpy as np

from amlio.datasets.errors import BadValue
from amlio.datasets.values.columns import Column
from amlio.datasets.values.encoded import Array
from amlio.diagnostics import shown


def converted_to(array: Array, dtype: str) -> Array:
    """The array in another dtype. Floats may be rounded, but no integer may change."""
    if array.dtype.kind in "fc":
        return rounded_to(array, dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        converted = array.astype(dtype)
        # Compared in both types, since NumPy rounds large integers to compare them with floats.
        is_same = (converted == array).all() and (converted.real.astype(array.dtype) == array).all()
    if not is_same:
        message = f"its dtype is {array.dtype.name}, with values that {dtype} cannot hold"
        raise BadValue(message, "convert it, or give the column a wider dtype")
    return converted


def rounded_to(array: Array, dtype: str) -> Array:
    try:
        with np.errstate(over="raise", under="ignore"):
            return array.astype(dtype)
    except FloatingPointError:
        hint = "scale it, or use an array column of a wider dtype"
        raise BadValue(f"it has a number too large for {dtype}", hint) from None


def check_dtype(column: Column, dtype: str | None) -> None:
    if column.dtype and dtype not in (column.dtype, None):
        raise BadValue(f"its dtype is {dtype}, not {column.dtype}", "convert it")


def check_shape(column: Column, shape: tuple[int, ...] | None) -> None:
    if column.shape is None or shape is None:
        return
    sizes = zip(column.shape, shape, strict=False)
    if len(shape) != len(column.shape) or any(want not in (None, size) for want, size in sizes):
        message = f"its shape is {tuple(shape)}, not {column.shape}"
        raise BadValue(message, "give it the column's shape")


def as_numbers(value: Any, expected: str) -> Array:
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise BadValue("a masked array would lose its mask", "give array.filled(VALUE)")
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError):
        raise wrong_type(value, expected) from None
    if array.dtype.kind not in "biufc":
        raise wrong_type(value, expected)
    return array


def as_real_numbers(value: Any, expected: str) -> Array:
    array = as_numbers(value, expected)
    if array.dtype.kind == "c":
        raise BadValue("it has complex numbers", "give real ones, or use an array column")
    return array


def wrong_type(value: Any, expected: str) -> BadValue:
    return BadValue(f"got the {type(value).__name__} {shown(value)}", f"give {expected}")
