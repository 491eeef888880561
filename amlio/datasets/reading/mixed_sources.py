"""Lets rows of several datasets stand in one index.

As a source's rows are read, the name of each chunk gets the source's number before it, and each id
is moved into the source's own range. The mix's repository finds a chunk by that number.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amlio.datasets.errors import DatasetError
from amlio.datasets.format.chunks import Pointer
from amlio.datasets.format.commits import Record
from amlio.datasets.format.repository import Repository
from amlio.datasets.format.segments import Row
from amlio.datasets.reading.parts import Detour, Part
from amlio.datasets.stores import Bytes, Listed, Store
from amlio.datasets.values.columns import COMPUTED, ID, Column, Columns, is_in_chunks
from amlio.datasets.values.encoded import Array

IDS_OF_A_DATASET = 10**12


class MixedRepository(Repository):
    def __init__(self, sources: Sequence[Repository], source_column: str) -> None:
        super().__init__(_NoStore([source.store for source in sources]))
        self._sources = list(sources)
        self.source_column = source_column
        """The column that tells which source a sample is from."""

    def __reduce__(self) -> tuple[Any, ...]:
        return MixedRepository, (self._sources, self.source_column)

    def read_chunk(
        self, name: str, start: int, length: int, values: Sequence[Pointer] = ()
    ) -> Bytes:
        number, _, chunk = name.partition(":")
        return self._sources[int(number)].read_chunk(chunk, start, length, values)

    def resolve(self, revision: str) -> Record:
        raise DatasetError("a mix has no versions", "open each source at a version, and mix those")

    def through(self, detour: Detour) -> "MixedRepository":
        return MixedRepository([detour(source) for source in self._sources], self.source_column)


def datasets_in(repository: Repository) -> int:
    """How many ranges of ids its samples take."""
    if isinstance(repository, MixedRepository):
        return sum(map(datasets_in, repository._sources))
    return 1


class _NoStore(Store):
    """A mix has no files of its own, so there is no place to save a view in."""

    def __init__(self, sources: Sequence[Store]) -> None:
        self.label = " + ".join(source.label for source in sources)
        self.is_shared = all(source.is_shared for source in sources)

    def read(self, name: str, start: int = 0, length: int | None = None) -> Bytes:
        raise self._refusal()

    def write(self, name: str, data: Bytes) -> None:
        raise self._refusal()

    def create(self, name: str, data: Bytes) -> bool:
        raise self._refusal()

    def files(self, folder: str = "") -> Iterator[Listed]:
        raise self._refusal()

    def delete(self, name: str) -> None:
        raise self._refusal()

    def _refusal(self) -> DatasetError:
        hint = "call mix again with the same arguments, or `materialize` it as a dataset"
        return DatasetError("a mix cannot be saved, since it belongs to no one dataset", hint)


@dataclass(frozen=True)
class Source:
    """How one source's cells appear in the mix."""

    number: int
    first_id: int
    columns: Columns
    """As the source itself declares them."""
    source_column: str
    schema: pa.Schema
    """The mix's."""

    def own(self, columns: Columns) -> Columns:
        """Those of the mix's columns that the source has."""
        return {name: self.columns[name] for name in columns if name in self.columns}

    def table(self, own: pa.Table | None, rows: int, columns: Columns) -> pa.Table:
        schema = pa.schema([self.schema.field(name) for name in columns])
        arrays = []
        for field in schema:
            if field.name == self.source_column:
                arrays.append(pa.array(np.full(rows, self.number, np.int64)))
            elif own is None or field.name not in self.columns:
                arrays.append(pa.nulls(rows, field.type))
            elif self._is_moved(field.name):
                pieces = [self._moved(field.name, piece) for piece in own[field.name].chunks]
                arrays.append(pa.chunked_array(pieces, field.type))
            else:
                arrays.append(own[field.name].cast(field.type))  # Tokens may be widened.
        return pa.table(arrays, schema=schema)

    def row(self, own: Row, columns: Columns) -> Row:
        row = {name: own.get(name) for name in columns}
        for name in filter(self._is_moved, self.own(columns)):
            cells = pa.array([row[name]], self.schema.field(name).type)
            row[name] = self._moved(name, cells)[0].as_py()
        if self.source_column in row:
            row[self.source_column] = self.number
        return row

    def _is_moved(self, name: str) -> bool:
        column = self.columns[name]
        return is_in_chunks(column) or column == COMPUTED or column == ID.get(name)

    def _moved(self, name: str, cells: pa.Array) -> pa.Array:
        """The cells with the mix's ids and names of chunks.

        A computed array holds its inputs and its sample's id, so structs are followed down.
        """
        if name == "id" and pa.types.is_int64(cells.type):
            return pc.add_checked(cells, self.first_id)
        if name == "chunk" and pa.types.is_string(cells.type):
            return pc.binary_join_element_wise(str(self.number), cells, ":")
        if not pa.types.is_struct(cells.type):
            return cells
        fields = list(cells.type)
        if not {"crc32", "recipe"} & {field.name for field in fields}:
            return cells  # A value of the user's.
        inner = map(self._moved, (field.name for field in fields), cells.flatten())
        return pa.StructArray.from_arrays(list(inner), fields=fields, mask=cells.is_null())


class SourcePart(Part):
    """A part of a source, with the mix's columns, ids and names of chunks."""

    def __init__(self, source: Source, part: Part) -> None:
        self._source, self._part = source, part

    def __len__(self) -> int:
        return len(self._part)

    def read(self, columns: Columns) -> pa.Table:
        return self._converted(self._part.read, len(self), columns)

    def take(self, positions: Array, columns: Columns) -> pa.Table:
        return self._converted(lambda own: self._part.take(positions, own), len(positions), columns)

    def row(self, position: int, columns: Columns) -> Row:
        own = self._source.own(columns)
        return self._source.row(self._part.row(position, own) if own else {}, columns)

    def sizes(self, columns: Columns) -> tuple[int, int]:
        own = self._source.own(columns)
        return self._part.sizes(own) if own else (0, 0)

    def token_count(self, name: str, column: Column) -> int:
        own = self._source.columns.get(name)
        return self._part.token_count(name, own) if own else 0

    def through(self, detour: Detour) -> Part:
        return SourcePart(self._source, self._part.through(detour))

    def _converted(
        self, read: Callable[[Columns], pa.Table], rows: int, columns: Columns
    ) -> pa.Table:
        own = self._source.own(columns)
        return self._source.table(read(own) if own else None, rows, columns)
