"""The parts of a weighted mix. Each holds a slice of every source.

A loader holds only a few parts of a large index at a time, and so still sees the weights.
"""

import math
import threading
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from amlio.datasets.format.segments import Row, token_count
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.mixed_draws import Draws, turns
from amlio.datasets.reading.parts import Detour, Part
from amlio.datasets.values.columns import Column, Columns
from amlio.datasets.values.encoded import Array

_LEAST_PART_BYTES, _MOST_PART_BYTES = 2**20, 64 * 2**20
_ROW_BYTES = 64  # For working out a row's turn, and for the column that names its source.
_MOST_MEASURED_STEPS = 2**18
_KEPT_BYTES = 256 * 2**20


class Strand:
    """One source's draws. It keeps the parts of the source that it will need again."""

    def __init__(self, index: Index, draws: Draws, keeps_all: bool) -> None:
        self.index, self.draws, self._keeps_all = index, draws, keeps_all
        self._kept: dict[int, pa.Table] = {}
        self._locks = [threading.Lock() for _ in index.parts]

    def __reduce__(self) -> tuple[Any, ...]:
        return Strand, (self.index, self.draws, self._keeps_all)

    def through(self, detour: Detour) -> "Strand":
        return Strand(self.index.through(detour), self.draws, self._keeps_all)

    def tables(self, positions: Array, columns: Columns) -> Iterator[pa.Table]:
        """The rows at these positions of the source, which ascend."""
        for number, places in self._by_part(positions):
            table = self._read(number, columns)
            yield table if len(places) == len(table) else table.take(places)

    def token_count(self, draws: Array, name: str, column: Column) -> int:
        """The tokens in these draws. Only parts that are not drawn whole are read."""
        positions, times = np.unique(self.draws.positions(draws), return_counts=True)
        total = 0
        for repeats in np.unique(times).tolist():
            for number, places in self._by_part(positions[times == repeats]):
                part = self.index.parts[number]
                if len(places) == len(part):
                    total += repeats * part.token_count(name, column)
                else:
                    cells = self._read(number, {name: column})[name]
                    total += repeats * token_count(cells.take(places))
        return total

    def _by_part(self, positions: Array) -> Iterator[tuple[int, Array]]:
        cuts = np.searchsorted(positions, self.index.starts)
        for number in np.flatnonzero(np.diff(cuts)).tolist():
            yield number, positions[cuts[number] : cuts[number + 1]] - self.index.starts[number]

    def _read(self, number: int, columns: Columns) -> pa.Table:
        """Reads a part of the source. The latest is kept, since the next slice begins in it."""
        with self._locks[number]:
            table = self._kept.get(number)
            if table is None or not columns.keys() <= set(table.column_names):
                table = self.index.parts[number].read(columns)
                if not self._keeps_all:
                    self._kept.clear()
                self._kept[number] = table
            return table.select(list(columns))


class InterleavedPart(Part):
    def __init__(
        self, strands: list[Strand], start: int, stop: int, sizes: tuple[int, int]
    ) -> None:
        """`start` and `stop` are positions in the mix. `sizes` are estimates."""
        self._strands, self._start, self._stop, self._sizes = strands, start, stop, sizes

    def __len__(self) -> int:
        return self._stop - self._start

    def read(self, columns: Columns) -> pa.Table:
        return self.take(np.arange(len(self)), columns)

    def take(self, positions: Array, columns: Columns) -> pa.Table:
        if not len(positions):
            return self.take(np.arange(1), columns).slice(0, 0)
        sources, draws = (each[positions] for each in self._turns(self._start, self._stop))
        tables: list[pa.Table] = []
        places = np.empty(len(positions), np.int64)
        for number, strand in enumerate(self._strands):
            is_its_turn = sources == number
            drawn = strand.draws.positions(draws[is_its_turn])
            wanted, among_wanted = np.unique(drawn, return_inverse=True)
            places[is_its_turn] = sum(map(len, tables)) + among_wanted
            tables += strand.tables(wanted, columns)
        return pa.concat_tables(tables).take(places)

    def row(self, position: int, columns: Columns) -> Row:
        sources, draws = self._turns(self._start + position, self._start + position + 1)
        strand = self._strands[int(sources[0])]
        return strand.index.row(int(strand.draws.positions(draws)[0]), columns)

    def sizes(self, columns: Columns) -> tuple[int, int]:
        return self._sizes

    def token_count(self, name: str, column: Column) -> int:
        sources, draws = self._turns(self._start, self._stop)
        return sum(
            strand.token_count(draws[sources == number], name, column)
            for number, strand in enumerate(self._strands)
        )

    def through(self, detour: Detour) -> Part:
        strands = [detour(strand) for strand in self._strands]
        return InterleavedPart(strands, self._start, self._stop, self._sizes)

    def _turns(self, start: int, stop: int) -> tuple[Array, Array]:
        return turns([strand.draws for strand in self._strands], start, stop)


def interleaved_parts(sources: Sequence[Index], draws: Sequence[Draws]) -> list[Part]:
    """Cuts a weighted mix into parts, without reading an index. Every source has a draw."""
    sizes = [np.array([part.sizes(each.columns) for part in each.parts]) for each in sources]
    index_sizes, chunk_sizes = [each[:, 0] for each in sizes], [each[:, 1] for each in sizes]
    total = sum(each.count for each in draws)
    # The positions at which a part may begin.
    steps = np.unique(np.linspace(0, total, min(total, _MOST_MEASURED_STEPS) + 1).astype(np.int64))

    def bytes_before_each_step(part_sizes: list[Array]) -> Array:
        amounts = [
            drawn.amount_before(steps / total * drawn.count, source.starts, own_sizes.tolist())
            for source, drawn, own_sizes in zip(sources, draws, part_sizes, strict=True)
        ]
        return np.asarray(sum(amounts)).round().astype(np.int64)

    index_bytes, chunk_bytes = map(bytes_before_each_step, (index_sizes, chunk_sizes))
    # A slice begins and ends inside parts of its source. It must be large enough to be worth them.
    worthwhile = 2 * sum(int(each.max()) for each in index_sizes)
    part_bytes = min(max(worthwhile, _LEAST_PART_BYTES), _MOST_PART_BYTES)
    cuts = _even_cuts(index_bytes + steps * _ROW_BYTES, part_bytes)
    kept = _worth_keeping(sources, draws, [int(each.sum()) for each in index_sizes], len(cuts) - 1)
    strands = [Strand(source, draws[n], n in kept) for n, source in enumerate(sources)]
    parts: list[Part] = []
    for first, last in pairwise(cuts):
        in_index = int(index_bytes[last] - index_bytes[first])
        in_chunks = int(chunk_bytes[last] - chunk_bytes[first])
        start, stop = int(steps[first]), int(steps[last])
        parts.append(InterleavedPart(strands, start, stop, (in_index, in_chunks)))
    return parts


def _even_cuts(ascending: Array, most: int) -> list[int]:
    """Places, from the first to the last, between which it rises by about `most` or less."""
    pieces = min(math.ceil(int(ascending[-1]) / most), len(ascending))
    inner = np.searchsorted(ascending, np.arange(1, pieces) * (ascending[-1] / pieces))
    return sorted({0, *inner.tolist(), len(ascending) - 1})


def _worth_keeping(
    sources: Sequence[Index], draws: Sequence[Draws], index_bytes: list[int], slices: int
) -> set[int]:
    """The sources whose parts would each be read again and again, as far as memory goes."""
    kept, room = set(), _KEPT_BYTES
    for number in sorted(range(len(sources)), key=index_bytes.__getitem__):
        is_repeated = draws[number].count > len(sources[number])
        is_thinly_sliced = 2 * slices > len(sources[number].parts)
        if (is_repeated or is_thinly_sliced) and index_bytes[number] <= room:
            kept.add(number)
            room -= index_bytes[number]
    return kept
