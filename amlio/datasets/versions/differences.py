"""What differs between two states, sample by sample. Segments that both share are not read."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amlio.datasets.format.column_ids import same_columns
from amlio.datasets.format.repository import Repository
from amlio.datasets.format.segments import Row
from amlio.datasets.reading.index import Index
from amlio.datasets.values.columns import ID, Column, Columns, arrow_type, is_in_chunks, schema
from amlio.datasets.versions.draft import State
from amlio.datasets.versions.edits import with_names
from amlio.datasets.versions.equality import are_same
from amlio.datasets.versions.history import common_ancestors

_COMPARED_AT_ONCE = 512
_HELD_PARTS = 4  # So few are read once and held, which saves requests.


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
    columns_renamed: dict[str, str] = field(default_factory=dict)
    """The new name by the old one. `changed` uses the new names."""

    def __bool__(self) -> bool:
        return any(vars(self).values())


class Changes(NamedTuple):
    added: pa.Table
    removed: pa.Table
    """With the old state's columns. All else has the new one's."""
    changed: dict[int, Row]
    """The new cells."""
    before: pa.Table
    after: pa.Table
    """The changed rows."""
    moved: dict[str, pa.Table]
    """By column, the ids and new cells of files that are the same, but stored in another place."""

    def touched(self) -> pa.Array:
        """The ids of the old rows that were removed, changed or moved."""
        tables = self.removed, self.after, *self.moved.values()
        return pc.unique(pa.concat_tables(table.select(["id"]) for table in tables)["id"])

    def renamed(self, names: Mapping[str, str], columns: Columns) -> "Changes":
        """The changes in the columns of `names`, as changes to `columns`."""
        changed = {
            key: {names[name]: cell for name, cell in cells.items() if name in names}
            for key, cells in self.changed.items()
        }
        return Changes(
            with_names(self.added, names, columns),
            self.removed,
            {key: cells for key, cells in changed.items() if cells},
            with_names(self.before, names, columns),
            with_names(self.after, names, columns),
            {
                new: self.moved[old].rename_columns(["id", new])
                for old, new in names.items()
                if old in self.moved
            },
        )


def diff(old: State, new: State) -> Diff:
    names = kept_columns(old, new)
    samples = changes(old.samples, new.samples, names)
    files = changes(old.other_files, new.other_files)
    tables = files.added, files.removed, files.after
    paths = {path for table in tables for path in table["path"].to_pylist()}
    return Diff(
        added=samples.added["id"].to_pylist(),
        removed=samples.removed["id"].to_pylist(),
        changed={key: list(cells) for key, cells in sorted(samples.changed.items())},
        columns_added=[name for name in new.samples.columns if name not in names.values()],
        columns_removed=[name for name in old.samples.columns if name not in names],
        other_files=sorted(paths),
        columns_renamed={before: after for before, after in names.items() if before != after},
    )


def kept_columns(old: State, new: State) -> dict[str, str]:
    """For each column of `old` that `new` has too, its name there."""
    names = same_columns(old.column_ids, new.column_ids, partial(_in_line, new.samples.repository))
    return _comparable(names, old.samples.columns, new.samples.columns)


def changes(
    old: Index, new: Index, names: Mapping[str, str] | None = None, among: pa.Array | None = None
) -> Changes:
    """Finds the rows that were added, removed, changed or moved to another chunk.

    `names` are the `kept_columns`, which by default are all, under the same names.

    With `among`, the rows that both have are compared only if they have one of those ids.
    """
    names = names or {name: name for name in old.columns}
    shared: set[Any] = set()
    if all(names.get(name) == name for name in old.columns if name in new.columns):
        shared = {part.segment for part in old.parts} & {part.segment for part in new.parts}
        shared.discard(None)
    before, after = _unshared(old, shared), _unshared(new, shared)
    old_ids, new_ids = before.table(ID)["id"], after.table(ID)["id"]
    was_at = pc.index_in(new_ids, old_ids)
    # A rename or a compaction leaves no segment shared, so they are compared one at a time.
    found = []
    for start, table in zip(after.starts, after.tables(new.columns), strict=False):
        places = was_at.slice(start, len(table))
        if among is not None:
            is_wanted = pc.or_(pc.is_null(places), pc.is_in(table["id"], among))
            table, places = table.filter(is_wanted), places.filter(is_wanted)
        earlier = before.select(places.drop_null().to_numpy()).table(old.only(names))
        earlier = with_names(earlier, names, new.columns)
        found.append(_compare(new, earlier, table, pc.is_valid(places)))
    is_gone = pc.invert(pc.is_in(old_ids, new_ids)).to_numpy()
    return _together(found, before.select(np.flatnonzero(is_gone)).table(old.columns), new.columns)


def _compare(new: Index, earlier: pa.Table, table: pa.Table, is_kept: Any) -> Changes:
    """Compares one part's rows with `earlier`, which holds what the kept ones were."""
    later = table.filter(is_kept)
    ids, changed, moved = later["id"].to_numpy(), dict[int, Row](), {}
    for name, column in new.columns.items():
        differing = dict(_differing(new.repository, column, earlier[name], later[name]))
        for place, cell in differing.items():
            changed.setdefault(int(ids[place]), {})[name] = cell
        if is_in_chunks(column):
            chunks = (pc.struct_field(each[name], "chunk") for each in (earlier, later))
            is_moved = np.array(pc.not_equal(*chunks).fill_null(False), bool)
            is_moved[list(differing)] = False
            moved[name] = later.select(["id", name]).filter(is_moved)
    is_changed = pc.is_in(later["id"], pa.array(changed, pa.int64()))
    added, nothing = table.filter(pc.invert(is_kept)), table.schema.empty_table()
    before, after = earlier.filter(is_changed), later.filter(is_changed)
    return Changes(added, nothing, changed, before, after, moved)


def _together(found: list[Changes], removed: pa.Table, columns: Columns) -> Changes:
    def joined(tables: Iterable[pa.Table]) -> pa.Table:
        return pa.concat_tables([schema(columns).empty_table(), *tables])

    moved_in = found[0].moved if found else ()
    return Changes(
        joined(each.added for each in found),
        removed,
        {key: cells for each in found for key, cells in each.changed.items()},
        joined(each.before for each in found),
        joined(each.after for each in found),
        {name: pa.concat_tables(each.moved[name] for each in found) for name in moved_in},
    )


def _in_line(repository: Repository, one: str, other: str) -> bool:
    """Whether one commit is an ancestor of the other. Expired commits still name their parents."""
    bases = common_ancestors(repository.node, [repository.node(one)], repository.node(other))
    return any(base.id in (one, other) for base in bases)


def _comparable(names: dict[str, str], old: Columns, new: Columns) -> dict[str, str]:
    """Leaves out pairs of different types, as when two branches each added the name."""
    return {
        before: after
        for before, after in names.items()
        if str(old[before]) == str(new[after]) and arrow_type(old[before]) == arrow_type(new[after])
    }


def _unshared(index: Index, shared: set[Any]) -> Index:
    parts = [part for part in index.parts if part.segment not in shared]
    unshared = Index(index.repository, index.columns, parts)
    if len(parts) > _HELD_PARTS:
        return unshared
    return Index.in_memory(index.repository, index.columns, unshared.table(index.columns))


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
