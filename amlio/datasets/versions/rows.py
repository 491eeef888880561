"""One table of a draft: its columns, and changes to its rows."""

import operator
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from amlio.datasets.errors import BadValue, DatasetError, sample_name
from amlio.datasets.format.column_ids import ColumnIds
from amlio.datasets.format.segments import Row, conform
from amlio.datasets.format.writer import Writer
from amlio.datasets.reading.samples import Sample, as_stored
from amlio.datasets.values.classes import Classes
from amlio.datasets.values.columns import (
    Column,
    Columns,
    declare,
    has_classes,
    no_such_column,
)
from amlio.datasets.values.encoded import Encoded
from amlio.datasets.values.encoding import encode
from amlio.datasets.versions.edits import Edits
from amlio.diagnostics import shown


class Rows:
    """Checks changes against the columns. One that fails leaves no trace in the rows."""

    def __init__(
        self,
        columns: Columns,
        edits: Edits,
        writer: Writer | None,
        column_ids: ColumnIds | None = None,
    ) -> None:
        self.edits, self._writer = edits, writer
        self.column_ids = column_ids or ColumnIds.implied("", columns)
        self.is_changed = False
        self._columns = dict(columns)
        self._classes = {n: Classes(c.classes) for n, c in columns.items() if has_classes(c)}

    @property
    def columns(self) -> Columns:
        columns = dict(self._columns)  # Readers on other threads come here, so nothing is kept.
        for name, classes in dict(self._classes).items():
            if name in columns:
                columns[name] = replace(columns[name], classes=classes.in_order())
        return columns

    @property
    def types(self) -> Mapping[str, Column]:
        """The columns, without the cost of bringing their classes up to date."""
        return self._columns

    def without_writer(self) -> "Rows":
        copied = Rows(self.columns, self.edits.without_writer(), None, self.column_ids)
        copied.is_changed = self.is_changed
        return copied

    def add_column(self, name: str, given: str | Column) -> None:
        column = declare(name, given, self._columns)
        if has_classes(column):
            self._classes[name] = Classes(encode(Column("labels"), column.classes))
        self.column_ids = self.column_ids.with_new(name)
        self._columns[name] = column
        self.is_changed = True

    def renamed(self, names: Mapping[str, str]) -> "Rows":
        """A copy with the columns in `names`, under their new names."""
        columns = {new: self._columns[old] for old, new in names.items()}
        edits = self.edits.renamed(names, self._columns, columns)
        copied = Rows(columns, edits, self._writer, self.column_ids.renamed(names))
        copied._classes = {names[old]: each for old, each in self._classes.items() if old in names}
        copied.is_changed = True
        return copied

    def classes(self, name: str) -> Classes:
        return self._classes[name]

    def append(self, values: Mapping[str, Any]) -> int:
        if not isinstance(values, Mapping):
            message = f"a sample is a dict of columns, not the {type(values).__name__} given"
            raise DatasetError(message, 'write {"label": "cat", ...}')
        if isinstance(values, Sample):
            linked = {name for name, column in self._columns.items() if column.linked}
            names = [name for name in values if name != "id"]
            if "coco" in names and "coco" not in self._columns:  # Early imports did not add it.
                warnings.warn("amlio leaves out `coco`, which this dataset lacks", stacklevel=1)
                names.remove("coco")
            values = {name: as_stored(values, name, keep_link=name in linked) for name in names}
        cells = self._encode(values, partial(_new_sample_name, values))
        assert self._writer
        (sample_id,) = self._writer.new_ids(1)
        self.put({"id": sample_id} | self.store(sample_id, cells))
        return sample_id

    def update(self, sample_id: int, values: Mapping[str, Any]) -> None:
        row = self.row(sample_id)
        cells = self._encode(values, partial(sample_name, row))
        self.change(row["id"], self.store(row["id"], cells))

    def row(self, sample_id: int) -> Row:
        try:
            row = self.edits.find(operator.index(sample_id), self._columns)
        except (TypeError, OverflowError):
            row = None
        if row is None:
            hint = 'an id is a whole number, as in ds[0]["id"], and not a position'
            raise DatasetError(f"there is no sample with the id {shown(sample_id)}", hint)
        return row

    def put(self, row: Row) -> None:
        """Adds a row whose values are stored already."""
        self.edits.append(row, self._columns)
        self._note(row)

    def put_table(self, table: pa.Table) -> range:
        """Adds rows, without ids, whose values are checked and stored already. Gives their ids."""
        assert self._writer
        ids = self._writer.new_ids(len(table))
        self.put_rows(table.append_column("id", pa.arange(ids.start, ids.stop)))
        return ids

    def put_rows(self, table: pa.Table) -> None:
        """Adds rows that have their ids, and whose values are stored already."""
        for name in table.column_names:
            if name not in self._columns:
                raise no_such_column(name, self._columns)
        table = conform(table, self._columns)
        self.edits.append_table(table, self._columns)
        self._note_table(table)

    def change(self, sample_id: int, cells: Row | None) -> None:
        self.edits.change(sample_id, cells, self._columns)
        self._note(cells or {})

    def fill(self, cells: pa.Table) -> None:
        """Sets one column in many rows. `cells` has their ids, and values that are stored."""
        self.edits.fill(cells, self._columns)
        self._note_table(cells)

    def store(self, sample_id: int, cells: Row) -> Row:
        """Puts the new files among the cells into chunks, and gives the cells for the index."""
        stored = dict(cells)
        for name, cell in cells.items():
            if isinstance(cell, Encoded):
                assert self._writer
                stored[name] = self._writer.add(sample_id, name, cell)
        return stored

    def clear(self) -> None:
        self.edits.clear()
        self.is_changed = True

    def _note(self, cells: Row) -> None:
        self.is_changed = True
        for name, cell in cells.items():
            if name in self._classes and cell is not None:
                self._classes[name].add([cell] if isinstance(cell, str) else cell)
            elif self._columns[name].type == "embedding" and cell is not None:
                # The first one sets the size, which all others have been checked against.
                self._columns[name] = replace(self._columns[name], shape=(len(cell),))

    def _note_table(self, table: pa.Table) -> None:
        self.is_changed = self.is_changed or len(table) > 0
        for name in table.column_names:
            cells = table[name]
            if name in self._classes:
                labels = cells if self._columns[name].type == "label" else pc.list_flatten(cells)
                self._classes[name].add(pc.unique(labels).drop_null().to_pylist())
            elif self._columns[name].type == "embedding" and cells.null_count < len(cells):
                self._note({name: cells.drop_null()[0]})

    def _encode(self, values: Mapping[str, Any], sample: Callable[[], str]) -> Row:
        cells = {}
        for name, value in values.items():
            if name == "id":
                hint = "leave `id` out, or keep your own in a column of another name"
                raise DatasetError(
                    f"{sample()}: ids are given by the dataset, and never change", hint
                )
            if name not in self._columns:
                error = no_such_column(name, self._columns)
                raise DatasetError(f"{sample()}: {error.message}", f"{error.hint} (see add_column)")
            try:
                cells[name] = encode(self._columns[name], value)
            except BadValue as error:
                raise error.of(sample(), name) from None
        return cells


def _new_sample_name(values: Mapping[str, Any]) -> str:
    path = values.get("path")
    return f"the new sample {shown(path)}" if isinstance(path, str) else "the new sample"
