"""What a commit still holds of the data that branches have deleted or replaced."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import pyarrow.compute as pc

from amlio.datasets.format.commits import Record, Segment
from amlio.datasets.format.repository import Repository
from amlio.datasets.reading.index import Index
from amlio.datasets.values.columns import OTHER_FILES
from amlio.datasets.versions.differences import changes, kept_columns
from amlio.datasets.versions.draft import Contents, State
from amlio.datasets.versions.history import common_ancestors
from amlio.datasets.versions.keeping import Keeping
from amlio.datasets.versions.usage import Usage


class Loss(NamedTuple):
    """Something that was deleted or replaced: a row, a column or, with both set, one value."""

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
        self._between = lru_cache(maxsize=8)(self._lost_between)

    def in_rows(self, record: Record) -> dict[str, set[Loss]]:
        """By branch, what the commit shows although that branch has done away with it.

        A deleted branch goes by the id of its last commit, and counts while that is kept.
        """
        heads, found = dict(self._keeping.branches), {}
        for head_id in self._keeping.deleted_heads(record.id):
            if head_id in self._keeping.reasons:
                heads[head_id] = head_id
        for branch, head_id in heads.items():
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

    def is_in_doubt(self, record: Record) -> bool:
        """Whether a deleted branch went on from its work, in commits that cannot be looked into."""
        heads = self._keeping.deleted_heads(record.id)
        return any(head_id not in self._keeping.reasons for head_id in heads)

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
            names = {name: name for name in index.columns}
            for segment in _segments(index):
                if segment.patch:
                    unpatched = _only(index, [segment._replace(patch=None)])
                    lost |= self._lost(unpatched, _only(index, [segment]), names)
        return lost

    def _lost_between(self, old_id: str, new_id: str) -> set[Loss]:
        """What the new commit has deleted or replaced, by the old commit's column names."""
        old = State.of(self._repository, self._repository.commit(old_id))
        new = State.of(self._repository, self._repository.commit(new_id))
        names = kept_columns(old, new)
        lost = {Loss(True, None, name) for name in old.samples.columns if name not in names}
        lost |= self._lost_in_rows(old.samples, new.samples, names)
        unrenamed = {name: name for name in OTHER_FILES}
        return lost | self._lost_in_rows(old.other_files, new.other_files, unrenamed)

    def _lost_in_rows(self, old: Index, new: Index, names: dict[str, str]) -> set[Loss]:
        """Compares a segment at a time, so that neither index has to fit in memory."""
        shared, lost = set(_segments(old)) & set(_segments(new)), set[Loss]()
        others = [each for each in _segments(new) if each not in shared]
        for segment in set(_segments(old)) - shared:
            near = [s for s in others if s.min_id <= segment.max_id and segment.min_id <= s.max_id]
            lost |= self._lost(_only(old, [segment]), _only(new, near), names)
        return lost

    def _lost(self, old: Index, new: Index, names: dict[str, str]) -> set[Loss]:
        key = tuple(_segments(old)), tuple(_segments(new)), tuple(names.items())
        if key not in self._compared:
            self._compared[key] = set(_losses(old, new, names))
        return self._compared[key]


def _losses(old: Index, new: Index, names: dict[str, str]) -> Iterator[Loss]:
    """Yields the deleted rows and replaced values. Filling in a None loses nothing."""
    found, is_sample = changes(old, new, names), old.columns is not OTHER_FILES
    for key in found.removed["id"].to_pylist():
        yield Loss(is_sample, key, None)
    for old_name, name in names.items():
        had_a_value = found.before["id"].filter(pc.is_valid(found.before[name]))
        for key in had_a_value.to_pylist():
            if name in found.changed[key]:
                yield Loss(is_sample, key, old_name)


def _is_in(loss: Loss, losses: set[Loss]) -> bool:
    """Whether the loss is among them, by itself or with its whole row or column."""
    return not losses.isdisjoint((loss, loss._replace(column=None), loss._replace(id=None)))


def _segments(index: Index) -> list[Segment]:
    return [part.segment for part in index.parts if part.segment]


def _only(index: Index, segments: list[Segment]) -> Index:
    return Index.stored(index.repository, index.columns, segments)
