"""A run of rows of the index, which may be stored, in memory, edited or a selection."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Protocol, TypeVar

import numpy as np
import pyarrow as pa

from amlio.datasets.errors import DatasetError, MissingFile
from amlio.datasets.format.commits import Segment
from amlio.datasets.format.repository import Repository
from amlio.datasets.format.segments import (
    Row,
    chunk_bytes,
    overlay,
    patch_of,
    read_segment,
    table_of,
    token_count,
)
from amlio.datasets.stores.cached import CachedStore
from amlio.datasets.values.columns import ID, Column, Columns
from amlio.datasets.values.encoded import Array

_Shared = TypeVar("_Shared")


class Detour(Protocol):
    """Gives the twin of a repository, or of anything with `through`, that reads by another way.

    What several parts share gets one twin, which they share again.
    """

    def __call__(self, shared: _Shared, /) -> _Shared: ...


class Part(ABC):
    segment: Segment | None = None
    """Set if the rows are exactly this segment's."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def read(self, columns: Columns) -> pa.Table: ...

    def take(self, positions: Array, columns: Columns) -> pa.Table:
        return self.read(columns).take(positions)

    def row(self, position: int, columns: Columns) -> Row:
        row: Row = self.read(columns).slice(position, 1).to_pylist()[0]
        return row

    def sizes(self, columns: Columns) -> tuple[int, int]:
        """Bytes of index, and bytes in chunks."""
        table = self.read(columns)
        return table.nbytes, chunk_bytes(table, columns)

    def token_count(self, name: str, column: Column) -> int:
        return token_count(self.read({name: column})[name])

    def through(self, detour: Detour) -> "Part":
        """The same rows, read by the detour. A part that is in memory has nothing to read."""
        return self


class StoredPart(Part):
    segment: Segment

    def __init__(self, repository: Repository, segment: Segment) -> None:
        self._repository, self.segment = repository, segment

    def __len__(self) -> int:
        return self.segment.rows

    def read(self, columns: Columns) -> pa.Table:
        store = self._repository.store
        try:
            return read_segment(store, self.segment, columns)
        except DatasetError as error:
            if not isinstance(store, CachedStore) or isinstance(error, MissingFile):
                raise
            # The cache may hold what the store gave before the file was restored.
            return read_segment(store.afresh(), self.segment, columns)

    def row(self, position: int, columns: Columns) -> Row:
        table = self._repository.cached_segment(self.segment, columns)
        return TablePart(table).row(position, columns)

    def sizes(self, columns: Columns) -> tuple[int, int]:
        return self.segment.index_bytes, self.segment.chunk_bytes

    def token_count(self, name: str, column: Column) -> int:
        return dict(self.segment.token_counts).get(name, 0)

    def through(self, detour: Detour) -> "StoredPart":
        return StoredPart(detour(self._repository), self.segment)

    def position(self, sample_id: int) -> int | None:
        if not self.segment.min_id <= sample_id <= self.segment.max_id:
            return None
        found = np.flatnonzero(self.ids() == sample_id)
        return int(found[0]) if len(found) else None

    def ids(self) -> Array:
        return np.asarray(self._repository.cached_segment(self.segment, ID)["id"])


class TablePart(Part):
    def __init__(self, table: pa.Table) -> None:
        self._table = table

    def __len__(self) -> int:
        return len(self._table)

    def read(self, columns: Columns) -> pa.Table:
        return self._table.select(list(columns))


class SelectedPart(Part):
    def __init__(self, whole: Part, positions: Array) -> None:
        self._whole, self._positions = whole, positions

    def __len__(self) -> int:
        return len(self._positions)

    def read(self, columns: Columns) -> pa.Table:
        return self._whole.take(self._positions, columns)

    def take(self, positions: Array, columns: Columns) -> pa.Table:
        return self._whole.take(self._positions[positions], columns)

    def row(self, position: int, columns: Columns) -> Row:
        return self._whole.row(int(self._positions[position]), columns)

    def sizes(self, columns: Columns) -> tuple[int, int]:
        index_bytes, in_chunks = self._whole.sizes(columns)
        rows, all_rows = len(self), len(self._whole)
        return index_bytes * rows // all_rows, in_chunks * rows // all_rows

    def through(self, detour: Detour) -> Part:
        return SelectedPart(self._whole.through(detour), self._positions)


class EditedPart(Part):
    """A stored part with changes that are not committed or, with no base, new rows."""

    def __init__(self, base: StoredPart | None, edits: dict[int, Row | None] | None = None) -> None:
        self.base = base
        self.edits = edits or {}
        """The whole row by id, or None for one that is deleted."""

    @cached_property
    def _ids(self) -> list[int]:
        ids = self.base.ids().tolist() if self.base else self.edits
        return [each for each in ids if self.edits.get(each, True) is not None]

    def __len__(self) -> int:
        return len(self._ids)

    def read(self, columns: Columns) -> pa.Table:
        if self.base is None:
            return table_of([row for row in self.edits.values() if row], columns)
        with_id = ID | columns
        table = overlay(self.base.read(with_id), patch_of(self.edits, with_id))
        return table.select(list(columns))

    def row(self, position: int, columns: Columns) -> Row:
        row = self.find(self._ids[position], columns)
        assert row is not None
        return row

    def through(self, detour: Detour) -> Part:
        return EditedPart(self.base.through(detour), self.edits) if self.base else self

    def find(self, sample_id: int, columns: Columns) -> Row | None:
        if sample_id in self.edits:
            row = self.edits[sample_id]
            return None if row is None else {name: row.get(name) for name in columns}
        if self.base is None or (position := self.base.position(sample_id)) is None:
            return None
        return self.base.row(position, columns)

    def append(self, row: Row) -> None:
        self._ids.append(row["id"])
        self.edits[row["id"]] = row

    def delete(self, sample_id: int) -> None:
        self._ids.remove(sample_id)
        self.edits[sample_id] = None
