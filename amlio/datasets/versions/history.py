"""The ancestry of commits."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from amlio.datasets.errors import DatasetError, MissingFile, NewerFormat
from amlio.datasets.format import expiry
from amlio.datasets.format.commits import Record, commit_file
from amlio.datasets.format.expiry import ExpiredCommit, Node, Tombstone
from amlio.datasets.format.repository import BRANCHES, TAGS, Repository

_OURS, _THEIRS, _BELOW_A_BASE = 1, 2, 4  # Bits that say from where a commit was reached.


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
    """Yields `start` and its unexpired ancestors, each before its parents."""
    return (node for node in walk(repository.node, start) if isinstance(node, Record))


def walk(read: Callable[[str], Node], start: Node) -> Iterator[Node]:
    waiting, seen = [(-start.depth, start.id, start)], {start.id}
    while waiting:
        _, _, node = heapq.heappop(waiting)
        yield node
        for parent in map(read, set(node.parents) - seen):
            heapq.heappush(waiting, (-parent.depth, parent.id, parent))
        seen.update(node.parents)


def every_commit(repository: Repository) -> Iterator[Node | Lost]:
    """Yields all commits, of deleted branches too, with the tombstones and what is lost."""
    just_expired = expiry.latest(repository.store).expired  # They may lack their tombstones yet.
    named = {*repository.names(BRANCHES).values(), *repository.names(TAGS).values()}
    waiting = named | set(repository.commit_ids())
    seen: set[str] = set()
    failures: dict[str, DatasetError] = {}
    while waiting:
        commit_id = waiting.pop()
        seen.add(commit_id)
        try:
            record = repository.node(commit_id)
        except NewerFormat:
            raise
        except DatasetError as error:
            failures[commit_id] = error
            continue
        yield Tombstone.of(record) if commit_id in just_expired else record
        named.update(record.parents)
        waiting |= set(record.parents) - seen
    for commit_id, failure in failures.items():
        # One that nothing names may have lost its race, and been taken back.
        if commit_id in named or not isinstance(failure, MissingFile):
            yield Lost(commit_file(commit_id), failure)


def whole_history(repository: Repository) -> dict[str, Node]:
    """Every commit and tombstone by its id. Raises if one is lost."""
    nodes = {}
    for node in every_commit(repository):
        if isinstance(node, Lost):
            raise node.error
        nodes[node.id] = node
    return nodes


def merge_bases(repository: Repository, ours: list[Record], theirs: Record) -> list[Record]:
    """The latest common ancestors. There are several after branches have merged each other.

    Raises if one has expired, since an older one would bring back what was deleted since.
    """
    bases = common_ancestors(repository.node, ours, theirs)
    if gone := [base for base in bases if isinstance(base, Tombstone)]:
        raise ExpiredCommit(
            f"cannot merge: the commit {gone[0].id[:8]}, where the two parted, has expired",
            "nothing was changed; see `diff`, and make the changes that you want again",
        )
    return [base for base in bases if isinstance(base, Record)]


def common_ancestors(read: Callable[[str], Node], ours: Sequence[Node], theirs: Node) -> list[Node]:
    """The latest common ancestors, whether or not they have expired."""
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
            records[parent] = records.get(parent) or read(parent)
            marks[parent] = marks.get(parent, 0) | mark
    return bases
