"""Checks the values that are stored in the index itself, and makes cells of them."""

import json
import numbers
import os
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from amlio.datasets.errors import BadValue
from amlio.datasets.values.checking import (
    as_real_numbers,
    check_shape,
    converted_to,
    rounded_to,
    wrong_type,
)
from amlio.datasets.values.columns import Column
from amlio.datasets.values.encoded import Array
from amlio.diagnostics import shown
from amlio.diagnostics.secret_forms import find_secrets

_ROUNDED = "a float column rounds a whole number that is this large; an int column would keep it"


def _int(_: Column, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise wrong_type(value, "a whole number")
    if not -(2**63) <= int(value) < 2**63:
        raise BadValue(f"{shown(value)} does not fit 64 bits", "use a text column")
    return int(value)


def _float(_: Column, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise wrong_type(value, "a number")
    try:
        number = float(value)
    except OverflowError:
        raise BadValue("the number is too large for a float", "use a text column") from None
    if isinstance(value, numbers.Integral) and int(number) != int(value):
        warnings.warn(_ROUNDED, stacklevel=1)
    return number


def _bool(_: Column, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise wrong_type(value, "True or False")
    return bool(value)


def _text(column: Column, value: Any) -> str:
    if not isinstance(value, str):
        raise wrong_type(value, "text" if column.type == "text" else "a class's name, as text")
    try:
        return value.encode().decode()  # `str` would give the name of an Enum's member.
    except UnicodeEncodeError:
        raise BadValue(f"{shown(value)} is not valid Unicode", "correct the text") from None


def _labels(column: Column, value: Any) -> list[str]:
    if not isinstance(value, list | tuple | np.ndarray):
        raise wrong_type(value, "a list of classes' names")
    return [_text(column, each) for each in value]


def _json(_: Column, value: Any) -> str:
    try:
        text = json.dumps(value, default=lambda array: array.tolist())
        if "{" in text:
            json.loads(text, object_pairs_hook=_check_keys)
    except (AttributeError, TypeError, ValueError, RecursionError):
        raise wrong_type(value, "what JSON can hold") from None
    return text


def _check_keys(pairs: list[tuple[str, Any]]) -> None:
    """JSON's keys are text, so 1 and "1" would become one."""
    if len(dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise BadValue(f"two keys are both {shown(key)} in JSON", "rename one")


def _boxes(_: Column, value: Any) -> list[list[float]]:
    expected = "a list of [x, y, width, height]"
    array = as_real_numbers(value, expected)
    if array.size and (array.ndim != 2 or array.shape[1] != 4):
        raise BadValue(f"its shape is {array.shape}, not (count, 4)", f"give {expected}")
    array = array.astype(np.float64).reshape(-1, 4)
    if not np.isfinite(array).all() or (array[:, 2:] < 0).any():
        raise BadValue("a box has a negative size, or is not finite", f"give {expected}")
    boxes: list[list[float]] = array.tolist()
    return boxes


def _embedding(column: Column, value: Any) -> Array:
    array = as_real_numbers(value, "a vector of numbers")
    if array.ndim != 1 or not array.size:
        raise BadValue(f"its shape is {array.shape}, which is no vector", "give one dimension")
    check_shape(column, array.shape)
    return rounded_to(array, "float32")


def _tokens(column: Column, value: Any) -> Array:
    array = as_real_numbers(value, "a list of numbers")
    if array.ndim != 1:
        raise BadValue(f"its shape is {array.shape}, which is no list", "give one dimension")
    check_shape(column, array.shape)
    assert column.dtype
    is_unsigned = column.dtype == "uint64" and array.dtype.kind == "f"
    if is_unsigned and all(isinstance(each, int) and each >= 0 for each in value):
        return np.array(value, np.uint64)  # NumPy made floats, as some are too large for int64.
    if array.dtype.kind == "f" and array.size and np.dtype(column.dtype).kind != "f":
        message = f"its dtype is {array.dtype.name}, not {column.dtype}"
        raise BadValue(message, "give whole numbers")
    return converted_to(array, column.dtype)


def encode_link(column: Column, value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        is_sequence = column.type == "images"
        raise wrong_type(
            value, "the path or URL of a ZIP file" if is_sequence else "a path or a URL"
        )
    text = _text(Column("text"), os.fspath(value))
    if any(find_secrets(text)) or ("://" in text and "?" in text):
        hint = "leave out the query; readers use their own credentials"
        raise BadValue("a link must not hold a query or a secret", hint)
    return text if "://" in text else os.path.abspath(text)


CELL_ENCODERS: dict[str, Callable[[Column, Any], Any]] = {
    "int": _int,
    "float": _float,
    "bool": _bool,
    "text": _text,
    "json": _json,
    "label": _text,
    "labels": _labels,
    "boxes": _boxes,
    "embedding": _embedding,
    "tokens": _tokens,
}
"""By the type of column, the function that checks a value and returns its cell."""
