"""Finds the rows of a CSV file, however it was saved."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from amlio.datasets.errors import DatasetError
from amlio.diagnostics import count, shown
from amlio.encoding import encoding_of

_SEPARATORS = ",;\t|"
_SNIFFED_LINES = 500
_NOT_TEXT = {
    b"PK\x03\x04": "an Excel workbook or a zip file",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x1f\x8b": "compressed",
    b"PAR1": "Parquet",
}
_LONGEST_FIELD = 2**27


class CsvFile:
    def __init__(self, path: Path, separator: str | None, encoding: str | None, skip: int) -> None:
        self.path, self._skip = path, skip
        self._encoding = self._choose_encoding(encoding)
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_FIELD))
        start = list(islice(self._lines(), _SNIFFED_LINES))
        if start and (declared := re.fullmatch(r'"?sep=(.)"?\s*', start[0], re.IGNORECASE)):
            separator, start, self._skip = separator or declared[1], start[1:], skip + 1
        self.separator = {"tab": "\t", r"\t": "\t"}.get(separator or "", separator) or self._sniff(
            start
        )
        if len(self.separator) != 1:
            raise DatasetError(f"{shown(separator)} is no separator", "give one character, or tab")
        self._header_line, self._header = next(self._records(), (0, []))
        self.names = self._column_names()

    def place(self, line: int) -> str:
        return f"{self.path}:{line}"

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """With their line numbers. Empty rows and repeats of the header are left out."""
        width = len(self.names)
        for line, cells in self._records():
            if len(cells) < width or any(map(str.strip, cells[width:])):
                raise self._ragged(line, cells)
            if cells != self._header:
                yield line, cells[:width]

    def _choose_encoding(self, given: str | None) -> str:
        with self.path.open("rb") as file:
            start = file.read(4)
        for mark, what in _NOT_TEXT.items():
            if start.startswith(mark):
                raise DatasetError(f"{shown(self.path)} is {what}", "save it as plain CSV")
        try:
            "".encode(given or "utf-8")
            return codecs.lookup(given or encoding_of(start)).name
        except LookupError:
            raise DatasetError(f"there is no encoding {shown(given)}", "try cp1252") from None

    def _lines(self) -> Iterator[str]:
        with self.path.open(encoding=self._encoding, errors="surrogateescape", newline="") as file:
            try:
                for number, line in enumerate(file, 1):
                    if "\0" in line:
                        message = f"{self.place(number)}: this line holds a NUL character"
                        raise DatasetError(message, "remove it, or name the file's --encoding")
                    if not line.isascii() and re.search("[\udc80-\udcff]", line):
                        raise self._not_text(self.place(number))
                    if number > self._skip:
                        yield line.removeprefix("\ufeff").removesuffix("\x1a")
            except UnicodeError:
                raise self._not_text(str(self.path)) from None

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        reader, line = _reader(self._lines(), self.separator), self._skip + 1
        try:
            for cells in reader:
                if any(cell.strip().strip("-") for cell in cells):  # Not blank, and no ruled line.
                    yield line, cells
                line = self._skip + reader.line_num + 1
        except csv.Error:
            message = f"{self.place(line)}: a quote is never closed, or text follows it"
            raise DatasetError(message, 'inside quotes, write a quote as ""') from None

    def _sniff(self, lines: list[str]) -> str:
        """The one that gives most rows the same number of fields. `csv.Sniffer` guesses letters."""
        scores = {}
        for separator in _SEPARATORS:
            reader = _reader(lines, separator, strict=False)
            widths = [len(cells) for cells in reader if any(map(str.strip, cells))]
            if wide := Counter(width for width in widths if width > 1):
                width, rows = wide.most_common(1)[0]
                scores[separator] = widths[0] > 1, rows / len(widths), width
        best = sorted(scores, key=scores.__getitem__, reverse=True)
        if len(best) > 1 and scores[best[0]] == scores[best[1]]:
            message = f"{self.path}: the separator may be {best[0]!r} or {best[1]!r}"
            raise DatasetError(message, "name it with --separator")
        return best[0] if best and (scores[best[0]][0] or scores[best[0]][1] >= 0.5) else ","

    def _column_names(self) -> list[str]:
        names, where = [cell.strip() for cell in self._header], self.place(self._header_line)
        if not names:
            raise DatasetError(f"{shown(self.path)} is empty", "check the file")
        following = [cells for _, cells in islice(self._records(), 1, _SNIFFED_LINES)]
        used = [max(n for n, cell in enumerate(cells, 1) if cell.strip()) for cells in following]
        while not names[-1]:
            names.pop()
        if any(width > len(names) for width in used) and (
            len(names) == 1 or sum(width > len(names) for width in used) * 2 > len(used)
        ):
            message = f"{where}: this row names {count(len(names), 'column')}, but others have more"
            hint = "if the header is further down, pass --skip-rows N; else name every column"
            raise DatasetError(message, hint)
        if len(names) > 1 and all(re.fullmatch(r"[-+]?[\d.,]+", name) for name in names):
            raise DatasetError(f"{where}: the first row holds numbers", "add a row of column names")
        names = [name or f"column_{number}" for number, name in enumerate(names, 1)]
        for name, times in Counter(map(str.lower, names)).items():
            if times > 1:
                raise DatasetError(f"{where}: two columns are called {shown(name)}", "rename one")
        return names

    def _ragged(self, line: int, cells: list[str]) -> DatasetError:
        found = f"this row has {count(len(cells), 'field')}, but the header has {len(self.names)}"
        hint = (
            f"complete or remove the row, and put quotes around text that holds {self.separator!r}"
        )
        return DatasetError(f"{self.place(line)}: {found}", hint)

    def _not_text(self, place: str) -> DatasetError:
        hint = "save it as UTF-8, or name its encoding, as in --encoding cp1252"
        return DatasetError(f"{place}: this is not {self._encoding.upper()} text", hint)


def _reader(lines: Iterable[str], separator: str, strict: bool = True) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)
