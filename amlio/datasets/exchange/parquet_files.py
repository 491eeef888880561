"""Imports a Parquet file, or a folder of them as one table."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from amlio.datasets.errors import BadValue
from amlio.datasets.exchange.arrow_cells import cells_at_once
from amlio.datasets.exchange.arrow_rows import Batch, Values
from amlio.datasets.exchange.arrow_values import is_file_struct, json_values, unwrapped
from amlio.datasets.exchange.naming import free_name
from amlio.datasets.exchange.notes import Notes
from amlio.datasets.exchange.parquet_cells import CellReader
from amlio.datasets.exchange.parquet_fields import Field, File
from amlio.datasets.exchange.parquet_folders import find_files, path_columns
from amlio.datasets.exchange.parquet_types import choose_column, source_classes
from amlio.datasets.exchange.source_classes import declared_or
from amlio.datasets.exchange.sources import Source, default_text_column
from amlio.datasets.values.columns import IN_CHUNKS, Column, Columns, has_classes

_PANDAS_INDEX = "__index_level_0__"
_RENAMED = "a name was taken or not allowed, so its column is called"


def read(source: str, declared: Columns) -> Source:
    root, notes = Path(source), Notes()
    if root.is_dir():
        paths = find_files(root, notes)
        files, from_paths = [File(root / path) for path in paths], path_columns(paths, notes)
    else:
        files, from_paths = [File(root)], []
    table = _Table(root, files, declared, notes)
    for name, values in from_paths:
        table.add_path_column(name, dict(zip(files, values, strict=True)))
    table.add_range_indexes()
    has_files = any(column.type in IN_CHUNKS for column in table.columns.values())
    batches = table.batches() if table.columns and not has_files else None
    return Source(table.columns, table.rows(), batches=batches)


class _Table:
    """Knows where each file has the values for each column."""

    def __init__(self, source: Path, files: list[File], declared: Columns, notes: Notes) -> None:
        self._source, self._files, self._declared, self._notes = source, files, declared, notes
        self.columns: Columns = {}
        self._fields: dict[File, dict[str, Field]] = {file: {} for file in files}
        self._constants: dict[File, dict[str, Any]] = {file: {} for file in files}
        self._indexes: dict[File, dict[str, range]] = {file: {} for file in files}
        self._file_paths: dict[str, str] = {}
        """For a column of files, the column that their `path` goes to."""
        for name, fields in _fields_by_column(files, notes).items():
            self._add_fields(name, fields)
        for name in list(self.columns):
            self._add_file_paths(name)

    def add_path_column(self, wanted: str, values: dict[File, Any]) -> None:
        """Adds a column whose values come from the files' paths.

        If the files have a column of that name which agrees with their paths, the two become one.
        """
        name = wanted
        if name not in self.columns or not self._agrees(name, values):
            are_numbers = any(isinstance(value, int) for value in values.values())
            name = self._add(wanted, Column("int") if are_numbers else default_text_column(wanted))
        for file, value in values.items():
            self._constants[file][name] = value

    def add_range_indexes(self) -> None:
        names: dict[str, str] = {}
        for file in self._files:
            if index := file.range_index():
                wanted, numbers = index
                if wanted not in names:
                    is_shared = wanted in self.columns and wanted not in self._fields[file]
                    names[wanted] = wanted if is_shared else self._add(wanted, Column("int"))
                self._indexes[file][names[wanted]] = numbers

    def rows(self) -> Iterator[tuple[str, dict[str, Any]]]:
        return (row for batch in self.batches() for row in batch.rows(self.columns))

    def batches(self) -> Iterator[Batch]:
        """Yields the rows of all files, in batches that have every column."""
        for file in self._files:
            first = 0
            for length, stored in self._stored_values(file):
                values = {
                    name: stored[name]
                    if name in stored
                    else self._implied(file, name, first, length)
                    for name in self.columns
                }
                yield Batch(values, length, partial(_place, file), first)
                first += length
        self._notes.report()

    def _implied(self, file: File, name: str, first: int, length: int) -> Values:
        """The values of a column for which the file has no field."""
        if name in self._indexes[file]:
            return list(self._indexes[file][name][first : first + length])
        constant = self._constants[file].get(name)
        if constant is None:
            return pa.chunked_array([pa.nulls(length)])
        cells = cells_at_once(self.columns[name], pa.repeat(constant, length))
        return [constant] * length if cells is None else pa.chunked_array([cells])

    def _add(self, wanted: str, column: Column) -> str:
        name = free_name(wanted, self.columns)
        if name != wanted:
            self._notes.add(_RENAMED, name)
        self.columns[name] = self._declared.get(name, column)
        return name

    def _add_fields(self, name: str, fields: list[Field]) -> None:
        remark = partial(self._remark, name)
        if declared := self._declared.get(name):
            classes = source_classes(fields, remark) if has_classes(declared) else ()
            self.columns[name] = declared_or(declared, Column(declared.type, classes=classes))
        else:
            self.columns[name] = choose_column(name, fields, remark)
        for field in fields:
            self._fields[field.file][name] = field
            if field.is_pandas_period():
                remark("periods of pandas became their numbers since 1970")

    def _add_file_paths(self, name: str) -> None:
        paths = f"{name}_path"
        if paths in self._declared and paths not in self.columns:
            self._file_paths[name] = self._add(paths, Column("text"))

    def _agrees(self, name: str, values: dict[File, Any]) -> bool:
        for file, value in values.items():
            field = self._fields[file].get(name)
            if value is None or field is None:
                continue
            for array in field.arrays():
                stored = json_values(array, lambda _: None)
                if any(_as_in_a_path(each) != str(value) for each in stored):
                    return False
        return True

    def _stored_values(self, file: File) -> Iterator[tuple[int, dict[str, Values]]]:
        """The number of rows in each batch, and their values."""
        fields = self._fields[file]
        readers = {name: self._reader(name, field) for name, field in fields.items()}
        for batch in file.batches():
            cells: dict[str, Values] = {}
            for name, field in fields.items():
                array = batch[field.place]
                try:
                    cells[name] = readers[name].read(array)
                except BadValue as error:
                    raise error.of(str(file.path), name) from None
                if is_file_struct(field.type):
                    cells |= self._paths_of_files(name, field, unwrapped(array))
            yield len(batch), cells

    def _reader(self, name: str, field: Field) -> CellReader:
        remark = partial(self._remark, name)
        return CellReader(field, self.columns[name], self._source, remark)

    def _paths_of_files(self, name: str, field: Field, array: pa.Array) -> dict[str, list[Any]]:
        paths = pc.struct_field(array, "path").to_pylist()
        if name in self._file_paths:
            return {self._file_paths[name]: paths}
        if any(paths) and not field.exported and self.columns[name].type != "json":
            self._remark(name, "the files' paths are left out (--column NAME_path=text keeps them)")
        return {}

    def _remark(self, name: str, remark: str) -> None:
        self._notes.add(remark, name)


def _fields_by_column(files: list[File], notes: Notes) -> dict[str, list[Field]]:
    """Groups the files' fields by column. A name that no column can have is changed."""
    alike: dict[tuple[str, int], list[Field]] = defaultdict(list)
    for file in files:
        for field in file.fields():
            alike[field.name, field.repeat].append(field)
    names: dict[tuple[str, int], str] = {}
    for name, repeat in alike:
        if free_name(name, names.values()) == name:
            names[name, repeat] = name
    for name, repeat in alike:
        if (name, repeat) not in names:
            wanted = "index" if name == _PANDAS_INDEX else name
            names[name, repeat] = free_name(wanted, names.values())
            notes.add(_RENAMED, names[name, repeat])
    return {names[key]: fields for key, fields in alike.items()}


def _place(file: File, row: int) -> str:
    return f"{file.path}, row {row + 1}"


def _as_in_a_path(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
