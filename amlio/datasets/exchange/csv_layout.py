"""Finds a CSV file's header and its rows, among decoration and stray quotes."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile, islice

from amlio.datasets.errors import DatasetError
from amlio.datasets.exchange.csv_records import SAMPLED_LINES, CsvFile, Record
from amlio.datasets.exchange.notes import Notes
from amlio.diagnostics import count, shown

_NUMERIC_NAME = re.compile(r"[-+]?[\d.,]+([eE][-+]\d+)?")


class CsvTable:
    def __init__(self, file: CsvFile, is_quote_given: bool, notes: Notes) -> None:
        self._file, self._quote, self._is_quote_given = file, file.quote, is_quote_given
        if not is_quote_given and file.separator == "\t":
            self._quote = self._quote_of_tsv(notes)
        start = list(islice(self._records(self._quote), SAMPLED_LINES))
        if not start:
            raise DatasetError(f"{shown(file.path)} is empty", "check the file")
        self._header = _filled(start[0][1])
        self.names = self._column_names(start)

    def rows(self, is_all_text: bool, notes: Notes) -> Iterator[Record]:
        """Yields the rows below the header, without empty rows and decoration.

        A dash, or the name of the only column, may be data if the table `is_all_text`.
        """
        width = len(self.names)
        for line, cells in islice(self._records(self._quote), 1, None):
            filled = _filled(cells)
            text = "".join(filled)
            if not text:
                if len(cells) > 1 or width == 1:  # It may have been a sample of Nones.
                    notes.add_line("left out empty rows", line)
                continue
            if filled == self._header or not text.strip("-"):
                is_rule = any("---" in cell for cell in filled) or len(cells) < width
                if is_rule or not is_all_text or (width > 1 and filled == self._header):
                    notes.add_line("left out rows of dashes or column names", line)
                    continue
                notes.add_line("kept as samples rows of dashes or column names", line)
            if not _fits(cells, width):
                found = f"this row has {count(len(cells), 'field')}, but the header has {width}"
                hint = "complete it, quote text that holds the separator, or try --quote none"
                raise self._file.error(line, found, hint)
            if width == 1 and len(cells) > 1:
                notes.add_line("dropped a separator after the value (quotes keep it)", line)
            if "\n" in text and not self._is_quote_given and self._looks_like_rows(cells):
                notes.add_line("quotes join what may be rows (--quote none parts them)", line)
            yield line, cells[:width]

    def _records(self, quote: str | None) -> Iterator[Record]:
        """The file's records from the header on."""
        records = self._file.records(self._file.separator, quote)
        return dropwhile(lambda record: not "".join(record[1]).strip().strip("-"), records)

    def _quote_of_tsv(self, notes: Notes) -> str | None:
        """The quote character of a file with tabs, or None if its quotes are text.

        Many programs write TSV with no quoting, and so a text may start with a quote.
        """
        header_line, header = next(self._records(None), (0, []))
        width, first = len(_filled(header)), 0
        for line, cells in self._records(None):
            if any(cells) and not _fits(cells, width):
                return '"'  # Without quotes, the lines are no table.
            if not first and any(cell.startswith('"') for cell in cells):
                first = line
        if first <= header_line:
            return '"'  # No cell starts with a quote, or even a column's name does.
        try:
            rows = (cells for _, cells in self._records('"') if any(cells))
            # With one column, any lines look like rows.
            is_text = any(
                not _fits(row, width) or (width > 1 and self._looks_like_rows(row)) for row in rows
            )
        except DatasetError:
            is_text = True
        if is_text:
            notes.add_line("read quotes as text (--quote '\"' makes them enclose cells)", first)
            return None
        notes.add_line("dropped the quotes around cells (--quote none keeps them)", first)
        return '"'

    def _looks_like_rows(self, cells: list[str]) -> bool:
        """Whether the record's first and last lines are each a whole row, and not indented code."""
        first, *others = self._file.separator.join(cells).split("\n")
        if not others or others[-1].startswith("\t"):
            return False
        return all(end.count(self._file.separator) + 1 == len(cells) for end in (first, others[-1]))

    def _column_names(self, start: list[Record]) -> list[str]:
        names, line = self._header, start[0][0]
        widths = [len(_filled(cells)) for _, cells in start[1:] if "".join(cells).strip("- ")]
        wider = sum(width > len(names) for width in widths)
        if wider and (len(names) == 1 or wider * 2 > len(widths)):
            message = f"this row names {count(len(names), 'column')}, but others have more"
            hint = "if the header is further down, pass --skip-rows N; else name every column"
            raise self._file.error(line, message, hint)
        if len(names) > 1 and all(map(_NUMERIC_NAME.fullmatch, names)):
            raise self._file.error(line, "the first row holds numbers", "add a row of column names")
        names = [name or f"column_{number}" for number, name in enumerate(names, 1)]
        for name, times in Counter(map(str.lower, names)).items():
            if times > 1:
                raise self._file.error(line, f"two columns are called {shown(name)}", "rename one")
        return names


def _filled(cells: list[str]) -> list[str]:
    """The cells without the blanks around each, and without the empty cells at the end."""
    filled = list(map(str.strip, cells))
    while filled and not filled[-1]:
        filled.pop()
    return filled


def _fits(cells: list[str], width: int) -> bool:
    return len(cells) == width or len(_filled(cells)) <= width < len(cells)
