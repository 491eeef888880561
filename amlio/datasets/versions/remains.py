"""What a commit still holds of the data that branches have deleted or replaced."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import pyarrow.compute as pc

from amlio.datasets.format.commits import Record, Segment
from amlio.datasets.format.repository import Repository
from amlio.datasets.reading.index import Index
from amlio.datasets.versions.differences import changes
from amlio.datasets.versions.draft import Contents
from amlio.datasets.versions.history import common_ancestors
from amlio.datasets.versions.keeping import Keeping
from amlio.datasets.versions.usage import Usage


class Loss(NamedTuple):
    """A row, a column, or with both one value."""

    is_sample: bool
    """Otherwise it is among the other files."""
    id: int | None
    column: str | None


class Remains:
    def __init__(self, repository: Repository, keeping: Keeping) -> None:
        self._repository, self._keeping = repository, keeping
        self._usage = Usage(repository)
        self._usage.list_files()
        self._compared: dict[tuple[object, ...], set[Loss]] = {}
        self._between = cache(self._lost_between)

    def in_rows(self, record: Record) -> dict[str, set[Loss]]:
        """By branch, what the commit shows although that branch has done away with it."""
        found = {}
        for branch, head_id in self._keeping.branches.items():
            head, lost = self._keeping.node(head_id), set[Loss]()
            if not isinstance(head, Record):
                continue
            for base in common_ancestors(self._keeping.node, [head], record):
                if not isinstance(base, Record):  # Then what it added looks deleted too.
                    base = record
                own = self._between(base.id, record.id)
                lost |= {each for each in self._between(base.id, head.id) if not _is_in(each, own)}
            if lost:
                found[branch] = lost
        return found

    def in_files(self, record: Record) -> bool:
        """Whether its files hold values that it does not show."""
        contents = Contents.of(self._repository, record)
        uses = self._usage.of_contents(contents)
        if any(self._usage.has_dead_bytes(chunk, use) for chunk, use in uses.items()):
            return True
        return bool(self.under_patches(record))

    def under_patches(self, record: Record) -> set[Loss]:
        lost = set[Loss]()
        contents = Contents.of(self._repository, record)
        for index in contents:
            for segment in _segments(index):
                if segment.patch:
                    unpatched = _only(index, [segment._replace(patch=None)])
                    lost |= self._lost(unpatched, _only(index, [segment]), index is contents[0])
        return lost

    def _lost_between(self, old_id: str, new_id: str) -> set[Loss]:
        """A segment at a time, so that neither index has to fit in memory."""
        old, new = (
            Contents.of(self._repository, self._repository.commit(each))
            for each in (old_id, new_id)
        )
        dropped = old.samples.columns.keys() - new.samples.columns.keys()
        lost = {Loss(True, None, name) for name in dropped}
        for before, after in zip(old, new, strict=True):
            shared = set(_segments(before)) & set(_segments(after))
            others = [each for each in _segments(after) if each not in shared]
            for segment in set(_segments(before)) - shared:
                near = [
                    s for s in others if s.min_id <= segment.max_id and segment.min_id <= s.max_id
                ]
                lost |= self._lost(_only(before, [segment]), _only(after, near), before is old[0])
        return lost

    def _lost(self, old: Index, new: Index, is_sample: bool) -> set[Loss]:
        key = tuple((*_segments(index), *index.columns) for index in (old, new))
        if key not in self._compared:
            self._compared[key] = set(_losses(old, new, is_sample))
        return self._compared[key]


def _losses(old: Index, new: Index, is_sample: bool) -> Iterator[Loss]:
    found = changes(old, new)
    for key in found.removed["id"].to_pylist():
        yield Loss(is_sample, key, None)
    for name in {name for cells in found.changed.values() for name in cells}:
        had_a_value = found.before["id"].filter(pc.is_valid(found.before[name]))
        for key in had_a_value.to_pylist():
            if name in found.changed[key]:
                yield Loss(is_sample, key, name)


def _is_in(loss: Loss, losses: set[Loss]) -> bool:
    """By itself, or with its whole row or column."""
    return not losses.isdisjoint((loss, loss._replace(column=None), loss._replace(id=None)))


def _segments(index: Index) -> list[Segment]:
    return [part.segment for part in index.parts if part.segment]


def _only(index: Index, segments: list[Segment]) -> Index:
    return Index.stored(index.repository, index.columns, segments)
