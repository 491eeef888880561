"""The order in which a rank reads its share of an epoch.

Blocks of neighbouring samples are dealt into windows, and each window is shuffled. A block is one
request, and a window is what is held in memory. Nothing here depends on the store, the columns, the
workers or the memory budget.
"""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from amlio.datasets.format.commits import Record
from amlio.datasets.loading.rounding import divide_up
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.mixed_sources import MixedRepository
from amlio.datasets.reading.parts import TablePart
from amlio.datasets.threads import in_batches
from amlio.datasets.values.columns import is_in_chunks
from amlio.datasets.values.encoded import Array

_WINDOW_ROWS = 8192  # Twice that for data stored class by class, which needs more mixing.
_BLOCK_ROWS, _BLOCK_BYTES = 64, 8 * 2**20
_WELL_MIXED = 256
"""With this many blocks in a window, a batch seldom has two samples of one block."""
_TAR_OVERHEAD = 768

Seed = tuple[int, ...]


class Group(NamedTuple):
    """What a rank reads of some parts that are shuffled together. Most datasets are one group."""

    windows: list[Array]
    """Positions among all the loader's samples, in the order of reading."""
    row_bytes: int
    """What a row takes in the index, on average."""


class _PartSize(NamedTuple):
    index_bytes: int
    chunk_bytes: int


class Order:
    """Sizes the blocks and windows for one rank, and puts its samples in order."""

    def __init__(
        self, index: Index, window_bytes: int, rank: int, world_size: int, *, by_class: bool
    ) -> None:
        """`by_class` says that neighbouring samples mostly share their label."""
        self.index, self.by_class = index, by_class
        self._window_bytes, self._rank = window_bytes, rank
        total = len(index)
        self._dtype = np.int32 if total < 2**30 else np.int64  # Positions weigh on memory.
        self._longest_share = divide_up(total, world_size)
        self._start = total * rank // world_size
        self.share = total * (rank + 1) // world_size - self._start
        if total and not self.share:  # More ranks than samples.
            self.share = 1
        self._sizes = [_PartSize(*part.sizes(index.columns)) for part in index.parts]
        self.chunk_bytes = sum(size.chunk_bytes for size in self._sizes)
        row_bytes = self.chunk_bytes // max(total, 1) + _TAR_OVERHEAD
        most_rows = 2 * _WINDOW_ROWS if by_class else _WINDOW_ROWS
        self.window = min(max(window_bytes // row_bytes, 1), most_rows)
        mixed = min(self.window, self._longest_share) if by_class else self._longest_share
        block = min(_BLOCK_ROWS, _BLOCK_BYTES // row_bytes, self.window // 8)
        self.block = max(min(block, mixed // _WELL_MIXED), 1)

    def groups(self, seed: Seed | None, skipped: int = 0) -> Iterator[Group]:
        """Yields what the rank reads after its first `skipped` samples.

        Without a seed, the samples come in stored order.
        """
        start, end = self._start, self._start + self.share
        for parts in self.grouped_parts(seed):
            rows = self.row_count(parts)
            first, last = max(start, 0), min(end, rows)
            start, end = start - rows, end - rows
            if last - first > skipped:
                yield self.group(parts, seed, slice(first, last), skipped)
            skipped = max(skipped - max(last - first, 0), 0)

    def grouped_parts(self, seed: Seed | None) -> Iterator[list[int]]:
        """The numbers of each group's parts."""
        numbers = np.arange(len(self._sizes))
        if seed:
            generator(seed).shuffle(numbers)
        heaviest = self._window_bytes if seed else 0
        return in_batches(
            numbers.tolist(), lambda n: self._sizes[n].index_bytes, heaviest, len(numbers)
        )

    def group(
        self, parts: list[int], seed: Seed | None, share: slice = slice(None), skipped: int = 0
    ) -> Group:
        """The windows of a `share` of these parts' rows, without the first `skipped` samples."""
        own_seed = (*seed, parts[0]) if seed else None
        rows = self.dealt(parts, own_seed, self.block) if own_seed else self.positions(parts)
        random = generator((own_seed, self._rank))
        remaining = []
        for window in self.in_windows(rows[share]):
            if seed:
                random.shuffle(window)
            if len(window) > skipped:
                remaining.append(window[skipped:])
            skipped = max(skipped - len(window), 0)
        return Group(remaining, self.row_bytes(parts))

    def dealt(self, parts: list[int], seed: Seed, block: int) -> Array:
        """The parts' positions, block by block, so that each window's blocks are spread evenly."""
        total = self.row_count(parts)
        random = generator(seed)
        blocks = divide_up(total, block)
        windows = divide_up(total, min(self.window, self._longest_share))
        # As cards are dealt: of every `windows` neighbouring blocks, each window gets one.
        rounds = divide_up(blocks, windows)
        window_of_block = random.rand(rounds, windows).argsort(axis=1).ravel()[:blocks]
        # The random fraction shuffles the blocks within their window.
        starts = np.argsort(window_of_block + random.rand(blocks), kind="stable") * block
        places = np.add.outer(starts, np.arange(block), dtype=self._dtype).ravel()
        places = places[places < total]
        places += random.randint(block)  # So that blocks have other boundaries in each epoch.
        places %= total
        dealt: Array = self.positions(sorted(parts))[places]
        return dealt

    def in_windows(self, rows: Array) -> list[Array]:
        return np.array_split(rows, divide_up(len(rows), self.window))

    def positions(self, parts: list[int]) -> Array:
        starts = self.index.starts
        return np.concatenate(
            [np.arange(starts[n], starts[n + 1], dtype=self._dtype) for n in parts]
        )

    def row_count(self, parts: list[int]) -> int:
        starts = self.index.starts
        return sum(starts[n + 1] - starts[n] for n in parts)

    def row_bytes(self, parts: list[int]) -> int:
        return sum(self._sizes[n].index_bytes for n in parts) // max(self.row_count(parts), 1)


def is_stored_by_class(record: Record) -> bool:
    """Whether the label changes between neighbours far less often than chance would have it."""
    labels = [name for name, column in record.columns.items() if column.type == "label"]
    counts = np.array(list(record.class_counts[labels[0]].values()) if labels else [], float)
    by_chance = counts.sum() - (counts**2).sum() / max(counts.sum(), 1)
    return bool(sum(segment.label_runs for segment in record.samples) < by_chance / 2)


def in_stored_order(index: Index) -> Index:
    """Sorts a query's rows as they are stored, since a block must hold neighbours."""
    if not index.parts or not all(isinstance(part, TablePart) for part in index.parts):
        return index
    if isinstance(index.repository, MixedRepository):
        return index  # Sorting would take its sources apart, and batches would lose the weights.
    stored = [name for name, column in index.columns.items() if is_in_chunks(column)]
    keys = []
    if "id" in index.columns:
        keys = [pc.field("id")]
    elif stored:
        keys = [pc.field(stored[0], "chunk"), pc.field(stored[0], "offset")]
    table = index.table(index.columns)
    ordered = table.sort_by([(key, "ascending") for key in keys]) if keys else table
    return Index.in_memory(index.repository, index.columns, ordered)


def generator(seed: object) -> np.random.RandomState:
    """A generator whose stream NumPy promises never to change, so a saved state stays valid."""
    digest = hashlib.sha256(repr(seed).encode()).digest()
    return np.random.RandomState(np.frombuffer(digest, "<u4"))
