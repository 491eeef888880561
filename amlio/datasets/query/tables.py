"""Shows an index to DuckDB as a table."""

import re
import uuid
from collections.abc import Collection
from functools import cache, partial
from itertools import groupby
from math import ceil
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

from amlio.datasets.format.commits import data_file
from amlio.datasets.query.known import KINDS, Form, Known
from amlio.datasets.query.scopes import Field, Table
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.parts import Part
from amlio.datasets.values.columns import SQL_VALUE, is_in_chunks

_FIXED_FORMS = {
    "embedding": Form(1, "float"),
    "boxes": Form(2, "float"),
    "audio": Form(2, "float"),
    "video": Form(4, "int"),
    "computed": Form(None, "float"),
}
_ARRAYS = (*_FIXED_FORMS, "image", "images", "mask", "array", "tokens")
_KIND_OF_DTYPE = {"b": "bool", "i": "int", "u": "int"}
_BATCH_ROWS = 2048
# Before version 2, DuckDB cannot read whole numbers in the encoding BYTE_STREAM_SPLIT.
_READS_TOKENS = not duckdb.__version__.startswith("1.")


def describe(index: Index) -> Table:
    fields = []
    for name, column in index.columns.items():
        form = cache(partial(_form, index, name)) if column.type in _ARRAYS else None
        fields.append(Field(name, Known(column, form, may_be_nan=_holds_floats(index, name))))
    return Table(fields)


def register(
    connection: Any, name: str, index: Index, used: Collection[str] | None, *, as_stored: bool
) -> list[str]:
    """Makes the index a view in DuckDB, and returns the files that DuckDB is to read itself.

    That is quickest where it is possible. Other parts are read for it, and only in the columns that
    are `used`; None stands for all. Without `as_stored`, all parts are read into one table, so that
    DuckDB's plan, and with it the order of rows, does not depend on how the index is stored.
    """
    columns = {n: c for n, c in index.columns.items() if used is None or n.lower() in used}
    columns = columns or index.only(list(index.columns)[:1])
    listed = ", ".join(_quoted(each) for each in columns)
    selects, files = [], []
    scans = _scans(index) if as_stored else [(False, list(index.parts))]
    for is_file, parts in scans:
        if is_file:
            paths = [str(_path(index, part)) for part in parts]
            files += paths
            texts = ", ".join(exp.Literal.string(path).sql("duckdb") for path in paths)
            # Parquet's statistics leave NaN out, so DuckDB would conclude that there is none.
            source = f"read_parquet([{texts}], hive_partitioning = false, can_have_nan = true)"
        else:
            table = Index(index.repository, index.columns, parts).table(columns)
            source = f"__rows_{uuid.uuid4().hex}"
            connection.register(source, table if as_stored else table.combine_chunks())
        selects.append(f"SELECT {listed} FROM {source}")
    connection.execute(f"CREATE TEMP VIEW {_quoted(name)} AS {' UNION ALL '.join(selects)}")
    return files


def batches(index: Index) -> int:
    """The most batches of rows that one scan of the stored index gives."""
    return max(sum(ceil(len(part) / _BATCH_ROWS) for part in parts) for _, parts in _scans(index))


def _scans(index: Index) -> list[tuple[bool, list[Part]]]:
    """Neighbouring parts, and whether DuckDB reads their files. Each scan has its own draws."""
    by_reader = groupby(index.parts, lambda part: bool(_path(index, part)))
    return [(is_file, list(parts)) for is_file, parts in by_reader] or [(False, [])]


def _path(index: Index, part: Part) -> str | None:
    """The path of the part's file, or None unless DuckDB can read that file as it is."""
    folder, segment = index.repository.store.folder, part.segment
    if not folder or not segment or segment.patch or segment.columns != len(index.columns):
        return None
    if not _READS_TOKENS and any(each.type == "tokens" for each in index.columns.values()):
        return None
    if re.search(r"[*?[]", str(folder)):  # DuckDB would take the path for a pattern.
        return None
    return f"{folder}/{data_file(segment.file)}"


def _holds_floats(index: Index, name: str) -> bool:
    column = index.columns[name]
    if column == SQL_VALUE and index.parts:
        return bool(pa.types.is_floating(index.parts[0].read({name: column})[name].type))
    return column.type == "float"


def _form(index: Index, name: str) -> Form:
    column = index.columns[name]
    if column.type == "tokens":
        return Form(1, "float" if np.dtype(column.dtype).kind == "f" else "int")
    if column.type in _FIXED_FORMS or not is_in_chunks(column):
        return _FIXED_FORMS.get(column.type, Form(None, "float"))
    cells = index.table({name: column})[name]
    shapes = pc.struct_field(cells, "shape")
    ndim = pc.max(pc.list_value_length(shapes)).as_py()
    if column.type == "images" and shapes.null_count > cells.null_count:
        ndim = None  # The images of some sequence differ.
    dtypes = pc.unique(pc.struct_field(cells, "dtype")).drop_null().to_pylist()
    kinds = [_KIND_OF_DTYPE.get(np.dtype(each).kind, "float") for each in dtypes]
    return Form(ndim, max(kinds, key=KINDS.index, default="float"))


def _quoted(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql("duckdb")
