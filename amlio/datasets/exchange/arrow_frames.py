"""DataFrames, wherever Arrow's own conversion would change a value. pandas is optional."""

import math
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from amlio.datasets.errors import DatasetError
from amlio.datasets.exchange.arrow_cells import cells_at_once
from amlio.datasets.exchange.arrow_export import COLUMNS_KEY
from amlio.datasets.exchange.arrow_rows import Values, file_value
from amlio.datasets.values.columns import IN_CHUNKS, Column, Columns, is_in_chunks
from amlio.datasets.values.decoding import decode_cell, decode_file

COLUMNS_ATTRIBUTE = COLUMNS_KEY.decode()
"""The key of the column types in a frame's `attrs`, which pandas passes on to derived frames."""


def require_pandas() -> None:
    if not find_spec("pandas"):
        raise DatasetError("to_pandas needs pandas", "run `pip install pandas`, or use to_arrow")


def to_frame(table: pa.Table, columns: Columns) -> Any:
    import pandas

    series = {name: _series(table[name], column) for name, column in columns.items()}
    frame = pandas.DataFrame(series)
    frame.attrs[COLUMNS_ATTRIBUTE] = table.schema.metadata[COLUMNS_KEY].decode()
    return frame


def series_values(series: Any, column: Column) -> Values:
    """The values of a series. What pandas counts as missing, NaN included, is None."""
    is_of_floats = isinstance(series.dtype, np.dtype) and series.dtype.kind == "f"
    if column.type == "int" and is_of_floats and series.hasnans:
        return _whole_numbers(series)
    if series.dtype != object:
        with suppress(pa.ArrowException, TypeError):
            # Given a series of pandas 2, `chunked_array` would take each value for a chunk.
            cells = pa.array(series, from_pandas=True)
            return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
    missing = series.isna().tolist()
    values = [None if lacks else value for lacks, value in zip(missing, series, strict=True)]
    if column.type in IN_CHUNKS:
        return [file_value(each, column) if _is_file(each) else each for each in values]
    if _are_alike(values):
        with suppress(pa.ArrowException, UnicodeError):
            array = pa.array(values)
            if isinstance(array, pa.Array) and cells_at_once(column, array) is not None:
                return pa.chunked_array([array])
    return values


def _whole_numbers(series: Any) -> list[Any]:
    """Restores the whole numbers that pandas made floats because of a missing value.

    Those that it may have rounded stay floats.
    """
    exact_below = 2 ** (np.finfo(series.dtype).nmant + 1)

    def restored(number: float) -> float | None:
        if math.isnan(number):
            return None
        return int(number) if number.is_integer() and abs(number) < exact_below else number

    return list(map(restored, series.tolist()))


def _series(cells: pa.ChunkedArray, column: Column) -> Any:
    import pandas

    values: list[Any]
    if column.type in ("tokens", "embedding"):
        rows = (row for chunk in cells.chunks for row in chunk.to_numpy(zero_copy_only=False))
        values = [None if row is None else row.copy() for row in rows]  # Arrow's are read-only.
    elif column.type == "array" and is_in_chunks(column):
        values = [cell and decode_file("array", cell["bytes"]) for cell in cells.to_pylist()]
    elif column.type in ("json", "boxes"):
        values = [decode_cell(column, cell) for cell in cells.to_pylist()]
    elif types.is_nested(cells.type):
        values = cells.to_pylist()
    else:
        return cells.to_pandas(types_mapper=_nullable if cells.null_count else None).copy()
    objects = np.fromiter(values, object, len(values))
    return pandas.Series(objects, dtype=object)


def _nullable(arrow: pa.DataType) -> Any:
    """The nullable dtype for an Arrow type, without which pandas would make ints floats."""
    import pandas

    if types.is_integer(arrow):
        sign = "U" if types.is_unsigned_integer(arrow) else ""
        return pandas.api.types.pandas_dtype(f"{sign}Int{arrow.bit_width}")
    return pandas.BooleanDtype() if types.is_boolean(arrow) else None


def _is_file(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"bytes", "path"}


def _are_alike(values: list[Any]) -> bool:
    """Whether all values are text, or all are arrays of one dtype.

    Arrow would convert others to a common type.
    """
    present = [value for value in values if value is not None]
    if all(type(value) is np.ndarray for value in present):
        return len({value.dtype for value in present}) == 1
    return all(type(value) is str for value in present)
