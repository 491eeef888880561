"""Turns Python's values into those that YAML has."""

import enum
import numbers
import os
from collections.abc import Mapping
from typing import Any


def plain(value: Any) -> Any:
    """The value in the types that YAML has."""
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    for kind in (bool, int, float, str):
        if isinstance(value, kind):
            return kind(value)  # It may be of a subclass, such as NumPy's float64.
    if isinstance(value, numbers.Real):  # NumPy's other numbers.
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    return value


def without_none(**fields: Any) -> dict[str, Any]:
    return {key: plain(value) for key, value in fields.items() if value is not None}


def without_empty(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: plain(value) for key, value in fields.items() if value not in ({}, None)}
