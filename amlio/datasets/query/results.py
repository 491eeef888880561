"""Gives the columns of DuckDB's result their types."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from amlio.datasets.errors import DatasetError
from amlio.datasets.exchange.arrow_values import is_number
from amlio.datasets.query.scopes import Table, unique_names
from amlio.datasets.values.columns import COMPUTED, SQL_VALUE, Column, Columns, arrow_type
from amlio.diagnostics import shown

_FIELDS_OF_FILES = ({"chunk", "offset", "length", "crc32"}, {"recipe", "in0"})


def typed(table: pa.Table, outputs: Table) -> tuple[Columns, pa.Table]:
    """The result's columns and rows. Names become unique, and a stored column keeps its type."""
    names = unique_names(table.column_names)
    if len(outputs.fields) == len(names):
        expected = [each.known.column for each in outputs.fields]
    else:
        by_name = outputs.renamed([])
        fields = [by_name.get(name) for name in names]
        expected = [field.known.column if field else SQL_VALUE for field in fields]
    columns, arrays = Columns(), []
    for name, column, array in zip(names, expected, table.columns, strict=True):
        columns[name], array = _cast(column, array)
        if columns[name] == SQL_VALUE and _holds_file(array.type):
            message = f"the column {shown(name)} would hold the place of a file, and not the file"
            raise DatasetError(message, "select the file as a column of its own, by its name")
        arrays.append(array)
    return columns, pa.table(arrays, names=names)


def _cast(column: Column, array: pa.ChunkedArray) -> tuple[Column, pa.ChunkedArray]:
    if column == COMPUTED and pa.types.is_struct(array.type):
        return column, array
    if column.type == "tokens":
        return _as_tokens(column, array)
    if column not in (SQL_VALUE, COMPUTED) and _is_same_sort(array.type, arrow_type(column)):
        with suppress(pa.ArrowException):
            return column, array.cast(arrow_type(column))
    if pa.types.is_decimal(array.type):
        with suppress(pa.ArrowInvalid):
            array = array.cast(pa.float64() if array.type.scale else pa.int64())
    return SQL_VALUE, array


def _as_tokens(column: Column, array: pa.ChunkedArray) -> tuple[Column, pa.ChunkedArray]:
    """Casts the lists to tokens, unless a UNION has brought in numbers that would change."""
    if pa.types.is_list(array.type) and not pc.list_flatten(array).null_count:
        with suppress(pa.ArrowException):
            cells = array.cast(arrow_type(column))
            items = array.type.value_type
            if items == cells.type.value_type:
                return column, cells
            if is_number(items) and cells.cast(array.type).equals(array):
                return column, cells
    return SQL_VALUE, array


def _is_same_sort(one: pa.DataType, other: pa.DataType) -> bool:
    """Whether a cast between the types is safe. Arrow would make 5 true, and '007' a number."""
    return all(test(one) == test(other) for test in (pa.types.is_boolean, pa.types.is_string))


def _holds_file(kind: pa.DataType) -> bool:
    fields = [kind.field(number) for number in range(kind.num_fields)]
    names = {each.name for each in fields}
    is_file = any(wanted <= names for wanted in _FIELDS_OF_FILES)
    return is_file or any(_holds_file(each.type) for each in fields)
