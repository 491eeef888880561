"""One column's files in a load: where they are stored, and their bytes once they are fetched.

It works on whole arrays. Time in Python for each small file would hold up the decoders.
"""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amlio.datasets.format import chunks
from amlio.datasets.format.chunks import Fetched, Pointer
from amlio.datasets.values.encoded import Array

_NO_FILE = -1


class RangeRequest(NamedTuple):
    """One read from a chunk, of a file or of several neighbouring files."""

    size: int
    fetch: Callable[[], None]


class StoredFiles:
    def __init__(self, cells: pa.ChunkedArray) -> None:
        names = pc.struct_field(cells, "chunk").combine_chunks().dictionary_encode()
        self._names = np.array([*names.dictionary.to_pylist(), None], object)
        self._chunks = names.indices.fill_null(_NO_FILE).to_numpy()
        self._offsets, self._lengths, self._checksums = (
            pc.struct_field(cells, field).fill_null(0).to_numpy()
            for field in ("offset", "length", "crc32")
        )
        self._fetched = np.full(len(cells), None, object)

    def requests(self, read: chunks.Read, longest: int) -> list[RangeRequest]:
        """Plans the reads. Neighbours share one of up to `longest` bytes; no file is split."""
        rows = np.lexsort((self._offsets, self._chunks))
        rows = rows[self._chunks[rows] != _NO_FILE]
        chunk_numbers, starts = self._chunks[rows], self._offsets[rows]
        ends = starts + self._lengths[rows]
        is_in_next_chunk = chunk_numbers[1:] != chunk_numbers[:-1]
        is_apart = is_in_next_chunk | (starts[1:] - ends[:-1] > chunks.LONGEST_GAP)
        found: list[RangeRequest] = []
        first = 0
        for stop in [*(np.flatnonzero(is_apart) + 1).tolist(), len(rows)]:
            while first < stop:
                fitting = int(ends[first:stop].searchsorted(starts[first] + longest, "right"))
                last = first + max(fitting, 1)
                size = int(ends[last - 1] - starts[first])
                found.append(RangeRequest(size, partial(self._fetch, read, rows[first:last])))
                first = last
        return found

    def fetched(self, rows: slice) -> list[Fetched]:
        return list(self._fetched[rows].tolist())

    def checksums(self, rows: slice) -> list[int]:
        return list(self._checksums[rows].tolist())

    def pointers(self, rows: Array | slice) -> list[Pointer]:
        numbers = (each[rows].tolist() for each in (self._offsets, self._lengths, self._checksums))
        return list(zip(self._names[self._chunks[rows]].tolist(), *numbers, strict=True))

    def detached(self, rows: slice) -> "StoredFiles":
        """Those rows alone, to be pickled."""
        part = copy.copy(self)
        part._chunks, part._offsets = self._chunks[rows], self._offsets[rows]
        part._lengths, part._checksums = self._lengths[rows], self._checksums[rows]
        part._fetched = _objects(
            [bytes(each) if isinstance(each, memoryview) else each for each in self.fetched(rows)]
        )
        return part

    def _fetch(self, read: chunks.Read, rows: Array) -> None:
        self._fetched[rows] = _objects(chunks.fetch_neighbours(read, self.pointers(rows)))


def _objects(values: list[Any]) -> Array:
    return np.fromiter(values, object, len(values))
