"""Imports CSV. A first pass finds each column's type, and stops where it could only guess."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from amlio.datasets.errors import DatasetError
from amlio.datasets.exchange.csv_layout import CsvFile
from amlio.datasets.exchange.folders import kind_of
from amlio.datasets.exchange.sources import Source, default_text_column
from amlio.datasets.values.columns import Column, Columns
from amlio.diagnostics import shown

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\\n"}
_GROUPED = r"[1-9]\d{0,2}(?:%s\d{3})+"
_EXPONENT = r"(?:[eE][-+]?\d+)?"
# Tried in order. What starts with a needless zero is a code, and stays text.
_FORMS = {
    "int": r"0|[1-9]\d{0,17}|" + _GROUPED % "[ '\u00a0\u202f]",
    "point?": r"[1-9]\d{0,2}\.\d{3}",
    "comma?": r"[1-9]\d{0,2},\d{3}",
    "point int": _GROUPED % ",",
    "comma int": _GROUPED % r"\.",
    "point": rf"(?:\d*|{_GROUPED % '[, ]'})\.\d+{_EXPONENT}|\d+\.|inf",
    "comma": rf"(?:\d+|{_GROUPED % '[. ]'}),\d+{_EXPONENT}",
    "float": r"\d[eE][-+]?\d+",
    "code": r"\d+",
}
_NUMBER = re.compile("[-+]?(?:" + "|".join(f"({form})" for form in _FORMS.values()) + ")", re.ASCII)
_SPACES = str.maketrans({"\u00a0": " ", "\u202f": " ", "\u2212": "-"})
_NAMES = tuple(_FORMS)


def read(
    source: str,
    declared: Columns,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    skip_rows: int = 0,
) -> Source:
    if decimal not in (None, ".", ","):
        raise DatasetError(f"{shown(decimal)} is no decimal mark", "give . or ,")
    file = CsvFile(Path(source), separator, encoding, skip_rows)
    surveys = [_Survey(file, name) for name in file.names]
    for line, cells in file.rows():
        for survey, cell in zip(surveys, cells, strict=True):
            survey.note(line, cell.strip())
    marks = {mark for survey in surveys for mark in survey.evident_marks()}
    usual = marks.pop() if len(marks) == 1 else None
    for survey in surveys:
        survey.settle(declared.get(survey.name), decimal, usual)

    def samples() -> Iterator[tuple[str, dict[str, Any]]]:
        for line, cells in file.rows():
            yield (
                file.place(line),
                {s.name: s.value(c) for s, c in zip(surveys, cells, strict=True)},
            )

    return Source({survey.name: survey.column for survey in surveys}, samples(), json_is_text=True)


class _Survey:
    """The forms that one column's cells have."""

    def __init__(self, file: CsvFile, name: str) -> None:
        self._file, self.name = file, name
        self._counts = Counter[str]()
        self._first: dict[str, tuple[int, str]] = {}
        self.column, self._mark = Column("text"), "."

    def note(self, line: int, text: str) -> None:
        if text.lower() in _MISSING:
            return
        if number := _NUMBER.fullmatch(text.translate(_SPACES)):
            form = _NAMES[(number.lastindex or 1) - 1]
        else:
            form = "bool" if text.lower() in ("true", "false") else "text"
        self._counts[form] += 1
        self._first.setdefault(form, (line, text))

    def evident_marks(self) -> set[str]:
        forms = set() if {"text", "code"} & self._counts.keys() else self._counts.keys()
        return {
            "." if "point" in f else "," for f in forms if re.fullmatch(r"(point|comma)( int)?", f)
        }

    def settle(self, declared: Column | None, decimal: str | None, usual: str | None) -> None:
        self.column = declared or self._likely_column()
        if self.column.type not in ("int", "float"):
            return
        self._mark = self._decimal_mark(decimal, usual)
        own = "point" if self._mark == "." else "comma"
        if not declared and {own, f"{own}?", "float"} & self._counts.keys():
            self.column = Column("float")

    def value(self, cell: str) -> str | None:
        text, kind = cell.strip(), self.column.type
        if kind == "text":
            return text.replace("\r\n", "\n") or None
        if not text or (kind != "label" and text.lower() in _MISSING):
            return None
        if kind in ("int", "float") and _NUMBER.fullmatch(text := text.translate(_SPACES)):
            return re.sub("[ '.]" if self._mark == "," else "[ ',]", "", text).replace(",", ".")
        return text

    def _likely_column(self) -> Column:
        counts, plain = self._counts, default_text_column(self.name)
        if plain.type == "label" or not counts or counts["code"]:
            return plain
        if counts.keys() == {"bool"}:
            return Column("bool")
        words = counts["text"] + counts["bool"]
        if not words:
            return Column("int")
        if words * 4 < counts.total():
            line, text = self._first.get("text") or self._first["bool"]
            raise DatasetError(
                f"{self._file.place(line)}: {shown(text)} is no number, "
                f"unlike most of the column {shown(self.name)}",
                f"correct it, or pass --column {shown(f'{self.name}=text')}",
            )
        kind, text = self.name.lower(), self._first.get("text", (0, ""))[1]
        is_media = kind in ("image", "audio", "video") and kind_of(f"_{Path(text).name}") == kind
        return Column(kind, linked="://" in text) if is_media else plain

    def _decimal_mark(self, decimal: str | None, usual: str | None) -> str:
        evident = self.evident_marks() | ({decimal} if decimal else set())
        unsure = [form for form in ("comma?", "point?") if form in self._counts]
        if len(evident) > 1:
            forms = [form for form in self._first if form.startswith(("point", "comma"))]
            line, text = self._first[forms[-1]]
            message = f"{shown(text)} has another decimal mark than the column {shown(self.name)}"
            raise DatasetError(f"{self._file.place(line)}: {message}", "write all numbers one way")
        if evident or usual or not unsure:
            return evident.pop() if evident else usual or "."
        if unsure == ["point?"] and self._file.separator != ";":
            return "."
        line, text = self._first[unsure[0]]
        raise DatasetError(
            f"{self._file.place(line)}: {shown(text)} in the column {shown(self.name)} "
            "may have a decimal mark or a thousands mark",
            "name the decimal mark with --decimal . or --decimal ,",
        )
