"""Exports Parquet."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from amlio.datasets.exchange.arrow_export import (
    GROUP_BYTES,
    exported_tables,
    exported_type,
    metadata,
)
from amlio.datasets.exchange.materializing import exported_columns
from amlio.datasets.format.segments import MOST_ROWS
from amlio.datasets.reading.index import Index
from amlio.datasets.threads import in_batches
from amlio.diagnostics.reporter import Advance
from amlio.system.writing import replacing


def write(index: Index, path: Path, advance: Advance) -> None:
    columns = exported_columns(index)
    fields = {name: exported_type(column) for name, column in columns.items()}
    schema = pa.schema(fields, metadata(columns))
    tables = (table.cast(schema) for table in exported_tables(index, columns) if len(table))
    with replacing(path, replace=False) as file, pq.ParquetWriter(file, schema) as writer:
        for group in in_batches(tables, lambda table: table.nbytes, GROUP_BYTES, MOST_ROWS):
            writer.write_table(pa.concat_tables(group), MOST_ROWS)
            advance(sum(map(len, group)))
