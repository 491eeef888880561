"""What the page shows: a commit, a query on it, or its differences from another."""

import threading
from collections import Counter
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import pyarrow.compute as pc

from amlio.datasets.format.commits import Record
from amlio.datasets.format.repository import Repository
from amlio.datasets.query.cancelling import Cancellation
from amlio.datasets.reading.index import Index
from amlio.datasets.values.columns import ID, has_classes
from amlio.datasets.versions.committing import count_classes
from amlio.datasets.versions.draft import State
from amlio.datasets.viewer.classes import Palette, with_class
from amlio.datasets.viewer.comparisons import Comparison
from amlio.datasets.viewer.figures import picture_columns
from amlio.datasets.viewer.masks import Objects
from amlio.datasets.viewer.pairing import OverlaySet, overlay_sets
from amlio.datasets.viewer.rows import ShownRow

_CLASSES_AT_FIRST = 200


class Choice(NamedTuple):
    """What a page asks to see. Commits are named by id, so equal choices give equal rows."""

    at: str
    query: str
    since: str
    heads: str
    """Changes when any branch or tag moves, since a query may name one: "dataset@main"."""


class Selection:
    def __init__(
        self, index: Index, at: Record, comparison: Comparison | None, *, is_whole: bool = False
    ) -> None:
        self.index, self.comparison = index, comparison
        self.palette = Palette([*at.columns.values(), *index.columns.values()])
        self._at, self._is_whole = at, is_whole
        self._narrowed = lru_cache(maxsize=4)(self._narrow)
        self._lock = threading.Lock()

    def narrowed(self, column: str, name: str) -> "Selection":
        """The rows of one class. The query is not run again, so its LIMIT keeps its meaning."""
        with self._lock:
            return self._narrowed(column, name)

    def row(self, position: int) -> ShownRow:
        if not 0 <= position < len(self.index):
            raise IndexError(position)
        return ShownRow(self.index, position)

    def old_row(self, row: ShownRow) -> ShownRow:
        """The sample as it was before. Raises KeyError unless it has changed."""
        key = self.sample_id(row)
        if self.comparison is None or key is None:
            raise KeyError("id")
        return self.comparison.before(key, self.index.columns)

    def sample_id(self, row: ShownRow) -> int | None:
        return row.cells["id"] if self._has_ids else None

    def position_of(self, sample_id: int) -> int | None:
        if not self._has_ids:
            return None
        position: int = pc.index(self.index.table(ID)["id"], sample_id).as_py()
        return position if position >= 0 else None

    @cached_property
    def summary(self) -> dict[str, Any]:
        columns, comparison = self.index.columns, self.comparison
        return {
            "samples": len(self.index),
            "columns": [{"name": name, "type": column.type} for name, column in columns.items()],
            "classes": [self.classes(name, "", 0, _CLASSES_AT_FIRST) for name in self._counts],
            "changes": comparison and comparison.counts,
            "columns_added": comparison.columns_added if comparison else [],
            "columns_removed": comparison.columns_removed if comparison else [],
            "columns_renamed": comparison.columns_renamed if comparison else [],
            "overlays": [each._asdict() for each in self._overlays],
            "pictures": picture_columns(self.index),
        }

    def classes(self, column: str, containing: str, start: int, count: int) -> dict[str, Any]:
        """A stretch of a column's classes, commonest first."""
        wanted = containing.casefold()
        found = [
            (name, total) for name, total in self._counts[column] if wanted in str(name).casefold()
        ]
        counts = found[start : start + count]
        colours = [self.palette.colour(name) for name, _ in counts]
        return {"column": column, "total": len(found), "counts": counts, "colours": colours}

    def objects(self, row: ShownRow, mask: str) -> Objects:
        """The labelled objects that go with a mask, with their boxes if there are any."""
        labels = next((each.labels for each in self._overlays if each.column == mask), None)
        names = row.cells.get(labels or "") or []
        colours = [self.palette.colour(name) for name in names]
        for each in self._overlays:
            boxes = row.cells.get(each.column) or []
            if each.type == "boxes" and each.labels == labels and len(boxes) == len(names):
                return Objects(colours, boxes)
        return Objects(colours)

    @property
    def _has_ids(self) -> bool:
        """Whether `id` holds ids. A query may leave them out, or reuse their name."""
        return str(self.index.columns.get("id")) == "int"

    @cached_property
    def _overlays(self) -> list[OverlaySet]:
        return overlay_sets(self.index.columns, self._at.columns, picture_columns(self.index))

    @cached_property
    def _counts(self) -> dict[str, list[tuple[str, int]]]:
        known = self._at.class_counts if self._is_whole else {}
        return {
            name: Counter(known.get(name) or count_classes(self.index, name)).most_common()
            for name, column in self.index.columns.items()
            if has_classes(column)
        }

    def _narrow(self, column: str, name: str) -> "Selection":
        return Selection(with_class(self.index, column, name), self._at, self.comparison)


def select(repository: Repository, choice: Choice, cancellation: Cancellation) -> Selection:
    def index_of(record: Record) -> Index:
        return Index.stored(repository, record.columns, record.samples)

    def at_revision(revision: str) -> Index:
        return index_of(repository.resolve(revision))

    at = repository.commit(choice.at)
    index, comparison = index_of(at), None
    if choice.since:
        since = repository.commit(choice.since)
        comparison = Comparison(State.of(repository, since), State.of(repository, at))
        index = comparison.index
    if choice.query:
        from amlio.datasets.query.engine import run_query  # DuckDB takes a while to load.

        index = run_query(index, choice.query, at_revision, {}, {}, 0, cancellation=cancellation)
    return Selection(index, at, comparison, is_whole=not choice.since and not choice.query)
