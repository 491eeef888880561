"""Adds rows that come by column. `extend`, the Parquet import and `materialize` all end here."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from amlio.datasets.errors import BadValue, reason
from amlio.datasets.exchange.arrow_cells import cells_at_once
from amlio.datasets.exchange.arrow_values import is_file_struct, unwrapped
from amlio.datasets.exchange.folders import plain_file
from amlio.datasets.format.cutting import in_segments
from amlio.datasets.format.segments import MOST_BYTES, MOST_ROWS, Row
from amlio.datasets.reading.parts import EditedPart
from amlio.datasets.values.columns import IN_CHUNKS, Column, Columns, arrow_type, is_in_chunks
from amlio.datasets.values.encoding import encode
from amlio.datasets.versions.rows import Rows

Values: TypeAlias = pa.ChunkedArray | list[Any]
"""One column's values, as Arrow holds them, or as `append` takes them."""

_ROWS_IN_PYTHON = 256
_TINY, _SMALL = 1 / 128, 1 / 4
"""Sizes of a table, as shares of a full segment."""


@dataclass(frozen=True)
class Batch:
    """Some rows, held by column."""

    values: dict[str, Values]
    length: int
    place: Callable[[int], str]
    """Names a row for an error, given its number."""
    first: int = 0
    """The number of the first row."""

    def slices(self, most: int) -> Iterator["Batch"]:
        for start in range(0, self.length, most):
            values = {name: each[start : start + most] for name, each in self.values.items()}
            yield Batch(values, min(most, self.length - start), self.place, self.first + start)

    def rows(self, columns: Columns) -> Iterator[tuple[str, Row]]:
        """Each row's place, and its values in these columns as `append` takes them."""
        for batch in self.slices(_ROWS_IN_PYTHON):
            values = {name: batch._in_python(name, column) for name, column in columns.items()}
            for at in range(batch.length):
                row = {name: each[at] for name, each in values.items()}
                yield self.place(batch.first + at), row

    def _in_python(self, name: str, column: Column) -> list[Any]:
        values = self.values[name]
        if isinstance(values, list):
            return values
        try:
            return [value for array in values.chunks for value in _python_values(array, column)]
        except (ValueError, OverflowError, RecursionError) as error:
            if self.length > 1:  # To find the row.
                return [single._in_python(name, column)[0] for single in self.slices(1)]
            unreadable = BadValue(f"the value cannot be read: {reason(error)}", "correct it")
            raise unreadable.of(self.place(self.first), name) from None


class Checker:
    """Checks batches as `append` checks samples, but changes nothing."""

    def __init__(self, rows: Rows) -> None:
        self._columns = dict(rows.types)

    def tables(self, batch: Batch) -> Iterator[pa.Table]:
        """The cells of the index, for a batch that has no files."""
        return map(self._table, batch.slices(MOST_ROWS))

    def check_each(self, batch: Batch) -> None:
        """Checks each row and keeps nothing, since the batch's files may not fit in memory."""
        for place, values in batch.rows(self._only(batch.values)):
            self._encoded(place, values)

    def _table(self, batch: Batch) -> pa.Table:
        cells = {name: self._at_once(name, values) for name, values in batch.values.items()}
        left = self._only(name for name in cells if cells[name] is None)
        if left:
            rows = [self._encoded(place, values) for place, values in batch.rows(left)]
            for name, column in left.items():
                cells[name] = pa.array([row[name] for row in rows], arrow_type(column))
        return pa.table(cells)

    def _at_once(self, name: str, values: Values) -> pa.ChunkedArray | None:
        if isinstance(values, list):
            return None
        arrays = []
        for array in values.chunks:
            cells = cells_at_once(self._columns[name], array)
            if cells is None:
                return None
            if self._columns[name].type == "embedding" and cells.null_count < len(cells):
                self._set_size(name, len(cells.drop_null()[0]))
            arrays.append(cells)
        return pa.chunked_array(arrays, arrow_type(self._columns[name]))

    def _encoded(self, place: str, values: Row) -> Row:
        cells = {}
        for name, value in values.items():
            try:
                cells[name] = encode(self._columns[name], value)
            except BadValue as error:
                raise error.of(place, name) from None
            if self._columns[name].type == "embedding" and value is not None:
                self._set_size(name, len(cells[name]))
        return cells

    def _set_size(self, name: str, size: int) -> None:
        """The first embedding sets the size of all."""
        if self._columns[name].shape != (size,):
            self._columns[name] = replace(self._columns[name], shape=(size,))

    def _only(self, names: Iterable[str]) -> Columns:
        return {name: self._columns[name] for name in names}


def goes_row_by_row(columns: Columns) -> bool:
    """Whether rows with these columns must be appended singly.

    Files are stored one at a time, and a table without a column has no length.
    """
    return not columns or any(map(is_in_chunks, columns.values()))


def put_tables(rows: Rows, tables: Iterable[pa.Table]) -> Iterator[Sequence[int]]:
    """Adds checked cells in segments of the usual size, and gives the new ids as it goes."""
    for table in in_segments(tables):
        if _is_worth_a_file(rows, table):
            yield rows.put_table(table)
            continue
        columns = {name: rows.types[name] for name in table.column_names}
        values = {name: index_values(table[name], column) for name, column in columns.items()}
        yield [rows.append(row) for _, row in Batch(values, len(table), str).rows(columns)]


def _is_worth_a_file(rows: Rows, table: pa.Table) -> bool:
    """Whether the table is large enough for an index file of its own.

    A commit joins small tables that follow each other, but not with rows appended singly.
    """
    last = rows.edits.parts[-1] if rows.edits.parts else None
    follows_single_rows = isinstance(last, EditedPart) and last.base is None
    share = max(len(table) / MOST_ROWS, table.nbytes / MOST_BYTES)
    return bool(share >= (_SMALL if follows_single_rows else _TINY))


def index_values(cells: pa.ChunkedArray, column: Column) -> Values:
    """Cells of an index as a batch takes them: JSON is marked, or it would be taken for text."""
    return cells.cast(pa.json_()) if column.type == "json" else cells


def _python_values(array: pa.Array, column: Column) -> list[Any]:
    if column.type in ("tokens", "embedding"):
        cells = cells_at_once(column, array)
        if cells is not None:  # Without a Python object for each number.
            return list(cells.to_numpy(zero_copy_only=False))
    array = unwrapped(array)
    if isinstance(array.type, pa.FixedShapeTensorType):
        return [np.array(cell.to_numpy()) if cell.is_valid else None for cell in array]
    values: list[Any] = array.to_pylist()
    if isinstance(array.type, pa.JsonType) and column.type != "text":
        return [None if text is None else json.loads(text) for text in values]
    if is_file_struct(array.type) and column.type in IN_CHUNKS:
        return [file_value(cell, column) for cell in values]
    return values


def file_value(cell: dict[str, Any] | None, column: Column) -> Any:
    """The value for a struct of `bytes` and `path`: its bytes, or its path if it has none."""
    if cell is None:
        return None
    if cell["bytes"] is None:
        return cell["path"]
    has_extension = column.type == "file" and isinstance(cell["path"], str)
    return plain_file(cell["bytes"], cell["path"]) if has_extension else cell["bytes"]
