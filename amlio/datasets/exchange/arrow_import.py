"""Appends an Arrow table, a stream of them, or a DataFrame."""

import json
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa

from amlio.datasets.errors import DatasetError, reason
from amlio.datasets.exchange import arrow_frames
from amlio.datasets.exchange.arrow import column_for
from amlio.datasets.exchange.arrow_export import COLUMNS_KEY
from amlio.datasets.exchange.arrow_rows import Batch, Checker, Values, goes_row_by_row, put_tables
from amlio.datasets.exchange.arrow_values import is_file_struct, is_list, is_number, is_text
from amlio.datasets.exchange.coco_records import RECORD
from amlio.datasets.values.columns import (
    ID,
    SQL_VALUE,
    Column,
    Columns,
    columns_from_json,
    has_classes,
    no_such_column,
)
from amlio.datasets.values.token_dtypes import common_dtype, dtype_of
from amlio.datasets.versions.rows import Rows
from amlio.diagnostics import shown

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")  # As Arrow calls that of a DataFrame.
_OWN_ID = "amlio leaves out the table's `id`; keep your own ids in a column of another name"


def is_table(samples: object) -> bool:
    """Whether this is a DataFrame or an Arrow table or stream.

    A series can be a stream too, but its dicts are samples as they are.
    """
    is_series = len(getattr(samples, "shape", ())) == 1
    return _is_frame(samples) or (hasattr(samples, "__arrow_c_stream__") and not is_series)


def append_table(rows: Rows, source: Any) -> list[int]:
    """Adds all rows of a table, or none. Of a reader, the batches before a faulty one stay."""
    numberings = _numberings(rows, _exported_columns(source))
    if isinstance(source, pa.RecordBatchReader):
        ids = _append_stream(rows, source)
    else:
        batch = _frame_batch(rows, source) if _is_frame(source) else _table_batch(rows, source)
        with _undone_on_failure(rows):
            ids = _append_batch(rows, batch)
    for name, classes in numberings.items():
        used = rows.classes(name).in_order()
        if ids and used and set(used) <= set(classes):  # Otherwise the labels have been edited.
            rows.classes(name).merge(classes)
    return ids


def columns_for(schema: pa.Schema) -> Columns:
    """The columns that a dataset needs in order to take tables of this schema."""
    exported, columns = _exported_columns(schema.empty_table()), {}
    for field in schema:
        if _UNNAMED_INDEX.fullmatch(field.name) or (field.name == "id" and "id" in exported):
            continue
        if field.name == "id":
            raise _own_ids()
        column = exported.get(field.name, SQL_VALUE)
        columns[field.name] = _column_for(field.type) if column == SQL_VALUE else column
    return columns


def _column_for(arrow: pa.DataType) -> Column:
    if isinstance(arrow, pa.FixedShapeTensorType):
        return Column("array")
    if is_file_struct(arrow):
        return Column("file")
    column = Column("json") if isinstance(arrow, pa.JsonType) else column_for(arrow)
    if column.type == "json" and is_list(arrow) and is_number(arrow.value_type):
        return Column("tokens", dtype=common_dtype({dtype_of(arrow.value_type)}))
    return column


def _exported_columns(source: Any) -> Columns:
    """The columns of the dataset that a table or a frame was made from, if any."""
    noted = None
    if _is_frame(source):
        noted = source.attrs.get(arrow_frames.COLUMNS_ATTRIBUTE)
    elif isinstance(schema := getattr(source, "schema", None), pa.Schema):
        noted = (schema.metadata or {}).get(COLUMNS_KEY)
    return columns_from_json(json.loads(noted)) if noted else {}


def _numberings(rows: Rows, exported: Columns) -> dict[str, tuple[str, ...]]:
    """The source's classes, for the columns whose own numbers agree with them so far."""
    numberings = {}
    for name, column in exported.items():
        if name in rows.types and has_classes(rows.types[name]):
            own = rows.classes(name).in_order()
            if own == column.classes[: len(own)]:
                numberings[name] = column.classes
    return numberings


def _append_batch(rows: Rows, batch: Batch) -> list[int]:
    columns = {name: rows.types[name] for name in batch.values}
    if goes_row_by_row(columns):
        Checker(rows).check_each(batch)
        return [rows.append(values) for _, values in batch.rows(columns)]
    tables = list(Checker(rows).tables(batch))
    return [each for ids in put_tables(rows, tables) for each in ids]


def _append_stream(rows: Rows, reader: pa.RecordBatchReader) -> list[int]:
    """Appends a reader's batches as they come, since it may be larger than memory."""
    names = _table_batch(rows, reader.schema.empty_table()).values
    if goes_row_by_row({name: rows.types[name] for name in names}):
        return [each for batch in _batches(rows, reader) for each in _append_batch(rows, batch)]
    checker, failure = Checker(rows), None

    def checked() -> Iterator[pa.Table]:
        nonlocal failure
        try:
            for batch in _batches(rows, reader):
                yield from list(checker.tables(batch))
        except Exception as error:
            failure = error  # The rows that wait for their segment to fill are added first.

    added = [each for ids in put_tables(rows, checked()) for each in ids]
    if failure:
        raise failure
    return added


def _batches(rows: Rows, reader: pa.RecordBatchReader) -> Iterator[Batch]:
    first = 0
    for each in reader:
        table = pa.Table.from_batches([each], reader.schema)
        yield replace(_table_batch(rows, table), first=first)
        first += len(table)


def _is_frame(source: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(source, pandas.DataFrame)


def _table_batch(rows: Rows, source: Any) -> Batch:
    try:
        table = source if isinstance(source, pa.Table) else pa.table(source)
    except (pa.ArrowException, TypeError) as error:
        message = f"cannot read the {type(source).__name__} as a table: {reason(error)}"
        raise DatasetError(message, "give an Arrow table, or dicts of columns") from None
    exported = _exported_columns(table)
    values: dict[str, Values] = {}
    for name in _given_names(rows, table.column_names, exported):
        values[name] = table[name]
        if name in exported and exported[name].type == "json" and is_text(table[name].type):
            values[name] = table[name].cast(pa.string()).cast(pa.json_())  # From a Parquet export.
    if "id" in table.column_names and not is_number(table["id"].type):
        warnings.warn(_OWN_ID, stacklevel=1)
    return Batch(values, len(table), _place)


def _frame_batch(rows: Rows, frame: Any) -> Batch:
    """A frame's columns as a batch. An index counts as a column if it has a name."""
    series = [(str(name), values) for name, values in frame.items()]
    for level, name in enumerate(frame.index.names):
        if name is not None and name not in frame.columns:
            series.append((str(name), frame.index.get_level_values(level).to_series()))
    exported = _exported_columns(frame)
    # A frame that came from a dataset may have any `id`, such as one that a join has brought in.
    names = _given_names(rows, [name for name, _ in series], ID | exported if exported else {})
    by_name = dict(series)
    if "id" in by_name and ("id" not in exported or by_name["id"].dtype.kind not in "iuf"):
        warnings.warn(_OWN_ID, stacklevel=1)
    values = {name: arrow_frames.series_values(by_name[name], rows.types[name]) for name in names}
    return Batch(values, len(frame), _place)


def _given_names(rows: Rows, names: list[str], exported: Columns) -> list[str]:
    """Checks a table's column names, and returns those to append.

    `exported` are the columns of the dataset that the table came from. Its ids are left out, and so
    is its `coco` if there is no column for it, as when one of its samples is appended.
    """
    names = [name for name in names if not _UNNAMED_INDEX.fullmatch(name)]
    if RECORD in names and RECORD in exported and RECORD not in rows.types:
        warnings.warn(f"amlio leaves out `{RECORD}`, which this dataset lacks", stacklevel=1)
        names.remove(RECORD)
    for name, times in Counter(names).items():
        if times > 1:
            raise DatasetError(f"the table has two columns called {shown(name)}", "drop one")
        if name == "id" and "id" not in exported:
            raise _own_ids()
        if name not in rows.types:
            error = no_such_column(name, dict(rows.types))
            raise DatasetError(error.message, f"{error.hint} (see add_column)")
    return [name for name in names if name != "id"]


def _own_ids() -> DatasetError:
    message = "the table has a column 'id', but ids are given by the dataset"
    return DatasetError(message, "drop it, or keep your own in a column of another name")


def _place(row: int) -> str:
    return f"row {row} of the table"


@contextmanager
def _undone_on_failure(rows: Rows) -> Iterator[None]:
    """Takes back the rows that the block added, if it fails.

    Values are checked before any is added, but storage may fail, or the user may interrupt.
    """
    before, was_changed = rows.edits.snapshot(), rows.is_changed
    try:
        yield
    except BaseException:
        rows.edits.parts, rows.is_changed = before, was_changed
        raise
