"""The rows of a dataset or a view, read only when they are needed."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate

import numpy as np
import pyarrow as pa

from amlio.datasets.errors import NAMING
from amlio.datasets.format.commits import Segment
from amlio.datasets.format.repository import Repository
from amlio.datasets.format.segments import MOST_ROWS, Row
from amlio.datasets.reading.parts import Detour, Part, SelectedPart, StoredPart, TablePart
from amlio.datasets.threads import in_order
from amlio.datasets.values.columns import Columns, is_query_only, no_such_column, schema
from amlio.datasets.values.encoded import Array
from amlio.system.cores import cores


class Index:
    def __init__(self, repository: Repository, columns: Columns, parts: Iterable[Part]) -> None:
        self.repository, self.columns, self.parts = repository, columns, list(parts)
        self.starts = list(accumulate(map(len, self.parts), initial=0))

    @classmethod
    def stored(cls, repository: Repository, columns: Columns, segments: list[Segment]) -> "Index":
        return cls(repository, columns, (StoredPart(repository, each) for each in segments))

    @classmethod
    def in_memory(cls, repository: Repository, columns: Columns, table: pa.Table) -> "Index":
        starts = range(0, len(table) or 1, MOST_ROWS)
        return cls(repository, columns, (TablePart(table.slice(at, MOST_ROWS)) for at in starts))

    def __len__(self) -> int:
        return self.starts[-1]

    def only(self, names: Iterable[str]) -> Columns:
        try:
            return {name: self.columns[name] for name in names}
        except KeyError as error:
            raise no_such_column(error.args[0], self.columns) from None

    def only_named(self, names: Iterable[str]) -> Columns:
        """These columns, and those by which an error names a sample."""
        return self.only([*names, *(name for name in NAMING if name in self.columns)])

    def row(self, position: int, columns: Columns | None = None) -> Row:
        part = bisect_right(self.starts, position) - 1
        return self.parts[part].row(position - self.starts[part], columns or self.columns)

    def tables(self, columns: Columns) -> Iterator[pa.Table]:
        return in_order(lambda part: part.read(columns), self.parts, min(cores(), 4))

    def table(self, columns: Columns) -> pa.Table:
        tables = list(in_order(lambda part: part.read(columns), self.parts))
        return pa.concat_tables(tables) if tables else schema(columns).empty_table()

    def select(self, positions: Array) -> "Index":
        if not len(positions):
            return Index(self.repository, self.columns, self._no_rows())
        homes = np.searchsorted(self.starts, positions, side="right") - 1
        cuts = np.flatnonzero(np.diff(homes)) + 1
        if len(cuts) >= len(self.parts):  # Jumping about would read each part many times.
            unique, places = np.unique(positions, return_inverse=True)
            table = self.select(unique).table(self.columns).take(places)
            return Index.in_memory(self.repository, self.columns, table)
        runs = zip(homes[np.r_[0, cuts]], np.split(positions, cuts), strict=True)
        parts = (SelectedPart(self.parts[home], run - self.starts[home]) for home, run in runs)
        return Index(self.repository, self.columns, parts)

    def through(self, detour: Detour) -> "Index":
        parts = (part.through(detour) for part in self.parts)
        return Index(detour(self.repository), self.columns, parts)

    def _no_rows(self) -> list[Part]:
        """The parts of an empty selection. One is kept if only it knows the columns' types."""
        is_of_a_query = any(map(is_query_only, self.columns.values()))
        if self.parts and (is_of_a_query or isinstance(self.parts[0], TablePart)):
            return [TablePart(self.parts[0].read(self.columns).slice(0, 0))]
        return []
