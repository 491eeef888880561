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
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.parts import TablePart
from amlio.datasets.threads import in_batches
from amlio.datasets.values.columns import is_in_chunks
from amlio.datasets.values.encoded import Array

_WINDOW_ROWS = 8192  # Twice that for data stored class by class, which needs more mixing.
_BLOCK_ROWS, _BLOCK_BYTES = 64, 8 * 2**20
_WELL_MIXED = 256
"""With this many blocks in a window, a batch seldom has two samples of one block."""
_TAR_OVERHEAD = 768


class Group(NamedTuple):
    """Parts whose index is held together. Most datasets are one group."""

    whole: Index
    rows: Array
    """This rank's positions in `whole`, ascending."""
    windows: list[Array]
    """Places in `rows`, in the order of reading."""
    positions: Array
    """Those of `rows` among all the loader's samples."""


class Order:
    def __init__(
        self, index: Index, window_bytes: int, rank: int, world_size: int, *, by_class: bool
    ) -> None:
        """`by_class`: neighbours mostly share their label."""
        self._index, self._window_bytes, self._rank = index, window_bytes, rank
        total = len(index)
        self.longest_share, self.shortest_share = -(-total // world_size), total // world_size
        self._start = total * rank // world_size
        self.share = total * (rank + 1) // world_size - self._start
        if total and not self.share:  # More ranks than samples.
            self.share = 1
        self._sizes = [part.sizes(index.columns) for part in index.parts]
        row_bytes = sum(chunks for _, chunks in self._sizes) // max(total, 1) + _TAR_OVERHEAD
        self._window = min(max(window_bytes // row_bytes, 1), _WINDOW_ROWS * (1 + by_class))
        mixed = min(self._window, self.longest_share) if by_class else self.longest_share
        block = min(_BLOCK_ROWS, _BLOCK_BYTES // row_bytes, self._window // 8)
        self._block = max(min(block, mixed // _WELL_MIXED), 1)

    def groups(self, seed: tuple[int, int] | None, skipped: int = 0) -> Iterator[Group]:
        """With no seed, in stored order. Leaves out the rank's first `skipped` samples."""
        numbers = np.arange(len(self._sizes))
        if seed:
            _random(seed).shuffle(numbers)
        heaviest = self._window_bytes if seed else 0
        start, end = self._start, self._start + self.share
        for chosen in in_batches(numbers, lambda n: self._sizes[n][0], heaviest, len(numbers)):
            parts = (self._index.parts[number] for number in sorted(chosen))
            index = Index(self._index.repository, self._index.columns, parts)
            first, last = max(start, 0), min(end, len(index))
            start, end = start - len(index), end - len(index)
            if last - first > skipped:
                own_seed = seed and (*seed, int(chosen[0]))
                rows, windows = self._share(len(index), first, last, own_seed, skipped)
                spans = [np.arange(*self._index.starts[n : n + 2]) for n in sorted(chosen)]
                yield Group(index, rows, windows, np.concatenate(spans)[rows])
            skipped = max(skipped - max(last - first, 0), 0)

    def _share(
        self, total: int, first: int, last: int, seed: tuple[int, ...] | None, skipped: int
    ) -> tuple[Array, list[Array]]:
        """A group's `rows` and `windows`."""
        mine = self._dealt(total, seed)[first:last] if seed else np.arange(first, last)
        rows = np.sort(mine)
        windows = np.array_split(np.searchsorted(rows, mine), -(-len(mine) // self._window))
        random, remaining = _random((seed, self._rank)), []
        for window in windows:
            if seed:
                random.shuffle(window)
            if len(window) > skipped:
                remaining.append(window[skipped:])
            skipped = max(skipped - len(window), 0)
        return rows, remaining

    def _dealt(self, total: int, seed: tuple[int, ...]) -> Array:
        """All positions, block by block, so that each window's blocks are spread evenly."""
        random, blocks = _random(seed), -(-total // self._block)
        hands = -(-total // min(self._window, self.longest_share))
        hand = random.rand(-(-blocks // hands), hands).argsort(axis=1).ravel()[:blocks]
        starts = np.argsort(hand + random.rand(blocks), kind="stable") * self._block
        positions = (starts[:, None] + np.arange(self._block)).ravel()
        shifted: Array = positions[positions < total] + random.randint(self._block)
        return shifted % total


def is_stored_by_class(record: Record) -> bool:
    """Whether the label changes between neighbours far less often than chance would have it."""
    labels = [name for name, column in record.columns.items() if column.type == "label"]
    counts = np.array(list(record.class_counts[labels[0]].values()) if labels else [], float)
    by_chance = counts.sum() - (counts**2).sum() / max(counts.sum(), 1)
    return bool(sum(segment.label_runs for segment in record.samples) < by_chance / 2)


def in_stored_order(index: Index) -> Index:
    """A query's rows come in any order, whereas a block must hold neighbours."""
    if not index.parts or not all(isinstance(part, TablePart) for part in index.parts):
        return index
    stored = [name for name, column in index.columns.items() if is_in_chunks(column)]
    keys = [pc.field(name, field) for name in stored[:1] for field in ("chunk", "offset")]
    if "id" in index.columns:
        keys = [pc.field("id")]
    table = index.table(index.columns)
    ordered = table.sort_by([(key, "ascending") for key in keys]) if keys else table
    return Index.in_memory(index.repository, index.columns, ordered)


def step_sizes(share: int, steps: int, batch_size: int) -> tuple[int, list[int]]:
    """How many full batches a rank takes, and the sizes of the rest.

    A rank that is a sample short splits its last batch, so that it takes as many steps as the
    others. Only if that cannot be done do the sizes add up to more than its share.
    """
    if share > (steps - 1) * batch_size:
        return steps - 1, [min(share - (steps - 1) * batch_size, batch_size)]
    if batch_size == 1:
        return steps, []
    return steps - 2, [batch_size - batch_size // 2, batch_size // 2]


def _random(seed: object) -> np.random.RandomState:
    """NumPy promises that this generator's stream never changes, so a saved state stays valid."""
    digest = hashlib.sha256(repr(seed).encode()).digest()
    return np.random.RandomState(np.frombuffer(digest, "<u4"))
