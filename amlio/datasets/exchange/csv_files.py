"""Imports CSV. A first pass finds each column's type, and a second gives the values."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from amlio.datasets.errors import DatasetError
from amlio.datasets.exchange.csv_columns import CsvColumn
from amlio.datasets.exchange.csv_layout import CsvTable
from amlio.datasets.exchange.csv_records import CsvFile
from amlio.datasets.exchange.notes import Notes
from amlio.datasets.exchange.sources import Source
from amlio.datasets.values.columns import Columns
from amlio.diagnostics import shown


def read(
    source: str,
    declared: Columns,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    skip_rows: int = 0,
    quote: str | None = None,
) -> Source:
    if decimal not in (None, ".", ","):
        raise DatasetError(f"{shown(decimal)} is no decimal mark", "give . or ,")
    file, notes = CsvFile(Path(source), separator, quote or '"', encoding, skip_rows), Notes()
    table = CsvTable(file, bool(quote), notes)
    columns = [CsvColumn(file, name, declared.get(name), notes) for name in table.names]
    # Rows that may be decoration have no say in the types.
    for line, cells in table.rows(is_all_text=False, notes=Notes()):
        for column, cell in zip(columns, cells, strict=True):
            column.survey(line, cell.strip())
    numeric = [each for each in columns if each.has_only_numbers() and not each.is_of_labels]
    marks = {mark for column in numeric for mark in column.evident_marks()}
    usual = marks.pop() if len(marks) == 1 else None
    for place, column in enumerate(columns):
        rows = table.rows(is_all_text=False, notes=Notes())
        column.settle(decimal, usual, (cells[place].strip() for _, cells in rows))

    def samples() -> Iterator[tuple[str, dict[str, Any]]]:
        for line, cells in table.rows(all(column.holds_text for column in columns), notes):
            pairs = zip(columns, cells, strict=True)
            yield f"{source}:{line}", {column.name: column.value(cell) for column, cell in pairs}
        notes.report()

    return Source({each.name: each.column for each in columns}, samples(), json_is_text=True)
