"""Chooses the type of a CSV column from all its cells, and stops where it could only guess."""

import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path

from amlio.datasets.exchange.csv_numbers import BEYOND_FLOAT, NUMBER, TRAIT, as_python_number
from amlio.datasets.exchange.csv_records import CsvFile
from amlio.datasets.exchange.folders import kind_of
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
from amlio.diagnostics import shown

_MARKS = {"point": ".", "point_int": ".", "comma": ",", "comma_int": ","}
_VERSION_IN_A_NAME = re.compile(r"(?<![a-z])version|Version|VERSION")
_AS_TEXT = "--column NAME=text keeps them"


class CsvColumn:
    """One CSV column. Call `survey` with every cell, then `settle`, then `value` for each."""

    def __init__(self, file: CsvFile, name: str, declared: Column | None, notes: Notes) -> None:
        self._file, self.name, self._declared, self._notes = file, name, declared, notes
        self.column = declared or default_text_column(name)
        self._counts = Counter[str]()
        self._first: dict[str, tuple[int, str]] = {}  # The line and text of each form and trait.
        self._mark: str | None = None  # None while the cells are not read as numbers.

    @property
    def holds_text(self) -> bool:
        return self.column.type in ("text", "label") and not self._mark

    @property
    def is_of_labels(self) -> bool:
        return self.column.type == "label" or self.name.lower() == "labels"

    def survey(self, line: int, text: str) -> None:
        if number := NUMBER.fullmatch(text):
            form = str(number.lastgroup)
            if trait := TRAIT.fullmatch(text):
                self._first.setdefault(str(trait.lastgroup), (line, text))
                if BEYOND_FLOAT.fullmatch(text):  # 1e400 looks like an article's number too.
                    self._first.setdefault("beyond_float", (line, text))
        elif means_missing(text):
            return
        else:
            form = "bool" if text.lower() in ("true", "false") else "text"
        self._counts[form] += 1
        self._first.setdefault(form, (line, text))

    def evident_marks(self) -> set[str]:
        """The decimal marks that some cell shows beyond doubt."""
        return {_MARKS[form] for form in self._counts if form in _MARKS}

    def has_only_numbers(self) -> bool:
        has_words = self._counts["text"] or self._counts["bool"]
        return bool(self._counts) and not has_words and not self._has_codes()

    def settle(self, decimal: str | None, usual: str | None, cells: Iterable[str]) -> None:
        """Chooses the column's type and its decimal mark.

        `decimal` is the user's mark, and `usual` that of the other columns.
        """
        kind, seen = self.column.type, self._first.keys()
        if kind in ("int", "float"):
            self._mark = self._decimal_mark(decimal, usual)
        elif self._declared and kind != "label":
            return
        elif not self.has_only_numbers():
            if kind == "text":
                self.column = self._column_of_words()
        elif kind == "text" and self.is_of_labels and self._may_hold_lists(decimal, usual):
            self._notes.add(
                "kept as text labels such as 3,12 (--decimal makes numbers), in", self.name
            )
        elif kind == "label":
            self._settle_labels(decimal, usual, cells)
        else:
            self._mark = self._decimal_mark(decimal, usual)
            if self._mark == "," and self._may_hold_lists(decimal, None):
                self._notes.add(f"read commas as decimal marks ({_AS_TEXT}), in", self.name)
            own = "point" if self._mark == "." else "comma"
            self.column = Column("float" if seen & {own, f"maybe_{own}", "float"} else "int")
        if self._mark and not self._declared:
            if "spaced" in seen or {"end_zero", "tenths"} <= seen:
                self._notes.add(f"read as numbers what may be codes ({_AS_TEXT}), in", self.name)
            if "beyond_float" in seen and self.column.type == "float":
                self._notes.add(f"rounded numbers to fit a float ({_AS_TEXT}), in", self.name)

    def value(self, cell: str) -> str | int | None:
        """A cell's value in the form that `adapt` takes."""
        text = cell.strip()
        if not text:
            return None
        if self.holds_text:
            if text != cell:
                self._notes.add("dropped the blanks around values, in", self.name)
            return text
        if means_missing(text):
            self._notes.add(f"read as None in the column {shown(self.name)}", text)
            return None
        if not self._mark or text.isdigit() or (self._declared and not NUMBER.fullmatch(text)):
            return text
        if self.column.type == "float":
            return as_python_number(text, self._mark)
        # pandas writes 1 as 1.0 in a column with gaps.
        number = Decimal(as_python_number(text, self._mark))
        return int(number) if number.is_finite() and number == int(number) else text

    def _has_codes(self) -> bool:
        """Whether a cell looks like a code, and no other speaks for numbers."""
        seen = self._first.keys()
        if "code" in seen:
            return True
        if seen & {"phone", "article"} and not seen & {"negative", "point", "comma"}:
            return True
        if "address" in seen and not seen & {"negative", "int", "maybe_point", "comma"}:
            return True
        return "end_zero" in seen and bool(_VERSION_IN_A_NAME.search(self.name))

    def _may_hold_lists(self, decimal: str | None, usual: str | None) -> bool:
        """Whether 3,12 may be two numbers, since nothing else speaks for a decimal comma."""
        has_commas = self._first.keys() & {"comma", "maybe_comma", "point_int"}
        return bool(has_commas) and not (decimal or usual == "," or self._file.separator == ";")

    def _settle_labels(self, decimal: str | None, usual: str | None, cells: Iterable[str]) -> None:
        """Chooses the type of a `label` column of numbers, so that a model gets those numbers."""
        if self._may_hold_lists(decimal, usual):
            remark = "read labels such as 3,12 as names (--decimal makes numbers), in"
            self._notes.add(remark, self.name)
            return
        if "spaced" in self._first:
            self._notes.add("read labels such as 1 234 as names, in", self.name)
            return
        mark = self._decimal_mark(decimal, usual)
        spellings = {cell for cell in cells if not means_missing(cell)}
        column = column_for_labels(float(as_python_number(cell, mark)) for cell in spellings)
        if column.type == "float" and not self._declared and are_versions(spellings):
            self._notes.add(LABELS_AS_NAMES, self.name)
        elif column.type == "label" or not self._declared:
            if column.type != "label":
                self._notes.add(LABELS_AS_NUMBERS, self.name)
            self.column, self._mark = self._declared or column, mark

    def _column_of_words(self) -> Column:
        words = self._counts["text"] + self._counts["bool"]
        if self._counts.keys() == {"bool"}:
            return Column("bool")
        if self._has_codes() and not words:
            remark = "kept as text what looks like codes (--column NAME=float makes numbers), in"
            self._notes.add(remark, self.name)
        elif words * 4 < self._counts.total() and not self._has_codes():
            line, text = self._first.get("text") or self._first["bool"]
            message = f"{shown(text)} is no number, unlike most of the column {shown(self.name)}"
            hint = f"correct it, or pass --column {shown(f'{self.name}=text')}"
            raise self._file.error(line, message, hint)
        kind, text = self.name.lower(), self._first.get("text", (0, ""))[1]
        is_media = kind in ("image", "audio", "video") and kind_of(f"_{Path(text).name}") == kind
        return Column(kind, linked="://" in text) if is_media else Column("text")

    def _decimal_mark(self, decimal: str | None, usual: str | None) -> str:
        evident = self.evident_marks() | ({decimal} if decimal else set())
        unsure = [form for form in ("maybe_comma", "maybe_point") if form in self._counts]
        if len(evident) > 1:
            line, text = max(self._first[form] for form in self._counts if form in _MARKS)
            message = f"{shown(text)} has another decimal mark than the column {shown(self.name)}"
            hint = f"write all numbers one way, or pass --column {shown(f'{self.name}=text')}"
            raise self._file.error(line, message, hint)
        if evident:
            return evident.pop()
        if usual or not unsure:
            return usual or "."
        if unsure == ["maybe_point"] and self._file.separator != ";":
            return "."
        line, text = self._first[unsure[0]]
        message = f"{shown(text)} in {shown(self.name)} may have a decimal mark or a thousands mark"
        raise self._file.error(
            line, message, "name the decimal mark with --decimal . or --decimal ,"
        )
