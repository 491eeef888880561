"""Packs a view's samples densely into a new dataset."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa

from amlio.datasets.exchange.arrow import column_for, plain_value
from amlio.datasets.exchange.arrow_rows import Batch, Checker, index_values, put_tables
from amlio.datasets.exchange.source_ids import names_in_a_copy
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.samples import Sample, as_stored, samples
from amlio.datasets.threads import FETCHERS, in_order
from amlio.datasets.values.columns import COMPUTED, IN_CHUNKS, SQL_VALUE, Column, Columns
from amlio.datasets.values.encoding import encode
from amlio.datasets.versions.draft import Draft
from amlio.datasets.versions.rows import Rows
from amlio.diagnostics.reporter import Reporter


def storable_columns(index: Index) -> Columns:
    """A query's own kinds of column, as a dataset holds them."""

    def storable(name: str, column: Column) -> Column:
        if column == SQL_VALUE:
            arrow: pa.DataType = index.parts[0].read({name: column})[name].type
            return column_for(arrow)
        return Column("array") if column == COMPUTED else column

    return {name: storable(name, column) for name, column in index.columns.items()}


def stored_values(sample: Sample, columns: Columns, *, keep_links: bool = False) -> dict[str, Any]:
    """A sample's values as they would be stored. `columns` are the view's."""
    return {
        name: plain_value(sample[name])
        if column == SQL_VALUE
        else as_stored(sample, name, keep_link=keep_links)
        for name, column in columns.items()
    }


def exported_columns(index: Index) -> Columns:
    """The columns as an export has them, where a linked column holds the files themselves."""
    return {name: replace(column, linked=False) for name, column in storable_columns(index).items()}


def exported_values(sample: Sample, columns: Columns, exported: Columns) -> dict[str, Any]:
    """A sample's values for an export: files as `Encoded`, all else as the index has it."""
    values = stored_values(sample, columns)
    return {name: encode(exported[name], value) for name, value in values.items()}


def materialize(index: Index, draft: Draft, reporter: Reporter) -> None:
    names, columns = names_in_a_copy(index.columns), exported_columns(index)
    for name, new_name in names.items():
        draft.samples.add_column(new_name, columns[name])
    wanted = index.only(names)
    with reporter.transfer("materializing", len(index), in_bytes=False) as advance:
        if all(map(_is_in_the_index, wanted.values())):
            for ids in put_tables(draft.samples, _copied_cells(index, names, draft.samples)):
                advance(len(ids))
        else:
            for values in _copied_values(index, names):
                draft.samples.append(values)
                advance(1)


def _is_in_the_index(column: Column) -> bool:
    return column.type not in (*IN_CHUNKS, COMPUTED.type, SQL_VALUE.type)


def _copied_cells(index: Index, names: dict[str, str], rows: Rows) -> Iterator[pa.Table]:
    """Yields the view's tables, checked: a UNION can put any values under a column's type."""
    checker, columns = Checker(rows), index.only(names)
    for first, table in zip(index.starts, index.tables(columns), strict=False):
        values = {names[name]: index_values(table[name], columns[name]) for name in names}
        batch = Batch(values, len(table), lambda row: f"row {row} of the view", first)
        yield from checker.tables(batch)


def _copied_values(index: Index, names: dict[str, str]) -> Iterator[dict[str, Any]]:
    wanted = index.only(names)
    is_fetched_singly = any(column.linked or column == COMPUTED for column in wanted.values())

    def read(sample: Sample) -> dict[str, Any]:
        return {names[name]: value for name, value in stored_values(sample, wanted).items()}

    source = samples(index)
    return in_order(read, source, FETCHERS) if is_fetched_singly else map(read, source)
