"""Shows an index to DuckDB as a table."""

import re
from collections.abc import Collection
from functools import cache, partial
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow.compute as pc
from sqlglot import exp

from amlio.datasets.format.commits import data_file
from amlio.datasets.query.arrays import KINDS, Form, Known
from amlio.datasets.query.translation import Table
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.parts import Part
from amlio.datasets.values.columns import is_in_chunks

_FIXED_FORMS = {
    "embedding": Form(1, "float"),
    "boxes": Form(2, "float"),
    "audio": Form(2, "float"),
    "video": Form(4, "int"),
    "computed": Form(None, "float"),
}
_ARRAYS = (*_FIXED_FORMS, "image", "mask", "array")


def describe(index: Index) -> Table:
    return {
        name.lower(): Known(
            column, cache(partial(_form, index, name)) if column.type in _ARRAYS else None
        )
        for name, column in index.columns.items()
    }


def register(connection: Any, name: str, index: Index, used: Collection[str] | None) -> list[str]:
    """Gives the files that DuckDB is to read itself, which is quickest where it can.

    Others are read for it, and only in the columns that are `used`; None stands for all.
    """
    columns = {n: c for n, c in index.columns.items() if used is None or n.lower() in used}
    columns = columns or index.only(list(index.columns)[:1])
    listed = ", ".join(_quoted(each) for each in columns)
    selects, files = [], []
    runs = [(p, list(r)) for p, r in groupby(index.parts, lambda p: bool(_path(index, p)))]
    for is_plain, parts in runs or [(False, [])]:
        if is_plain:
            files += (paths := [str(_path(index, part)) for part in parts])
            texts = ", ".join(exp.Literal.string(path).sql("duckdb") for path in paths)
            source = f"read_parquet([{texts}], hive_partitioning = false)"
        else:
            table = Index(index.repository, index.columns, parts).table(columns)
            connection.register(source := f"__rows_{id(table)}", table)
        selects.append(f"SELECT {listed} FROM {source}")
    connection.execute(f"CREATE TEMP VIEW {_quoted(name)} AS {' UNION ALL '.join(selects)}")
    return files


def _path(index: Index, part: Part) -> str | None:
    folder, segment = index.repository.store.folder, part.segment
    if not folder or not segment or segment.patch or segment.columns != len(index.columns):
        return None
    return None if re.search(r"[*?[]", str(folder)) else f"{folder}/{data_file(segment.file)}"


def _form(index: Index, name: str) -> Form:
    column = index.columns[name]
    if column.type in _FIXED_FORMS or not is_in_chunks(column):
        return _FIXED_FORMS.get(column.type, Form(None, "float"))
    cells = index.table({name: column})[name]
    ndim = pc.max(pc.list_value_length(pc.struct_field(cells, "shape"))).as_py()
    dtypes = pc.unique(pc.struct_field(cells, "dtype")).drop_null().to_pylist()
    kinds = ({"b": 0, "i": 1, "u": 1}.get(np.dtype(each).kind, 2) for each in dtypes)
    return Form(ndim, KINDS[max(kinds, default=2)])


def _quoted(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql("duckdb")
