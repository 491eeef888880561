"""Three-way merges, cell by cell."""

from collections.abc import Iterable
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from amlio.datasets.errors import DatasetError, MergeConflict
from amlio.datasets.format.commits import Record
from amlio.datasets.format.repository import Repository
from amlio.datasets.format.segments import MOST_ROWS, Row
from amlio.datasets.reading.index import Index
from amlio.datasets.values.columns import Columns, has_classes
from amlio.datasets.versions.differences import Changes, changes
from amlio.datasets.versions.draft import Contents, Draft, Rows
from amlio.datasets.versions.equality import is_same
from amlio.datasets.versions.history import merge_bases
from amlio.diagnostics import shown

Side = Literal["ours", "theirs"]


def check_side(prefer: object) -> None:
    if prefer not in (None, "ours", "theirs"):
        raise DatasetError(f"cannot prefer {shown(prefer)}", 'choose "ours" or "theirs"')


def merge_into(draft: Draft, base: Contents, theirs: Contents, prefer: Side | None) -> None:
    """After a conflict the draft is of no use."""
    ours, conflicts = draft.contents(), set[int]()
    for rows, *states in zip((draft.samples, draft.other_files), base, ours, theirs, strict=True):
        conflicts |= _Merge(draft.repository, rows, prefer == "theirs").run(*states)
    if conflicts and not prefer:
        raise MergeConflict(sorted(conflicts))


def keeps_class_numbers(old: Columns, new: Columns) -> bool:
    return all(
        name in new and new[name].classes[: len(column.classes)] == column.classes
        for name, column in old.items()
    )


def common_state(repository: Repository, bases: list[Record]) -> Contents:
    """Several bases are merged in memory.

    Where they disagree it has their own base's row, so that the sides conflict unless they agree.
    """
    draft = Draft(repository, bases[0], None)
    for done, other in enumerate(bases[1:], 1):
        older = common_state(repository, merge_bases(repository, bases[:done], other))
        merge = _Merge(repository, draft.samples, is_preferred=False)
        theirs = Contents.of(repository, other)
        ours = draft.contents()
        merge.run(older.samples, ours.samples, theirs.samples)
        merge.undo_conflicts(older.samples)
        _Merge(repository, draft.other_files, False).run(
            older.other_files, ours.other_files, theirs.other_files
        )
    return draft.contents()


class _Merge:
    """Applies their changes to our rows."""

    def __init__(self, repository: Repository, rows: Rows, is_preferred: bool) -> None:
        self._repository, self._rows, self._take_theirs = repository, rows, is_preferred
        self._conflicts: set[int] = set()

    def run(self, base: Index, ours: Index, theirs: Index) -> set[int]:
        self._add_columns(theirs.columns)
        mine, other = changes(base, ours), changes(base, theirs)
        deleted = set(mine.removed["id"].to_pylist())
        for key in set(other.removed["id"].to_pylist()) - deleted:
            if key not in mine.changed or self._conflict(key):
                self._rows.change(key, None)
        restored = {key for key in other.changed if key in deleted and self._conflict(key)}
        for key, cells in other.changed.items():
            if key not in deleted:
                self._change(key, cells, mine.changed.get(key, {}), theirs.columns)
        for row in _rows_with([other.after], restored):
            self._rows.put(row)
        self._add(mine, other, theirs.columns)
        return self._conflicts

    def undo_conflicts(self, base: Index) -> None:
        for row in _rows_with(base.tables(base.columns), self._conflicts):
            if self._rows.edits.find(row["id"], base.columns):
                self._rows.change(row["id"], row)
            else:
                self._rows.put(row)

    def _add_columns(self, theirs: Columns) -> None:
        ours = self._rows.columns
        for name, column in theirs.items():
            own = ours.get(name)
            if own is None:
                self._rows.add_column(name, column)
            elif str(own) != str(column) or any(
                None not in pair and pair[0] != pair[1]
                for pair in ((own.shape, column.shape), (own.dtype, column.dtype))
            ):
                message = f"the column {shown(name)} has a different type or shape on each side"
                raise DatasetError(message, "nothing was changed; these cannot be merged")
            elif has_classes(column):
                self._rows.classes(name).merge(column.classes)

    def _change(self, key: int, cells: Row, own: Row, columns: Columns) -> None:
        taken = {}
        for name, cell in cells.items():
            if name in own and is_same(self._repository, columns[name], own[name], cell):
                continue
            if name not in own or self._conflict(key):
                taken[name] = cell
        if taken:
            self._rows.change(key, taken)

    def _add(self, mine: Changes, other: Changes, columns: Columns) -> None:
        """Both sides have a new id only if each has restored a deleted sample."""
        on_both = mine.added.filter(pc.is_in(mine.added["id"], other.added["id"]))
        own = {row["id"]: row for row in on_both.to_pylist()}
        for batch in other.added.to_batches(MOST_ROWS // 16):
            for row in batch.to_pylist():
                if row["id"] in own:
                    self._change(row["id"], row, own[row["id"]], columns)
                else:
                    self._rows.put(row)

    def _conflict(self, key: int) -> bool:
        """Tells whether their change wins."""
        self._conflicts.add(key)
        return self._take_theirs


def _rows_with(tables: Iterable[pa.Table], ids: set[int]) -> list[Row]:
    found = (table.filter(pc.field("id").isin(ids)) for table in (tables if ids else ()))
    return [row for table in found for row in table.to_pylist()]
