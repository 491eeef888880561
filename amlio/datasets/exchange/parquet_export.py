"""Exports Parquet. A file is a struct of `bytes` and `path`, as on Hugging Face."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from amlio.datasets.exchange.materializing import exported_columns, exported_values
from amlio.datasets.format.chunks import member_name
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.samples import row_of, samples
from amlio.datasets.threads import in_batches
from amlio.datasets.values.columns import (
    IN_CHUNKS,
    arrow_type,
    columns_to_json,
)
from amlio.datasets.values.encoded import Encoded
from amlio.diagnostics.reporter import Advance
from amlio.system.writing import replacing

_FILE = pa.struct({"bytes": pa.binary(), "path": pa.string()})
COLUMNS_KEY = b"amlio.columns"
_GROUP_ROWS, _GROUP_BYTES = 16_384, 64 * 2**20


def write(index: Index, path: Path, advance: Advance) -> None:
    columns = exported_columns(index)
    fields = {n: _FILE if c.type in IN_CHUNKS else arrow_type(c) for n, c in columns.items()}
    schema = pa.schema(fields, {COLUMNS_KEY: json.dumps(columns_to_json(columns))})

    def rows() -> Iterator[dict[str, Any]]:
        for number, sample in enumerate(samples(index)):
            row = exported_values(sample, index.columns, columns)
            for name, value in row.items():
                if isinstance(value, Encoded):
                    file_name = member_name(row_of(sample).get("id", number), name, value.format)
                    row[name] = {"bytes": bytes(value.data), "path": file_name}
            yield row

    def weigh(row: dict[str, Any]) -> int:
        return sum(len(cell["bytes"]) for cell in row.values() if isinstance(cell, dict))

    with replacing(path, replace=False) as file, pq.ParquetWriter(file, schema) as writer:
        for batch in in_batches(rows(), weigh, _GROUP_BYTES, _GROUP_ROWS):
            writer.write_table(pa.Table.from_pylist(batch, schema))
            advance(len(batch))
