"""The ancestry of commits."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from amlio.datasets.errors import DatasetError, MissingFile, NewerFormat
from amlio.datasets.format.commits import Record, commit_file
from amlio.datasets.format.repository import BRANCHES, TAGS, Repository

_OURS, _THEIRS, _BELOW_A_BASE = 1, 2, 4


@dataclass(frozen=True)
class Commit:
    id: str
    message: str
    time: datetime
    parents: list[str]
    samples: int
    lineage: dict[str, Any] | None
    """What an import, a transform or `materialize` made it from."""

    @classmethod
    def of(cls, record: Record) -> "Commit":
        time, samples = datetime.fromisoformat(record.time), sum(s.rows for s in record.samples)
        return cls(record.id, record.message, time, record.parents, samples, record.lineage)


class Lost(NamedTuple):
    file: str
    error: DatasetError


def ancestors(repository: Repository, start: Record) -> Iterator[Record]:
    """From `start` on, each before its parents."""
    waiting, seen = [(-start.depth, start.id, start)], {start.id}
    while waiting:
        yield (record := heapq.heappop(waiting)[2])
        for parent in map(repository.commit, set(record.parents) - seen):
            heapq.heappush(waiting, (-parent.depth, parent.id, parent))
        seen.update(record.parents)


def every_commit(repository: Repository) -> Iterator[Record | Lost]:
    """Those of deleted branches too."""
    named = {*repository.names(BRANCHES).values(), *repository.names(TAGS).values()}
    waiting, seen, failures = named | set(repository.commit_ids()), set[str](), {}
    while waiting:
        seen.add(commit_id := waiting.pop())
        try:
            record = repository.commit(commit_id)
        except NewerFormat:
            raise
        except DatasetError as error:
            failures[commit_id] = error
            continue
        yield record
        named.update(record.parents)
        waiting |= set(record.parents) - seen
    for commit_id, failure in failures.items():
        # One that nothing names may have lost its race, and been taken back.
        if commit_id in named or not isinstance(failure, MissingFile):
            yield Lost(commit_file(commit_id), failure)


def merge_bases(repository: Repository, ours: list[Record], theirs: Record) -> list[Record]:
    """The latest common ancestors. There are several after branches have merged each other."""
    records = {record.id: record for record in (*ours, theirs)}
    marks = {record.id: _OURS for record in ours}
    marks[theirs.id] = marks.get(theirs.id, 0) | _THEIRS
    bases = []
    while any(not mark & _BELOW_A_BASE for mark in marks.values()):
        record = records.pop(max(marks, key=lambda each: (records[each].depth, each)))
        if (mark := marks.pop(record.id)) == _OURS | _THEIRS:
            bases.append(record)
            mark |= _BELOW_A_BASE
        for parent in record.parents:
            records[parent] = records.get(parent) or repository.commit(parent)
            marks[parent] = marks.get(parent, 0) | mark
    return bases
