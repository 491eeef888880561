"""Samples as Arrow tables. A file is a struct of `bytes` and `path`, as on Hugging Face."""

import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from amlio.datasets.errors import NAMING, BadValue, sample_name
from amlio.datasets.exchange.materializing import exported_values
from amlio.datasets.format.chunks import member_name
from amlio.datasets.format.segments import MOST_ROWS, Row
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.samples import Sample, row_of, samples
from amlio.datasets.threads import in_batches
from amlio.datasets.values.columns import (
    SQL_VALUE,
    Column,
    Columns,
    arrow_type,
    columns_to_json,
    is_in_chunks,
)
from amlio.datasets.values.encoded import Encoded

COLUMNS_KEY = b"amlio.columns"
GROUP_BYTES = 64 * 2**20
_FILE = pa.struct({"bytes": pa.binary(), "path": pa.string()})
_LARGEST_FILE = 2**31 - 2


def exported_type(column: Column) -> pa.DataType:
    return _FILE if is_in_chunks(column) else arrow_type(column)


def metadata(columns: Columns) -> dict[bytes, str]:
    return {COLUMNS_KEY: json.dumps(columns_to_json(columns))}


def exported_tables(index: Index, exported: Columns) -> Iterator[pa.Table]:
    """Yields the samples as tables with the columns and types of `exported`."""
    converted = {
        name: column
        for name, column in exported.items()
        if is_in_chunks(column) or (index.columns[name] == SQL_VALUE and column != SQL_VALUE)
    }
    columns = index.only_named(exported) if converted else index.only(exported)
    for first, table in zip(index.starts, index.tables(columns), strict=False):
        if not converted:
            yield table
            continue
        # An id is enough to name a file, and the other columns may be long.
        needed = {name: columns[name] for name in columns if name in converted or name in NAMING}
        rows = _converted_rows(Index.in_memory(index.repository, needed, table), converted, first)
        start = 0
        for batch in in_batches(rows, _file_bytes, GROUP_BYTES, MOST_ROWS):
            arrays = {name: table[name].slice(start, len(batch)) for name in exported}
            for name, column in converted.items():
                arrays[name] = pa.array([row[name] for row in batch], exported_type(column))
            yield pa.table(arrays)
            start += len(batch)


def _converted_rows(index: Index, converted: Columns, first: int) -> Iterator[Row]:
    columns = index.only(converted)
    for number, sample in enumerate(samples(index), first):
        row = exported_values(sample, columns, converted)
        for name, value in row.items():
            if isinstance(value, Encoded):
                row[name] = _file(sample, number, name, value)
        yield row


def _file(sample: Sample, number: int, name: str, value: Encoded) -> dict[str, Any]:
    if len(value.data) > _LARGEST_FILE:
        too_large = BadValue("a table cannot hold a file of over 2 GB", "leave the column out")
        raise too_large.of(sample_name(row_of(sample)), name)
    file_name = member_name(row_of(sample).get("id", number), name, value.format)
    return {"bytes": bytes(value.data), "path": file_name}


def _file_bytes(row: Row) -> int:
    return sum(len(cell["bytes"]) for cell in row.values() if isinstance(cell, dict))
