"""Samples to and from Arrow tables and pandas."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from amlio.datasets.errors import DatasetError
from amlio.datasets.exchange import arrow_frames
from amlio.datasets.exchange.arrow_export import exported_tables, exported_type, metadata
from amlio.datasets.exchange.arrow_import import append_table, is_table
from amlio.datasets.exchange.arrow_rows import index_values
from amlio.datasets.reading.index import Index
from amlio.datasets.values.columns import COMPUTED, SQL_VALUE, Column, Columns

__all__ = ["append_table", "is_table", "to_arrow", "to_pandas"]


def to_arrow(index: Index, names: Sequence[str] | None) -> pa.Table:
    """As the Parquet export, but links stay addresses, and SQL's own values keep their types."""
    columns = _chosen(index, names)
    tables = list(exported_tables(index, columns))
    arrays = {}
    for name, column in columns.items():
        chunks = [chunk for table in tables for chunk in table[name].chunks]
        kind = _sql_type(index, name) if column == SQL_VALUE else exported_type(column)
        arrays[name] = index_values(pa.chunked_array(chunks, kind), column)
    return pa.table(arrays, metadata=metadata(columns))


def to_pandas(index: Index, names: Sequence[str] | None) -> Any:
    arrow_frames.require_pandas()
    return arrow_frames.to_frame(to_arrow(index, names), _chosen(index, names))


def _chosen(index: Index, names: Sequence[str] | None) -> Columns:
    if isinstance(names, str):
        names = [names]
    columns = index.columns if names is None else index.only(names)
    if not columns:
        raise DatasetError("no column is chosen", "name some, or leave `columns` out for all")
    return {name: Column("array") if each == COMPUTED else each for name, each in columns.items()}


def _sql_type(index: Index, name: str) -> pa.DataType:
    return index.parts[0].read({name: SQL_VALUE})[name].type if index.parts else pa.null()
