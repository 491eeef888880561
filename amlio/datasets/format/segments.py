"""The Parquet files of the index."""

import io
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from amlio.datasets.format import number_lists
from amlio.datasets.format.commits import Segment, data_file
from amlio.datasets.format.documents import damaged
from amlio.datasets.stores import Store
from amlio.datasets.stores.ranged_file import RangedFile
from amlio.datasets.values.columns import ID, Columns, is_in_chunks, schema

MOST_ROWS, MOST_BYTES = 16_384, 16 * 2**20
DELETED = "__deleted"
_FETCHED_WHOLE = 2**20
_ROWS_AT_ONCE = 1024

Row = dict[str, Any]


def read_segment(store: Store, segment: Segment, columns: Columns) -> pa.Table:
    if not segment.patch:
        return conform(_read(store, segment.file, columns, segment.file_bytes), columns)
    with_id = ID | columns
    table = conform(_read(store, segment.file, with_id, segment.file_bytes), with_id)
    return overlay(table, read_patch(store, segment.patch, with_id)).select(list(columns))


def read_patch(store: Store, name: str, columns: Columns) -> pa.Table:
    patch = _read(store, name, [*columns, DELETED], 0)
    return conform(patch, columns).append_column(DELETED, patch[DELETED])


def check_index_file(store: Store, name: str) -> None:
    """Raises unless every page matches its checksum."""
    data = pa.py_buffer(store.read(data_file(name)))
    try:
        pq.ParquetFile(data, page_checksum_verification=True).read()
    except (pa.ArrowException, OSError, ValueError):
        raise damaged(store, name) from None


def patch_of(edits: Mapping[int, Row | None], columns: Columns) -> pa.Table:
    table = table_of([row or {"id": key} for key, row in edits.items()], columns)
    return table.append_column(DELETED, pa.array([not row for row in edits.values()], pa.bool_()))


def overlay(table: pa.Table, patch: pa.Table) -> pa.Table:
    """Applies a patch, each row of which replaces or deletes the row with its id."""
    in_patch = pc.index_in(table["id"], patch["id"]).cast(pa.int64())
    chosen = pc.coalesce(pc.add(in_patch, len(table)), pa.arange(0, len(table)))
    kept = pc.invert(pc.fill_null(patch[DELETED].take(in_patch), False))
    return pa.concat_tables([table, patch.drop_columns(DELETED)]).take(chosen.filter(kept))


def table_of(rows: Sequence[Row], columns: Columns) -> pa.Table:
    return pa.table({name: [row.get(name) for row in rows] for name in columns}, schema(columns))


def conform(table: pa.Table, columns: Columns) -> pa.Table:
    """The table with exactly these columns. Those that it lacks are null."""
    wanted, present = schema(columns), set(table.column_names)
    arrays = [
        table[field.name] if field.name in present else pa.nulls(len(table), field.type)
        for field in wanted
    ]
    return pa.table(arrays, schema=wanted)


def dump_table(table: pa.Table) -> bytes:
    sink = io.BytesIO()
    table, options = number_lists.prepared(table)
    pq.write_table(
        table, sink, compression="zstd", write_page_checksum=True, store_schema=False, **options
    )
    return sink.getvalue()


def measure(table: pa.Table, columns: Columns) -> dict[str, Any]:
    """The fields of a Segment that describe its rows."""
    ids = pc.min_max(table["id"]).as_py()
    labels = [table[name] for name, column in columns.items() if column.type == "label"]
    changes = pc.sum(pc.not_equal(labels[0][1:], labels[0][:-1])).as_py() if labels else None
    return {
        "rows": len(table),
        "min_id": ids["min"],
        "max_id": ids["max"],
        "index_bytes": table.nbytes,
        "chunk_bytes": chunk_bytes(table, columns),
        "label_runs": len(table) if changes is None else changes + 1,
        "token_counts": tuple(
            (name, token_count(table[name]))
            for name, column in columns.items()
            if column.type == "tokens"
        ),
    }


def token_count(cells: pa.ChunkedArray) -> int:
    return int(pc.sum(pc.list_value_length(cells)).as_py() or 0)


def chunk_bytes(table: pa.Table, columns: Columns) -> int:
    stored = (table[name] for name, column in columns.items() if is_in_chunks(column))
    return sum(pc.sum(pc.struct_field(cells, "length")).as_py() or 0 for cells in stored)


def _read(store: Store, name: str, wanted: Iterable[str], size: int) -> pa.Table:
    is_large = size > _FETCHED_WHOLE
    fetch = partial(store.read, data_file(name))
    # From a large file, Parquet fetches only the columns that it needs.
    source = RangedFile(fetch, size) if is_large else pa.py_buffer(fetch())
    try:
        file = pq.ParquetFile(source, page_checksum_verification=True)
        present = file.schema_arrow.names
        names = [each for each in wanted if each in present] or ["id"]
        # In one piece, lists of numbers would take a dozen times their size while they are read.
        batches = list(file.iter_batches(_ROWS_AT_ONCE, columns=names, use_threads=False))
        return pa.Table.from_batches(batches).combine_chunks() if batches else file.read(names)
    except (pa.ArrowException, OSError, ValueError):
        raise damaged(store, name) from None
