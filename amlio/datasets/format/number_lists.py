"""How Parquet is to encode lists of numbers, which can be nearly all of an index."""

import io
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import types


def prepared(table: pa.Table) -> tuple[pa.Table, dict[str, Any]]:
    """The table to write, and the options for Parquet's writer.

    Parquet widens small integers to four bytes. With the bytes of each rank in a stream of their
    own, zstd drops the padding at almost no cost. That is both smaller and quicker to read than
    a dictionary or deltas.
    """
    lists = [name for name in table.column_names if _is_of_numbers(table[name])]
    if not lists:
        return table, {}
    # Items that cannot be null take a quarter less time to read.
    fields = [_with_items(f, nullable=False) if f.name in lists else f for f in table.schema]
    table = table.cast(pa.schema(fields))
    paths = _parquet_paths(table.schema)
    encodings = {f"{name}.list.element": "BYTE_STREAM_SPLIT" for name in lists}
    if "id" in table.column_names and types.is_int64(table["id"].type):
        encodings["id"] = "DELTA_BINARY_PACKED"  # Beside short lists, ids would weigh a tenth.
    encodings = {path: each for path, each in encodings.items() if paths.count(path) == 1}
    others = [path for path in paths if path not in encodings]
    return table, {"column_encoding": encodings, "use_dictionary": others}


def restored(table: pa.Table) -> pa.Table:
    """The table with the types that it had before it was `prepared`."""
    fields = [_with_items(f, nullable=True) if types.is_list(f.type) else f for f in table.schema]
    return table.cast(pa.schema(fields))


def _is_of_numbers(cells: pa.ChunkedArray) -> bool:
    if not types.is_list(cells.type):
        return False
    item = cells.type.value_type
    is_number = types.is_integer(item) or types.is_floating(item)
    return is_number and not pc.list_flatten(cells).null_count


def _with_items(field: pa.Field, *, nullable: bool) -> pa.Field:
    return field.with_type(pa.list_(pa.field("item", field.type.value_type, nullable)))


def _parquet_paths(schema: pa.Schema) -> list[str]:
    """Parquet's names for the columns, in which each field of a struct is one."""
    empty = io.BytesIO()
    pq.write_metadata(schema, empty, store_schema=False)
    return [column.path for column in pq.read_metadata(empty).schema]
