"""What differs between two states, sample by sample. Segments that both share are not read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from amlio.datasets.format.repository import Repository
from amlio.datasets.format.segments import Row, conform
from amlio.datasets.reading.index import Index
from amlio.datasets.values.columns import Column
from amlio.datasets.versions.draft import Contents
from amlio.datasets.versions.equality import are_same

_COMPARED_AT_ONCE = 512


@dataclass(frozen=True)
class Diff:
    """Ids of samples; `changed` gives the columns that differ in each."""

    added: list[int]
    removed: list[int]
    changed: dict[int, list[str]]
    columns_added: list[str]
    columns_removed: list[str]
    other_files: list[str]
    """Paths of the packed files that are no samples, and were added, removed or changed."""

    def __bool__(self) -> bool:
        return any(vars(self).values())


class Changes(NamedTuple):
    added: pa.Table
    removed: pa.Table
    changed: dict[int, Row]
    """The new cells."""
    before: pa.Table
    after: pa.Table
    """The changed rows, with the new state's columns."""


def diff(old: Contents, new: Contents) -> Diff:
    samples, files = changes(old.samples, new.samples), changes(old.other_files, new.other_files)
    tables = files.added, files.removed, files.after
    paths = {path for table in tables for path in table["path"].to_pylist()}
    before, after = old.samples.columns, new.samples.columns
    return Diff(
        samples.added["id"].to_pylist(),
        samples.removed["id"].to_pylist(),
        {key: list(cells) for key, cells in sorted(samples.changed.items())},
        [name for name in after if not _is_in(name, after, before)],
        [name for name in before if not _is_in(name, before, after)],
        sorted(paths),
    )


def changes(old: Index, new: Index) -> Changes:
    shared = {part.segment for part in old.parts} & {part.segment for part in new.parts} - {None}
    before, after = (_unshared(index, shared) for index in (old, new))
    was_at = pc.index_in(after["id"], before["id"])
    is_kept = pc.is_valid(was_at)
    comparable = [name for name in new.columns if _is_in(name, new.columns, old.columns)]
    earlier = conform(before.select(comparable), new.columns).take(was_at.filter(is_kept))
    later = after.filter(is_kept)
    ids, changed = later["id"].to_numpy(), dict[int, Row]()
    for name, column in new.columns.items():
        for place, cell in _differing(new.repository, column, earlier[name], later[name]):
            changed.setdefault(int(ids[place]), {})[name] = cell
    removed = before.filter(pc.invert(pc.is_in(before["id"], after["id"])))
    is_changed = pc.is_in(later["id"], pa.array(changed, pa.int64()))
    added = after.filter(pc.invert(is_kept))
    return Changes(added, removed, changed, earlier.filter(is_changed), later.filter(is_changed))


def _is_in(name: str, columns: dict[str, Column], others: dict[str, Column]) -> bool:
    return name in others and str(others[name]) == str(columns[name])


def _unshared(index: Index, shared: set[Any]) -> pa.Table:
    parts = [part for part in index.parts if part.segment not in shared]
    return Index(index.repository, index.columns, parts).table(index.columns)


def _differing(
    repository: Repository, column: Column, old: Any, new: Any
) -> Iterator[tuple[int, Any]]:
    for start in range(0, len(new), _COMPARED_AT_ONCE):
        before, after = (cells.slice(start, _COMPARED_AT_ONCE) for cells in (old, new))
        if before.equals(after):
            continue
        cells = after.to_pylist()
        pairs = list(zip(before.to_pylist(), cells, strict=True))
        for place, is_same in enumerate(are_same(repository, column, pairs)):
            if not is_same:
                yield start + place, cells[place]
