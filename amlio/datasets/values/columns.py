"""The types of column, and the Arrow type of each in the index."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from amlio.datasets.errors import DatasetError
from amlio.diagnostics import did_you_mean, one_of, shown

IN_INDEX = {
    "int": pa.int64(),
    "float": pa.float64(),
    "bool": pa.bool_(),
    "text": pa.string(),
    "json": pa.string(),
    "label": pa.string(),
    "labels": pa.list_(pa.string()),
    "boxes": pa.list_(pa.list_(pa.float64())),
    "embedding": pa.list_(pa.float32()),
}
IN_CHUNKS = ("image", "images", "audio", "video", "mask", "array", "file")
TYPES = (*IN_CHUNKS, *IN_INDEX, "tokens")
_SINCE_VERSION = {"tokens": 2, "images": 2}
_TOKEN_DTYPES = (
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
    *("float32", "float64"),
)
POINTER = pa.struct(
    {
        "chunk": pa.string(),
        "offset": pa.int64(),
        "length": pa.int64(),
        "crc32": pa.int64(),
        "format": pa.string(),
        "dtype": pa.string(),
        "shape": pa.list_(pa.int64()),
    }
)
_LINK = "link:"


@dataclass(frozen=True)
class Column:
    """A column's type, for when its name alone, such as "image", says too little.

    `shape` and `dtype` are what every value must have; None in a shape stands for any size.
    Tokens are int32 unless `dtype` says otherwise.
    `classes` numbers the first labels. A `linked` column holds paths or URLs in place of bytes.
    """

    type: str
    shape: tuple[int | None, ...] | None = None
    dtype: str | None = None
    classes: tuple[str, ...] = ()
    linked: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "classes", tuple(self.classes))
        if self.shape is not None:
            object.__setattr__(self, "shape", tuple(self.shape))

    def __str__(self) -> str:
        return _LINK + self.type if self.linked else self.type


Columns = dict[str, Column]
Declared = Mapping[str, str | Column]
ID = {"id": Column("int")}
OTHER_FILES = ID | {"path": Column("text"), "file": Column("file")}
# Only a query's result has these: an array that is computed on access, and any other SQL value.
COMPUTED, SQL_VALUE = Column("computed"), Column("value")


def is_in_chunks(column: Column) -> bool:
    return column.type in IN_CHUNKS and not column.linked


def is_query_only(column: Column) -> bool:
    """Whether only a query gives such a column, so that only its rows know its Arrow type."""
    return column in (COMPUTED, SQL_VALUE)


def has_classes(column: Column) -> bool:
    return column.type in ("label", "labels")


def format_version(columns: Columns) -> int:
    """The first version of the format that has all these types."""
    return max((_SINCE_VERSION.get(column.type, 1) for column in columns.values()), default=1)


def arrow_type(column: Column) -> pa.DataType:
    if column.type == "tokens":
        return pa.list_(pa.from_numpy_dtype(column.dtype))
    return pa.string() if column.linked else IN_INDEX.get(column.type, POINTER)


def schema(columns: Columns) -> pa.Schema:
    return pa.schema({name: arrow_type(column) for name, column in columns.items()})


def declare(name: str, given: str | Column, beside: Columns) -> Column:
    """Checks a new column's name and type, and returns the column with its dtype filled in."""
    if not isinstance(name, str) or not name.strip() or name.startswith("__"):
        raise DatasetError(f"{shown(name)} cannot name a column", "use text not starting with __")
    if taken := [other for other in beside if other.lower() == name.lower()]:
        hint = "choose a name that differs by more than case"
        raise DatasetError(f"there is a column {shown(taken[0])} already", hint)
    column = parse_column(given)
    if column.type not in TYPES:
        hint = did_you_mean(column.type, TYPES) or f"use {one_of(TYPES)}"
        raise DatasetError(f"column {shown(name)}: no type is called {shown(column.type)}", hint)
    if column.linked and column.type not in IN_CHUNKS:
        message = f"column {shown(name)}: {column.type} cannot be linked"
        raise DatasetError(message, f"link {one_of(IN_CHUNKS)}")
    try:
        column = replace(column, dtype=column.dtype and np.dtype(column.dtype).name)
    except TypeError:
        message = f"column {shown(name)}: NumPy has no dtype {shown(column.dtype)}"
        raise DatasetError(message, "use a name such as float32") from None
    return _declare_tokens(name, column) if column.type == "tokens" else column


def _declare_tokens(name: str, column: Column) -> Column:
    dtype = column.dtype or "int32"
    if dtype not in _TOKEN_DTYPES:
        message = f"column {shown(name)}: tokens cannot be {dtype}"
        raise DatasetError(message, f"use {one_of(_TOKEN_DTYPES)}")
    if column.shape is not None and len(column.shape) != 1:
        message = f"column {shown(name)}: tokens have one dimension"
        raise DatasetError(message, "leave out the shape, or use an array column")
    return replace(column, dtype=dtype)


def parse_column(given: str | Column) -> Column:
    if isinstance(given, Column):
        return given
    return Column(str(given).removeprefix(_LINK), linked=str(given).startswith(_LINK))


def no_such_column(name: object, columns: Columns) -> DatasetError:
    hint = did_you_mean(name, columns) or f"the columns are {', '.join(columns)}"
    return DatasetError(f"there is no column {shown(name)}", hint)


def columns_to_json(columns: Columns) -> list[dict[str, Any]]:
    unset = vars(Column(""))
    return [
        {"name": name} | {key: value for key, value in vars(column).items() if value != unset[key]}
        for name, column in columns.items()
    ]


def columns_from_json(described: list[dict[str, Any]]) -> Columns:
    return {
        each["name"]: Column(**{key: value for key, value in each.items() if key != "name"})
        for each in described
    }
