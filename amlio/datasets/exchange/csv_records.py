"""Splits a CSV file into cells, with Python's `csv`.

The readers of PyArrow and DuckDB lose text at a stray quote without an error, misread blanks
before a quote, and do not tell the line that a row is on.
"""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from amlio.datasets.errors import DatasetError
from amlio.diagnostics import shown

_NOT_TEXT = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b", b"PAR1")
_USUAL_SEPARATORS = ",;\t|"
SAMPLED_LINES = 500
Record = tuple[int, list[str]]
"""The number of the line on which it starts, and the cells."""


class _Fit(NamedTuple):
    """How well a separator fits a file. A greater one fits better."""

    splits_header: bool
    share_of_rows: float
    """The share of the rows that have `width` fields."""
    width: int


class CsvFile:
    def __init__(
        self, path: Path, separator: str | None, quote: str, encoding: str | None, skip: int
    ) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), 2**27))
        with path.open("rb") as file:
            start = file.read(4)
        if start.startswith(_NOT_TEXT):
            message = f"{shown(path)} is an Excel workbook, Parquet or compressed"
            raise DatasetError(message, "save it as plain CSV")
        self.path, self._skip = path, skip
        self._encoding = encoding or json.detect_encoding(start)
        self.quote = None if quote.lower() == "none" else quote
        if len(self.quote or '"') != 1 or quote.isspace():
            raise DatasetError(f"{shown(quote)} is no quote", "give one character, or none")
        if declared := re.fullmatch(r'"?sep=(.)"?\s*', next(self._lines(), ""), re.IGNORECASE):
            separator, self._skip = separator or declared[1], skip + 1
        if separator in ("tab", r"\t"):
            separator = "\t"
        self.separator = separator or self._sniff()
        if len(self.separator) != 1 or self.separator in (self.quote, "\r", "\n"):
            raise DatasetError(f"{shown(separator)} is no separator", "give one character, or tab")

    def error(self, line: int, message: str, hint: str) -> DatasetError:
        return DatasetError(f"{self.path}:{line}: {message}", hint)

    def _lines(self) -> Iterator[str]:
        hint = "save it as UTF-8 text, or name its encoding, as in --encoding cp1252"
        try:
            with self.path.open(encoding=self._encoding, errors="surrogateescape", newline="") as f:
                for number, line in islice(enumerate(f, 1), self._skip, None):
                    if "\0" in line:
                        raise self.error(number, "this line holds a NUL character", hint)
                    if not line.isascii() and re.search("[\udc80-\udcff]", line):
                        name = self._encoding.upper().removesuffix("-SIG")
                        raise self.error(number, f"this is not {name} text", hint)
                    yield line.removeprefix("\ufeff").removesuffix("\x1a").replace("\r\n", "\n")
        except (UnicodeError, LookupError) as error:
            raise DatasetError(f"cannot read {shown(self.path)}: {error}", hint) from None

    def records(self, separator: str, quote: str | None, trial: bool = False) -> Iterator[Record]:
        """Yields each record's line number and cells.

        A `trial` reads only the first lines, and overlooks broken quotes.
        """
        reader = csv.reader(
            islice(self._lines(), SAMPLED_LINES if trial else None),
            delimiter=separator,
            quotechar=quote,
            quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
            skipinitialspace=separator != " ",
            strict=not trial,
        )
        line = self._skip + 1
        try:
            for cells in reader:
                yield line, cells
                line = self._skip + reader.line_num + 1
        except csv.Error:
            hint = "inside quotes, write a quote twice; if quotes are text, pass --quote none"
            raise self.error(line, "a quote is never closed, or text follows it", hint) from None

    def _sniff(self) -> str:
        """Finds the separator that gives most rows the same number of fields.

        `csv.Sniffer` is not used, since it may choose a letter.
        """
        fits: dict[str, _Fit] = {}
        for separator in _USUAL_SEPARATORS:
            if separator != self.quote and (fit := self._fit_of(separator)):
                fits[separator] = fit
        if not fits:
            return "\t" if self.path.suffix.lower() == ".tsv" else ","
        best = [separator for separator, fit in fits.items() if fit == max(fits.values())]
        if len(best) > 1:
            message = f"{self.path}: the separator may be {best[0]!r} or {best[1]!r}"
            raise DatasetError(message, "name it with --separator")
        return best[0]

    def _fit_of(self, separator: str) -> _Fit | None:
        """How well the separator splits the first lines, or None if it makes no table of them."""
        start = self.records(separator, self.quote, trial=True)
        widths = [len(cells) for _, cells in start if any(map(str.strip, cells))]
        split_rows = Counter(width for width in widths if width > 1)
        if not split_rows:
            return None
        width, rows = split_rows.most_common(1)[0]
        fit = _Fit(splits_header=widths[0] > 1, share_of_rows=rows / len(widths), width=width)
        return fit if fit.splits_header or fit.share_of_rows >= 0.5 else None
