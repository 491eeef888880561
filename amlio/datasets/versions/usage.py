"""How much of each file a commit uses. The rest is what was deleted or replaced."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amlio.datasets.format import chunks
from amlio.datasets.format.commits import Segment
from amlio.datasets.format.repository import Repository
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.parts import Part
from amlio.datasets.threads import in_order
from amlio.datasets.values.encoded import Array
from amlio.datasets.versions.draft import Contents
from amlio.datasets.versions.references import stored_columns

_READ_AT_ONCE = 4


class Use(NamedTuple):
    """The tar members of one chunk that some rows point to."""

    column: str
    starts: Array
    ends: Array
    """Neighbours are joined, so a chunk that is used whole has one start and one end."""
    pointed_to: int
    """Bytes of members, each counted as often as a row points to it."""

    @property
    def covered(self) -> int:
        return int((self.ends - self.starts).sum())

    @property
    def has_shared_members(self) -> bool:
        return self.pointed_to > self.covered


class Usage:
    """Reads each segment once, however many commits have it."""

    def __init__(self, repository: Repository) -> None:
        self._store = repository.store
        self._uses: dict[tuple[Segment | None, tuple[str, ...]], dict[str, Use]] = {}
        self.sizes: dict[str, int] = {}
        """Of the chunks and index files that were there at the last `list_files`."""

    def list_files(self) -> None:
        listed = (file for folder in ("chunks", "index") for file in self._store.files(folder))
        self.sizes = {file.name: file.size for file in listed}

    def of_part(self, index: Index, part: Part) -> dict[str, Use]:
        """What a part uses of each chunk."""
        columns = stored_columns(index)
        key = part.segment, tuple(columns)
        if key not in self._uses:
            table = part.read(columns) if columns else None
            found = (each for name in columns for each in _uses_in(name, table))
            self._uses[key] = _by_chunk(found)
        return self._uses[key]

    def of_contents(self, contents: Contents) -> dict[str, Use]:
        """What a commit uses of each chunk. Samples and other files may share one."""
        parts = [(index, part) for index in contents for part in index.parts]
        uses = in_order(lambda each: self.of_part(*each), parts, _READ_AT_ONCE)
        return _by_chunk(each for found in uses for each in found.items())

    def has_dead_bytes(self, chunk: str, use: Use) -> bool:
        """Whether a chunk holds unused bytes. A missing one counts, so that a copy reports it."""
        return self.sizes.get(chunk) != use.covered + len(chunks.END)


def _uses_in(column: str, table: pa.Table) -> Iterator[tuple[str, Use]]:
    cells = table[column].drop_null().combine_chunks()
    names = pc.dictionary_encode(pc.struct_field(cells, "chunk"))
    offsets, lengths = (pc.struct_field(cells, key).to_numpy() for key in ("offset", "length"))
    padding = -lengths % chunks.BLOCK
    starts, ends = offsets - chunks.BLOCK, offsets + lengths + padding  # With each tar header.
    numbers = names.indices.to_numpy()
    for number, chunk in enumerate(names.dictionary.to_pylist()):
        here = numbers == number
        yield chunk, Use(column, starts[here], ends[here], int((ends[here] - starts[here]).sum()))


def _by_chunk(found: Iterator[tuple[str, Use]]) -> dict[str, Use]:
    grouped = defaultdict[str, list[Use]](list)
    for chunk, use in found:
        grouped[chunk].append(use)
    return {chunk: _joined(uses) for chunk, uses in grouped.items()}


def _joined(uses: list[Use]) -> Use:
    starts = np.sort(np.concatenate([use.starts for use in uses]))
    ends = np.sort(np.concatenate([use.ends for use in uses]))
    is_gap = starts[1:] > ends[:-1]
    starts, ends = starts[np.r_[True, is_gap]], ends[np.r_[is_gap, True]]
    return Use(uses[0].column, starts, ends, sum(use.pointed_to for use in uses))
