"""Uncommitted changes to one list of rows."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from amlio.datasets.format.commits import Segment
from amlio.datasets.format.repository import Repository
from amlio.datasets.format.segments import (
    MOST_BYTES,
    MOST_ROWS,
    Row,
    measure,
    patch_of,
    read_patch,
)
from amlio.datasets.format.writer import Writer
from amlio.datasets.reading.parts import EditedPart, StoredPart
from amlio.datasets.values.columns import Columns

_PATCHED_SHARE = 8  # A segment is written anew once more than one row in this many has changed.
_SMALL, _MOST_SMALL = MOST_ROWS // 16, 16


class Edits:
    def __init__(
        self, repository: Repository, segments: Iterable[Segment], writer: Writer | None
    ) -> None:
        """With no writer, everything stays in memory."""
        self._repository, self._writer = repository, writer
        self.parts: list[StoredPart | EditedPart] = [StoredPart(repository, s) for s in segments]
        self._new_bytes = 0

    def snapshot(self) -> list[StoredPart | EditedPart]:
        return [
            EditedPart(part.base, dict(part.edits)) if isinstance(part, EditedPart) else part
            for part in self.parts
        ]

    def without_writer(self) -> "Edits":
        copied = Edits(self._repository, (), None)
        copied.parts = self.snapshot()
        return copied

    def find(self, sample_id: int, columns: Columns) -> Row | None:
        return self._find(sample_id, columns)[1]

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
        """Writes it at once, in segments of the usual size."""
        rows = min(MOST_ROWS, max(MOST_BYTES * len(table) // max(table.nbytes, 1), 1))
        starts = range(0, len(table), rows)
        self.parts += [self._write(table.slice(start, rows), columns) for start in starts]

    def change(self, sample_id: int, cells: Row | None, columns: Columns) -> None:
        """None deletes the row."""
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
        """Writes what has changed."""
        self.parts = [part for part in self.parts if len(part)]
        for place, part in enumerate(self.parts):
            if isinstance(part, EditedPart):
                self.parts[place] = self._write_edited(part, columns)
        last = self.parts[-_MOST_SMALL:]
        if len(last) == _MOST_SMALL and all(_is_small(part.segment) for part in last):
            joined = pa.concat_tables(part.read(columns) for part in last)
            self.parts[-_MOST_SMALL:] = [self._write(joined, columns)]
        return [part.segment for part in self.parts if part.segment]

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

    def _write(self, table: pa.Table, columns: Columns) -> StoredPart:
        assert self._writer
        name, size = self._writer.write_table(table)
        segment = Segment(name, size, len(columns), patch=None, **measure(table, columns))
        return StoredPart(self._repository, segment)


def _is_small(segment: Segment | None) -> bool:
    return bool(segment and segment.rows < _SMALL and segment.index_bytes < MOST_BYTES // 16)


def _weigh(row: Row) -> int:
    sized = (cell for cell in row.values() if hasattr(cell, "__len__"))
    return sum(len(cell) * (1 if isinstance(cell, str) else 8) for cell in sized)
