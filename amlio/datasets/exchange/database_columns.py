"""Chooses for a database's column the type that holds every one of its values."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from amlio.datasets.errors import DatasetError
from amlio.datasets.exchange import sqlite_types
from amlio.datasets.exchange.arrow import plain_value
from amlio.datasets.exchange.notes import Notes
from amlio.datasets.exchange.sources import (
    LABELS_AS_NAMES,
    LABELS_AS_NUMBERS,
    are_versions,
    column_for_labels,
    default_text_column,
    means_missing,
)
from amlio.datasets.values.columns import Column
from amlio.datasets.values.encoding import infer
from amlio.diagnostics import shown

_TOO_PRECISE = "kept as text, as numbers would lose digits (--column NAME=float rounds)"
_MIXED = "kept as text the columns of mixed types (--column NAME=TYPE sets one)"
_NESTED_DECIMAL = "kept as text the numbers in lists of which a float would lose digits, in"

_NUMBER = re.compile(r"[-+]?(0|[1-9]\d{0,14})(\.\d+)?", re.ASCII)
_KINDS = {bool: "bool", float: "float", str: "text", bytes: "file", dict: "json", list: "json"}


class DatabaseColumn:
    """One column of a result. Call `survey` with all values, then `settle`, then `value`."""

    def __init__(self, name: str, sqlite_type: str, declared: Column | None, notes: Notes) -> None:
        self.name, self._declared, self._notes = name, declared, notes
        self._sqlite_type = sqlite_type
        self._column = Column("text")
        # The first row of each kind of value: as stored, and as the SQLite type means them.
        self._stored: dict[str, int] = {}
        self._meant: dict[str, int] = {}
        self._interpret = sqlite_types.interpreter(sqlite_type, declared)
        # The types that a `label` column's values need, while all are numbers.
        self._label_types: set[str] | None = None
        self._label_texts: set[str] = set()
        if (declared or default_text_column(name)).type == "label":
            self._label_types = set()

    def survey(self, first_row: int, values: Sequence[Any]) -> None:
        for row, value in enumerate(values, first_row):
            if value is None:
                continue
            self._stored.setdefault(_kind(value), row)
            if self._interpret:
                try:
                    value = self._interpret(value)
                    self._meant.setdefault(_kind(value), row)
                except (ValueError, TypeError, RecursionError):
                    self._interpret = None  # SQLite lets any column hold anything.
            if self._label_types is not None and not _is_missing(value):
                if _is_number(value):
                    self._label_types.add(column_for_labels([float(value)]).type)
                    if isinstance(value, str):
                        self._label_texts.add(value)
                else:
                    self._label_types = None

    def settle(self) -> Column:
        if self._declared and self._label_types != {"label"}:
            self._label_types = None
        self._column = self._declared or self._likely_column()
        return self._column

    def value(self, value: Any) -> Any:
        if value is None:
            return None
        if self._interpret:
            value = self._interpret(value)
        if self._label_types:
            return self._label_number(value)
        if type(value) in (str, float, bool):
            return value
        if self._column.type == "float" and type(value) in (int, Decimal):
            return float(value)  # Exact, unless the user chose the type.
        if isinstance(value, Decimal) and self._column.type in ("text", "label"):
            return f"{value:f}"
        if isinstance(value, dict | list) and self._column.type == "text":
            return json.dumps(self._plain(value), ensure_ascii=False)
        return self._plain(value) if isinstance(value, list) else plain_value(value)

    def _likely_column(self) -> Column:
        first = self._meant if self._interpret else self._stored
        kinds = set(first)
        if "file" in kinds and len(kinds) > 1:
            raise DatasetError(
                f"row {first['file']}: the column {shown(self.name)} holds a BLOB, "
                "but other rows hold text or numbers",
                "give all one type, with CAST in --select",
            )
        if "long" in kinds or ("big int" in kinds and "float" in kinds):
            self._label_types = None
            return self._text_column(_TOO_PRECISE)
        if self._label_types:
            kind = next(each for each in ("float", "int", "label") if each in self._label_types)
            if kind == "float" and are_versions(self._label_texts):
                self._label_types = None
                return self._text_column(LABELS_AS_NAMES)
            if kind != "label" and "text" in kinds:
                self._notes.add(LABELS_AS_NUMBERS, self.name)
            return Column(kind)
        if kinds == {"int"} and sqlite_types.has_decimal_places(self._sqlite_type):
            return Column("float")  # SQLite stores 3.00 as 3.
        kinds = {"int" if kind == "big int" else kind for kind in kinds}
        if self._interpret and len(kinds) > 1 and kinds != {"int", "float"}:
            return Column("json")  # No other SQLite type means values of several kinds.
        if "text" in kinds and len(kinds) > 1:
            return self._text_column(_MIXED)
        if kinds <= {"text"} or default_text_column(self.name).type == "label":
            return default_text_column(self.name)
        if kinds == {"int", "float"}:
            return Column("float")
        return Column(kinds.pop() if len(kinds) == 1 else "json")

    def _text_column(self, why: str) -> Column:
        self._notes.add(why, self.name)
        return default_text_column(self.name)

    def _label_number(self, value: Any) -> int | float | None:
        if _is_missing(value):
            self._notes.add(f"read as None among the numbers of {shown(self.name)}", value)
            return None
        return float(value) if self._column.type == "float" else int(Decimal(value))

    def _plain(self, value: Any) -> Any:
        """As `plain_value`, but an array's decimals are never rounded."""
        if isinstance(value, list):
            return [self._plain(each) for each in value]
        if isinstance(value, Decimal) and _kind(value) == "long":
            self._notes.add(_NESTED_DECIMAL, self.name)
            return f"{value:f}"
        return plain_value(value)


def _kind(value: Any) -> str:
    """A column type, or "big int" if no float holds the value, or "long" if no int does either."""
    if type(value) in _KINDS:
        return _KINDS[type(value)]
    plain = value if type(value) is int else plain_value(value)
    if isinstance(plain, int):
        if not -(2**63) <= plain < 2**63:
            return "long"
        return "int" if float(plain) == plain else "big int"
    if isinstance(value, Decimal) and value.is_finite() and Decimal(repr(float(value))) != value:
        return "long"
    return "float" if isinstance(value, float | Decimal) else infer(plain).type


def _is_number(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_NUMBER.fullmatch(value))
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _is_missing(value: Any) -> bool:
    return isinstance(value, str | float | Decimal) and means_missing(str(value))
