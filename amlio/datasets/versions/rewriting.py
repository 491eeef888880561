"""One round of compaction: which files to replace, and the copying."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from amlio.datasets.errors import NAMING, BadValue, sample_name
from amlio.datasets.format import chunks, segments
from amlio.datasets.format.commits import Segment
from amlio.datasets.format.segments import Row
from amlio.datasets.format.writer import Writer
from amlio.datasets.reading.cells import fetch_files
from amlio.datasets.reading.index import Index
from amlio.datasets.threads import in_batches
from amlio.datasets.values.encoded import Encoded
from amlio.datasets.versions.draft import Contents
from amlio.datasets.versions.edits import Edits
from amlio.datasets.versions.references import stored_columns
from amlio.datasets.versions.usage import Usage

_COPIED_AT_ONCE = 32 * 2**20
_SMALL_CHUNK_SHARE, _SMALL_SEGMENT_SHARE = 4, 2  # Small is under this fraction of the limit.

Run = tuple[Segment, ...]
"""Neighbouring segments that are written anew together."""


class RewritePlan:
    """The chunks and the runs of segments that one round replaces."""

    def __init__(self, usage: Usage, contents: Contents, *, joins_small: bool) -> None:
        self._usage, self._joins_small = usage, joins_small
        self.uses = usage.of_contents(contents)
        self.chunks = {name for name, use in self.uses.items() if usage.has_dead_bytes(name, use)}
        """Those whose values are copied into new ones."""
        if joins_small:
            self.chunks |= self._small_chunks()
        self.runs = [(index, run) for index in contents for run in self._runs(index)]

    @property
    def files(self) -> set[str]:
        """All that the plan replaces."""
        replaced = (segment for _, run in self.runs for segment in run)
        return self.chunks | {name for s in replaced for name in (s.file, s.patch) if name}

    def _small_chunks(self) -> set[str]:
        """The small chunks that have another of their column to be joined with."""
        by_column = defaultdict[str, set[str]](set)
        for name, use in self.uses.items():
            if name in self.chunks or use.covered * _SMALL_CHUNK_SHARE < chunks.CHUNK_BYTES:
                by_column[use.column].add(name)
        return {name for names in by_column.values() if len(names) > 1 for name in names}

    def _runs(self, index: Index) -> Iterator[Run]:
        uses = {part.segment: self._usage.of_part(index, part) for part in index.parts}
        runs: list[list[Segment]] = []
        for segment in (part.segment for part in index.parts if part.segment):
            if self._joins_small and runs and _is_small(runs[-1]) and _is_small([segment]):
                runs[-1].append(segment)
            else:
                runs.append([segment])
        for run in runs:
            if len(run) > 1 or run[0].patch or not self.chunks.isdisjoint(uses[run[0]]):
                yield tuple(run)


def _is_small(run: list[Segment]) -> bool:
    rows, size = sum(each.rows for each in run), sum(each.index_bytes for each in run)
    share = max(rows / segments.MOST_ROWS, size / segments.MOST_BYTES)
    return share * _SMALL_SEGMENT_SHARE < 1


class Rewriter:
    """Carries out a plan. It holds a run of rows, a batch of values and the open chunks."""

    def __init__(self, writer: Writer, plan: RewritePlan) -> None:
        self._writer, self._repository, self._plan = writer, writer.repository, plan
        self._shared: dict[chunks.Pointer | None, dict[str, Any]] = {}
        """Where the values went that several rows may point to. They are copied once."""

    def rewrite(self) -> dict[Run, list[Segment]]:
        replacements = {run: self._rewrite(index, run) for index, run in self._plan.runs}
        self._writer.flush()
        return replacements

    def _rewrite(self, index: Index, run: Run) -> list[Segment]:
        columns = index.columns
        table = Index.stored(self._repository, columns, list(run)).table(columns)
        for name in stored_columns(index):
            place = table.column_names.index(name)
            table = table.set_column(place, name, self._moved(table, name))
        edits = Edits(self._repository, (), self._writer)
        edits.append_table(table, columns)
        return [part.segment for part in edits.parts if part.segment]

    def _moved(self, table: pa.Table, column: str) -> Any:
        """The column, with its values out of the chunks that the plan replaces."""
        used = pc.unique(pc.struct_field(table[column], "chunk")).to_pylist()
        if self._plan.chunks.isdisjoint(used):
            return table[column]
        naming = [name for name in NAMING if name in table.column_names and name != column]
        rows = table.select([*naming, column]).to_pylist()
        moving = (row for row in rows if row[column] and row[column]["chunk"] in self._plan.chunks)
        for batch in in_batches(moving, lambda r: r[column]["length"], _COPIED_AT_ONCE, len(rows)):
            fetched = fetch_files(self._repository, [chunks.pointer(row[column]) for row in batch])
            for row, data in zip(batch, fetched, strict=True):
                row[column] |= self._copy(row, column, data)
        return pa.array([row[column] for row in rows], table[column].type)

    def _copy(self, row: Row, column: str, fetched: chunks.Fetched) -> dict[str, Any]:
        """Copies a value into a new chunk, and returns its new `chunk` and `offset`."""
        cell, pointer = row[column], chunks.pointer(row[column])
        if pointer in self._shared:
            return self._shared[pointer]
        try:
            data = chunks.checked(fetched, pointer)
        except BadValue as error:
            raise error.of(sample_name(row), column) from None
        assert data is not None
        added = self._writer.add(row["id"], column, Encoded(data, cell["format"]))
        place = {"chunk": added["chunk"], "offset": added["offset"]}
        if self._plan.uses[cell["chunk"]].has_shared_members:
            self._shared[pointer] = place
        return place
