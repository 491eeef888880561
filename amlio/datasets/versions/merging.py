"""Three-way merges: first the columns, and then the samples, cell by cell."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amlio.datasets.errors import MergeConflict, some
from amlio.datasets.format.commits import Record, Segment
from amlio.datasets.format.repository import Repository
from amlio.datasets.format.segments import Row
from amlio.datasets.reading.index import Index
from amlio.datasets.values.columns import OTHER_FILES, Columns, has_classes
from amlio.datasets.values.encoded import Array
from amlio.datasets.versions.column_merging import MergedColumns, MergeInput
from amlio.datasets.versions.conflicts import Dispute, Policy
from amlio.datasets.versions.differences import Changes, changes, kept_columns
from amlio.datasets.versions.draft import Draft, State
from amlio.datasets.versions.equality import is_same
from amlio.datasets.versions.history import merge_bases
from amlio.datasets.versions.rows import Rows
from amlio.diagnostics import shown


def merge_into(draft: Draft, base: State, theirs: State, policy: Policy) -> list[str]:
    """Applies their changes since `base` to the draft. Returns notes on what was left out.

    After a failure, the draft must be thrown away.
    """
    repository, ours = draft.repository, draft.state()
    states: dict[MergeInput, State] = {"base": base, "ours": ours, "theirs": theirs}
    mine, other = _changes_of_both(base, ours, theirs)

    def edited(side: MergeInput, name: str) -> list[int]:
        changed = (mine if side == "ours" else other).changed
        return [key for key, cells in changed.items() if name in cells]

    merged = MergedColumns(states, edited, policy.winner or "ours")
    samples = _Merge(
        repository,
        merged.columns,
        mine.renamed(merged.names("ours"), merged.columns),
        other.renamed(merged.names("theirs"), merged.columns),
        set(merged.names("ours").values()) & set(merged.names("theirs").values()),
    )
    their_files = changes(base.other_files, theirs.other_files)
    our_files = changes(base.other_files, ours.other_files, among=their_files.touched())
    files = _Merge(repository, OTHER_FILES, our_files, their_files, set(OTHER_FILES))
    disputed = {dispute.id for dispute in (*samples.disputes, *files.disputes)}
    if (merged.conflicts and not policy.winner) or (disputed and not policy.settles_samples):
        raise MergeConflict(sorted(disputed | merged.conflicting_samples), merged.conflicts)
    samples.settle(policy)
    files.settle(policy)

    _take_columns(draft, merged, theirs)
    samples.apply(draft.samples)
    if policy.winner and policy.winner != "ours":
        _fill_restored(draft.samples, merged, policy.winner, states[policy.winner].samples)
    files.apply(draft.other_files)
    return _notes(merged, {"ours": mine.added, "theirs": other.added})


def keeps_class_numbers(old: State, new: State) -> bool:
    before, after = old.samples.columns, new.samples.columns
    return all(
        after[now].classes[: len(before[name].classes)] == before[name].classes
        for name, now in kept_columns(old, new).items()
    )


def common_state(repository: Repository, bases: list[Record]) -> State:
    """The state to merge from. Several bases are merged in memory to make it.

    Where they disagree it is as their own base was, so that the sides conflict unless they agree.
    """
    draft = Draft(repository, bases[0], None)
    for done, other in enumerate(bases[1:], 1):
        older = common_state(repository, merge_bases(repository, bases[:done], other))
        merge_into(draft, older, State.of(repository, other), Policy.undoing())
    return draft.state()


def _changes_of_both(base: State, ours: State, theirs: State) -> tuple[Changes, Changes]:
    """Our changes to the samples, as far as they can meet theirs, and all of theirs."""
    kept_by_them = kept_columns(base, theirs)
    other = changes(base.samples, theirs.samples, kept_by_them)
    # To find all of ours after a compaction would mean reading every file that it moved.
    # But a column that they dropped meets every sample.
    among = other.touched() if len(kept_by_them) == len(base.samples.columns) else None
    before, after = base.samples, ours.samples
    if among is not None and kept_by_them == {name: name for name in theirs.samples.columns}:
        # With the columns as they were, only their rows meet ours. So a writer that has lost many
        # races does not read again, at each try, all that the others have added.
        ids = np.sort(np.concatenate([among.to_numpy(), other.added["id"].to_numpy()]))
        before, after = _around(before, ids), _around(after, ids)
    return changes(before, after, kept_columns(base, ours), among), other


def _around(index: Index, sorted_ids: Array) -> Index:
    """The index without the stored parts that cannot have any of the ids."""

    def may_have_one(segment: Segment) -> bool:
        first = np.searchsorted(sorted_ids, segment.min_id)
        return bool(first < len(sorted_ids) and sorted_ids[first] <= segment.max_id)

    parts = (part for part in index.parts if not part.segment or may_have_one(part.segment))
    return Index(index.repository, index.columns, parts)


def _take_columns(draft: Draft, merged: MergedColumns, theirs: State) -> None:
    draft.rename_columns(merged.names("ours"))
    rows = draft.samples
    for name, column in merged.columns.items():
        if name not in rows.types:
            rows.add_column(name, column)
    rows.column_ids = merged.ids()
    for there, name in merged.names("theirs").items():
        column = theirs.samples.columns[there]
        if has_classes(column):
            rows.classes(name).merge(column.classes)


def _fill_restored(rows: Rows, merged: MergedColumns, winner: MergeInput, index: Index) -> None:
    """Gives a column that comes back all the winner's values, not only the changed ones."""
    for old, new in merged.names(winner).items():
        if new in merged.restored():
            rows.fill(index.table(index.only(["id", old])).rename_columns(["id", new]))


def _notes(merged: MergedColumns, added: Mapping[MergeInput, pa.Table]) -> list[str]:
    notes = [
        f"left out the new column {shown(name)}, since the preferred side has another of that name"
        for name in merged.displaced
    ]
    for side, table in added.items():
        gone = (name for name in table.column_names if name not in merged.names(side))
        if lost := [shown(name) for name in gone if table[name].null_count < len(table)]:
            notes.append(f"new samples lose their values in dropped columns: {some(lost)}")
    return notes


class _Merge:
    """Finds what their changes mean for our rows. Nothing is changed before `apply`."""

    def __init__(
        self,
        repository: Repository,
        columns: Columns,
        mine: Changes,
        other: Changes,
        on_both_sides: set[str],
    ) -> None:
        """The changes are in the merged `columns`, of which some are `on_both_sides`."""
        self._repository, self._columns = repository, dict(columns)
        self._mine, self._other = mine, other
        self._deleted_here = set(mine.removed["id"].to_pylist())
        self._edits: dict[int, Row | None] = {}
        """The cells that each sample gets, or None if it goes."""
        self._disputed: list[tuple[int, str | None]] = []
        for key in other.removed["id"].to_pylist():
            if key in mine.changed:
                self._disputed.append((key, None))
            elif key not in self._deleted_here:
                self._edits[key] = None
        for key, cells in other.changed.items():
            if key in self._deleted_here:
                self._disputed.append((key, None))
            else:
                self._compare(key, mine.changed.get(key, {}), cells)
        # Both sides have a new id only if each has restored a deleted sample.
        is_here_too = pc.is_in(other.added["id"], mine.added["id"])
        self._added = other.added.filter(pc.invert(is_here_too))
        restored = other.added.filter(is_here_too).to_pylist()
        own = _rows_by_id([mine.added], {row["id"] for row in restored})
        for row in restored:
            ours = {name: own[row["id"]][name] for name in on_both_sides}
            theirs = {name: cell for name, cell in row.items() if name in ours or cell is not None}
            self._compare(row["id"], ours, theirs)
        self.disputes = self._with_their_rows()

    def settle(self, policy: Policy) -> None:
        for dispute in self.disputes:
            cells = policy.settle(self._repository, self._columns, dispute)
            if cells is None:
                if dispute.id not in self._deleted_here:
                    self._edits[dispute.id] = None
            elif not _is_ours(cells, dispute):
                self._edits[dispute.id] = (self._edits.get(dispute.id) or {}) | cells

    def apply(self, rows: Rows) -> None:
        self._follow_moved_files(rows)
        for key, cells in self._edits.items():
            if cells is None:
                rows.change(key, None)
            elif key in self._deleted_here:
                rows.put(rows.store(key, cells))
            else:
                rows.change(key, rows.store(key, cells))
        rows.put_rows(self._added)

    def _compare(self, key: int, own: Row, cells: Row) -> None:
        taken = {name: cell for name, cell in cells.items() if name not in own}
        if taken:
            self._edits[key] = taken
        for name, cell in cells.items():
            if name in own and not is_same(self._repository, self._columns[name], own[name], cell):
                self._disputed.append((key, name))

    def _with_their_rows(self) -> list[Dispute]:
        mine, other, ids = self._mine, self._other, {key for key, _ in self._disputed}
        found: dict[MergeInput, dict[int, Row]] = {
            "base": _rows_by_id([mine.before, other.before], ids),
            "ours": _rows_by_id([mine.after, mine.added], ids),
            "theirs": _rows_by_id([other.after, other.added], ids),
        }
        return [
            Dispute(key, name, {source: rows[key] for source, rows in found.items() if key in rows})
            for key, name in sorted(self._disputed, key=lambda each: each[0])
        ]

    def _follow_moved_files(self, rows: Rows) -> None:
        """Files that only they have compacted are taken from the new chunks, to free the old."""
        for name, moved in self._other.moved.items():
            changed = [key for key, cells in self._mine.changed.items() if name in cells]
            moved = moved.filter(pc.invert(pc.is_in(moved["id"], pa.array(changed, pa.int64()))))
            if name in self._mine.moved:
                moved = moved.filter(pc.invert(pc.is_in(moved["id"], self._mine.moved[name]["id"])))
            rows.fill(moved)


def _is_ours(cells: Row, dispute: Dispute) -> bool:
    """Whether the chosen cells are ours already, so that there is nothing to write."""
    own = dispute.rows.get("ours")
    return own is not None and all(cell is own[name] for name, cell in cells.items())


def _rows_by_id(tables: list[pa.Table], ids: set[int]) -> dict[int, Row]:
    if not ids:
        return {}
    rows = {}
    for table in tables:
        for row in table.filter(pc.field("id").isin(ids)).to_pylist():
            rows[row["id"]] = row
    return rows
