"""What the page shows: a commit, a query on it, or its differences from another."""

from collections import Counter
from functools import cached_property
from typing import Any

import pyarrow as pa

from amlio.datasets.format.commits import Record
from amlio.datasets.format.repository import Repository
from amlio.datasets.format.segments import conform
from amlio.datasets.reading.describing import describe_value
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.samples import Sample, sample_at
from amlio.datasets.values.columns import COMPUTED, has_classes
from amlio.datasets.versions.committing import count_classes
from amlio.datasets.versions.differences import Changes, changes
from amlio.datasets.view import Origin, View

_MOST_CLASSES, _LONGEST_TEXT, _LONGEST_LIST = 200, 2000, 8


class Selection:
    def __init__(
        self, repository: Repository, at: Record, query: str, since: Record | None
    ) -> None:
        self.index = Index.stored(repository, at.columns, at.samples)
        self._known_counts = None if query or since else at.class_counts
        self._changes: Changes | None = None
        if since:
            old = Index.stored(repository, since.columns, since.samples)
            self._changes = found = changes(old, self.index)
            self._before = Index.in_memory(repository, at.columns, found.before)
            alike = [n for n, c in since.columns.items() if str(at.columns.get(n)) == str(c)]
            removed = conform(found.removed.select(alike), at.columns)
            table = pa.concat_tables([found.after, found.added, removed])
            self.index = Index.in_memory(repository, at.columns, table)
        if query:
            self.index = View(self.index, Origin(at)).query(query)._index

    @cached_property
    def summary(self) -> dict[str, Any]:
        columns, known = self.index.columns, self._known_counts
        counts = {
            name: Counter(known[name]) if known else count_classes(self.index, name)
            for name, column in columns.items()
            if has_classes(column)
        }
        return {
            "samples": len(self.index),
            "columns": [{"name": name, "type": column.type} for name, column in columns.items()],
            "classes": [
                {"column": name, "total": len(found), "counts": found.most_common(_MOST_CLASSES)}
                for name, found in counts.items()
            ],
            "changes": self._changes and {key: len(ids) for key, ids in self._statuses.items()},
        }

    def sample(self, position: int) -> Sample:
        return sample_at(self.index, position)

    def describe(self, position: int) -> dict[str, Any]:
        sample = self.sample(position)
        described = {"position": position, "values": _values(self.index, sample)}
        if self._changes and "id" in sample:
            key = sample["id"]
            described["status"] = next((s for s, ids in self._statuses.items() if key in ids), None)
            if (place := self._statuses["changed"].get(key)) is not None:
                was = _values(self._before, sample_at(self._before, place))
                described["before"] = {name: was[name] for name in self._changes.changed[key]}
        return described

    @cached_property
    def _statuses(self) -> dict[str, dict[int, int]]:
        assert self._changes
        found = self._changes
        tables = {"changed": found.after, "added": found.added, "removed": found.removed}
        return {
            status: {key: place for place, key in enumerate(table["id"].to_pylist())}
            for status, table in tables.items()
        }


def _values(index: Index, sample: Sample) -> dict[str, Any]:
    """Only what the index has, cut to what a page can show."""
    values = {}
    for name, column in index.columns.items():
        value = (
            {} if column == COMPUTED else describe_value(sample, name, column, with_arrays=False)
        )
        if isinstance(value, str):
            value = value[:_LONGEST_TEXT] + "…" * (len(value) > _LONGEST_TEXT)
        elif column.type == "embedding" and value:
            value = value[:_LONGEST_LIST] + ["…"] * (len(value) > _LONGEST_LIST)
        elif isinstance(value, int) and abs(value) > 2**53:  # JavaScript would round it.
            value = str(value)
        values[name] = value
    return values
