"""Uncommitted changes to one list of rows."""

from collections.abc import Iterable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from amlio.datasets.format.commits import Segment
from amlio.datasets.format.cutting import pieces
from amlio.datasets.format.repository import Repository
from amlio.datasets.format.segments import (
    MOST_BYTES,
    MOST_ROWS,
    Row,
    conform,
    measure,
    patch_of,
    read_patch,
)
from amlio.datasets.format.writer import Writer
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.parts import EditedPart, StoredPart
from amlio.datasets.values.columns import ID, Columns

_PATCHED_SHARE = 8  # A segment is written anew once more than one row in this many has changed.
_SMALL, _MOST_SMALL = MOST_ROWS // 16, 16

DraftPart = StoredPart | EditedPart


class Edits:
    def __init__(
        self, repository: Repository, segments: Iterable[Segment], writer: Writer | None
    ) -> None:
        """With no writer, everything stays in memory."""
        self._repository, self._writer = repository, writer
        self.parts: list[DraftPart] = [StoredPart(repository, s) for s in segments]
        self._new_bytes = 0
        self._from_tables: set[Segment | None] = set()

    def snapshot(self) -> list[DraftPart]:
        return [
            EditedPart(part.base, dict(part.edits)) if isinstance(part, EditedPart) else part
            for part in self.parts
        ]

    def without_writer(self) -> "Edits":
        copied = Edits(self._repository, (), None)
        copied.parts = self.snapshot()
        return copied

    def find(self, sample_id: int, columns: Columns) -> Row | None:
        _, row = self._find(sample_id, columns)
        return row

    def append(self, row: Row, columns: Columns) -> None:
        last = self.parts[-1] if self.parts else None
        if not isinstance(last, EditedPart) or last.base is not None:
            last = None
        elif self._writer and (len(last) >= MOST_ROWS or self._new_bytes >= MOST_BYTES):
            self.parts[-1] = self._write(last.read(columns), columns)
            last = None
        if last is None:
            self.parts.append(last := EditedPart(None))
            self._new_bytes = 0
        last.append(row)
        self._new_bytes += _weigh(row)

    def append_table(self, table: pa.Table, columns: Columns) -> None:
        """Appends a table's rows, and writes them at once in segments of the usual size."""
        written = [self._part_of(piece, columns) for piece in pieces(table)]
        self.parts += written
        self._from_tables.update(part.segment for part in written if part.segment)

    def renamed(self, names: Mapping[str, str], old: Columns, new: Columns) -> "Edits":
        """A copy with the columns in `names`, under their new names. It writes a part at a time."""
        copied = Edits(self._repository, (), self._writer)
        kept = {name: old[name] for name in names}
        for table in Index(self._repository, old, self.parts).tables(kept):
            if len(table):
                copied.parts.append(self._part_of(with_names(table, names, new), new))
        return copied

    def fill(self, cells: pa.Table, columns: Columns) -> None:
        """Sets one column in the rows that are there. `cells` has their ids, and that column."""
        if not len(cells):
            return
        _, name = cells.column_names
        for place, part in enumerate(self.parts):
            own = cells.filter(pc.is_in(cells["id"], part.read(ID)["id"]))
            if not len(own):
                continue
            table = part.read(columns)
            in_own = pc.index_in(table["id"], own["id"]).cast(pa.int64())
            chosen = pc.coalesce(pc.add(in_own, len(table)), pa.arange(0, len(table)))
            filled = pa.concat_tables([table.select([name]), own.select([name])]).take(chosen)
            table = table.set_column(table.column_names.index(name), name, filled[name])
            self.parts[place] = self._part_of(table, columns)

    def change(self, sample_id: int, cells: Row | None, columns: Columns) -> None:
        """Sets cells of a row or, with None, deletes the row."""
        place, row = self._find(sample_id, columns)
        assert row is not None
        if isinstance(part := self.parts[place], StoredPart):
            self.parts[place] = part = EditedPart(part)
        if cells is None:
            part.delete(sample_id)
        else:
            part.edits[sample_id] = row | cells

    def clear(self) -> None:
        self.parts.clear()

    def seal(self, columns: Columns) -> list[Segment]:
        """Writes what has changed, and returns the segments for a commit."""
        self.parts = [part for part in self.parts if len(part)]
        self.parts = [self._joined(run, columns) for run in self._runs_of_small_tables()]
        for place, part in enumerate(self.parts):
            if isinstance(part, EditedPart):
                self.parts[place] = self._write_edited(part, columns)
        last = self.parts[-_MOST_SMALL:]
        if len(last) == _MOST_SMALL and all(_is_small(part.segment) for part in last):
            self.parts[-_MOST_SMALL:] = [self._joined(last, columns)]
        return [part.segment for part in self.parts if part.segment]

    def _runs_of_small_tables(self) -> list[list[DraftPart]]:
        """The parts, with those together that were appended as tables and fit one segment."""
        runs: list[list[DraftPart]] = []
        for part in self.parts:
            longer = [*runs[-1], part] if runs else []
            segments = [each.segment for each in longer]
            if longer and self._from_tables.issuperset(segments) and _fit_one(segments):
                runs[-1] = longer
            else:
                runs.append([part])
        return runs

    def _joined(self, parts: list[DraftPart], columns: Columns) -> DraftPart:
        if len(parts) == 1:
            return parts[0]
        return self._write(Index(self._repository, columns, parts).table(columns), columns)

    def _find(self, sample_id: int, columns: Columns) -> tuple[int, Row | None]:
        for place, part in enumerate(self.parts):
            edited = part if isinstance(part, EditedPart) else EditedPart(part)
            if row := edited.find(sample_id, columns):
                return place, row
        return -1, None

    def _write_edited(self, part: EditedPart, columns: Columns) -> StoredPart:
        table = part.read(columns)
        if part.base is None:
            return self._write(table, columns)
        segment, patch = part.base.segment, patch_of(part.edits, columns)
        if segment.patch:
            earlier = read_patch(self._repository.store, segment.patch, columns)
            kept = earlier.filter(pc.invert(pc.is_in(earlier["id"], patch["id"])))
            patch = pa.concat_tables([kept, patch])
        if len(patch) * _PATCHED_SHARE > len(table):
            return self._write(table, columns)
        assert self._writer
        name, _ = self._writer.write_table(patch)
        return StoredPart(self._repository, segment._replace(patch=name, **measure(table, columns)))

    def _part_of(self, table: pa.Table, columns: Columns) -> DraftPart:
        if self._writer:
            return self._write(table, columns)
        return EditedPart(None, {row["id"]: row for row in table.to_pylist()})

    def _write(self, table: pa.Table, columns: Columns) -> StoredPart:
        assert self._writer
        name, size = self._writer.write_table(table)
        segment = Segment(name, size, len(columns), patch=None, **measure(table, columns))
        return StoredPart(self._repository, segment)


def with_names(table: pa.Table, names: Mapping[str, str], columns: Columns) -> pa.Table:
    """The table's columns that are in `names`, under their new names. Other `columns` are null."""
    return conform(table.select(list(names)).rename_columns(list(names.values())), columns)


def _fit_one(segments: list[Segment | None]) -> bool:
    rows = sum(segment.rows for segment in segments if segment)
    size = sum(segment.index_bytes for segment in segments if segment)
    return rows <= MOST_ROWS and size <= MOST_BYTES


def _is_small(segment: Segment | None) -> bool:
    return bool(segment and segment.rows < _SMALL and segment.index_bytes < MOST_BYTES // 16)


def _weigh(row: Row) -> int:
    """A rough size of the row, in bytes."""
    sized = (cell for cell in row.values() if hasattr(cell, "__len__"))
    return sum(len(cell) * (1 if isinstance(cell, str) else 8) for cell in sized)
