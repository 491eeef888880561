"""Imports Parquet. A file is a struct of `bytes` and `path`, as on Hugging Face."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from amlio.datasets.errors import BadValue, DatasetError, reason
from amlio.datasets.exchange.arrow import column_for, plain_value
from amlio.datasets.exchange.parquet_export import COLUMNS_KEY
from amlio.datasets.exchange.sources import Source, default_text_column
from amlio.datasets.values.columns import (
    Column,
    Columns,
    columns_from_json,
)
from amlio.datasets.values.encoding import describe_file
from amlio.diagnostics import shown


def read(source: str, declared: Columns) -> Source:
    paths = sorted(Path(source).rglob("*.parquet")) if Path(source).is_dir() else [Path(source)]
    columns: Columns = {}

    def rows() -> Iterator[tuple[str, dict[str, Any]]]:
        for path in paths:
            with _opened(path) as file:
                as_json = _add_columns(file, columns, declared)
                batches = file.iter_batches(256)
                for number, row in enumerate((r for b in batches for r in _rows(b)), 1):
                    values = {name: _value(cell, name in as_json) for name, cell in row.items()}
                    yield f"{path}, row {number}", values

    if not paths:
        raise DatasetError(f"there are no .parquet files in {shown(source)}", "check the path")
    return Source(columns, rows())


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    with path.open("rb") as file:
        try:
            yield pq.ParquetFile(file)
        except (pa.ArrowException, OSError) as error:
            message = f"{shown(path)} is not readable Parquet: {reason(error)}"
            raise DatasetError(message, "check that the file is whole") from None


def _add_columns(file: pq.ParquetFile, columns: Columns, declared: Columns) -> set[str]:
    """Gives the names of those that hold JSON as text."""
    schema = file.schema_arrow
    known = columns_from_json(json.loads((schema.metadata or {}).get(COLUMNS_KEY, "[]")))
    for field in (field for field in schema if field.name not in columns):
        columns[field.name] = (known | declared).get(field.name) or _likely_column(file, field)
    texts = (field.name for field in schema if pa.types.is_string(field.type))
    return {name for name in texts if columns[name].type == "json" and name in known}


def _likely_column(file: pq.ParquetFile, field: pa.Field) -> Column:
    column = column_for(field.type)
    if column.type == "text":
        return default_text_column(field.name)
    if column.type != "file" and not (
        pa.types.is_struct(field.type) and _is_file(field.type.names)
    ):
        return column
    cells = (
        row[field.name]
        for batch in file.iter_batches(16, columns=[field.name])
        for row in _rows(batch)
    )
    first = next(filter(None, (_value(cell, False) for cell in cells)), None)
    for kind in ("image", "array", "video", "audio") if isinstance(first, bytes) else ():
        with suppress(BadValue):
            describe_file(kind, first)  # type: ignore[arg-type]
            return Column(kind)
    return Column("file")


def _rows(batch: pa.RecordBatch) -> list[dict[str, Any]]:
    """Python's own times have no nanoseconds."""
    for place, field in enumerate(batch.schema):
        if pa.types.is_timestamp(field.type) and field.type.unit == "ns":
            times = batch[place].cast(pa.timestamp("us", field.type.tz), safe=False)
            batch = batch.set_column(place, field.name, times)
    return list(batch.to_pylist())


def _value(cell: Any, is_json: bool) -> Any:
    if isinstance(cell, dict) and _is_file(list(cell)):
        return cell["path"] if cell["bytes"] is None else cell["bytes"]
    return json.loads(cell) if is_json and cell is not None else plain_value(cell)


def _is_file(names: list[str]) -> bool:
    return sorted(names) == ["bytes", "path"]
