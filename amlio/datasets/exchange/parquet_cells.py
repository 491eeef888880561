"""Reads a Parquet field as the values that its column takes."""

import json
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from amlio.datasets.errors import BadValue, reason
from amlio.datasets.exchange.arrow_cells import cells_at_once
from amlio.datasets.exchange.arrow_rows import Values, file_value
from amlio.datasets.exchange.arrow_values import (
    Remark,
    fits_a_float,
    is_bytes,
    is_file_struct,
    is_list,
    is_text,
    json_values,
    unwrapped,
)
from amlio.datasets.exchange.hugging_face import UNLABELLED, named, told_apart
from amlio.datasets.exchange.parquet_fields import Field
from amlio.datasets.values.columns import IN_CHUNKS, Column, has_classes


class CellReader:
    def __init__(self, field: Field, column: Column, source: Path, remark: Remark) -> None:
        self._field, self._column, self._source, self._remark = field, column, source, remark
        takes_names = has_classes(column) or column.type == "text"
        self._class_names = told_apart(field.class_names) if takes_names else ()
        if field.has_class_labels and not self._class_names:
            remark("classes keep their numbers, and their names are left out")
        is_of_doubles = is_list(field.type) and types.is_float64(field.type.value_type)
        if is_of_doubles and (column.type, column.dtype) == ("tokens", "float32"):
            remark("float64 tokens are rounded to float32")

    def read(self, array: pa.Array) -> Values:
        """The array's values. They stay in Arrow if the column takes them as they are."""
        cells = None if self._class_names else cells_at_once(self._column, array)
        if cells is not None:
            return pa.chunked_array([cells])
        try:
            return self._read(unwrapped(array))
        except OverflowError:
            hint = "keep its number with --column NAME=int"
            raise BadValue("a time is outside the years 1 to 9999", hint) from None
        except (ValueError, KeyError) as error:
            raise BadValue(f"a value cannot be read: {reason(error)}", "correct it") from None

    def _read(self, array: pa.Array) -> list[Any]:
        arrow, kind = array.type, self._column.type
        if is_file_struct(arrow) and kind != "json":
            return [cell and self._file(cell) for cell in array.to_pylist()]
        if is_bytes(arrow) and kind in IN_CHUNKS:
            return list(array.to_pylist())
        if is_bytes(arrow) and kind in ("text", "label"):
            return [None if cell is None else cell.decode() for cell in array.to_pylist()]
        if isinstance(arrow, pa.FixedShapeTensorType) and kind != "json":
            return [np.array(cell.to_numpy()) if cell.is_valid else None for cell in array]
        if types.is_decimal(arrow) and kind in ("text", "label"):
            return [None if cell is None else format(cell, "f") for cell in array.to_pylist()]
        if kind == "float" and (types.is_decimal(arrow) or types.is_integer(arrow)):
            return [None if cell is None else self._float(cell) for cell in array.to_pylist()]
        if types.is_temporal(arrow) and kind == "int":
            return [cell.value for cell in array]
        if is_text(arrow) and kind == "json" and self._field.exported:
            return [None if cell is None else json.loads(cell) for cell in array.to_pylist()]
        values = json_values(array, self._remark)
        if not self._class_names:
            return values
        if UNLABELLED in values:
            self._remark(f"the class {UNLABELLED}, which stands for no label, became None")
        return [named(value, self._class_names) for value in values]

    def _float(self, number: int | Decimal) -> float:
        is_exact = float(number) == number if isinstance(number, int) else fits_a_float(number)
        if not is_exact:
            self._remark("numbers were rounded to fit a float")
        return float(number)

    def _file(self, cell: dict[str, Any]) -> Any:
        """The bytes in a struct of `bytes` and `path`, or its path if it has none."""
        path = cell["path"]
        if cell["bytes"] is not None:
            return file_value(cell, self._column)
        if not isinstance(path, str) or "://" in path or self._column.type not in IN_CHUNKS:
            return path
        folders = (self._source.parent, self._source, self._field.file.path.parent)
        return next((folder / path for folder in folders if (folder / path).is_file()), path)
