"""Which sample of which source stands at each position of a weighted mix.

Nothing here is held for each sample: any stretch of positions is worked out when it is wanted.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from amlio.datasets.values.encoded import Array

_LEAST_RUNS = 4096
# Longer runs would step over whole classes, if those are stored in turn.
_LONGEST_LABELLED_RUN = 32
_BLOCK = 16


def shares(weights: Sequence[Fraction], samples: int) -> list[int]:
    """Whole numbers that add up to `samples`. The largest remainders are rounded up."""
    exact = [weight * samples / sum(weights) for weight in weights]
    whole = [int(each) for each in exact]
    by_remainder = sorted(range(len(exact)), key=lambda number: whole[number] - exact[number])
    for number in by_remainder[: samples - sum(whole)]:
        whole[number] += 1
    return whole


class Draws:
    """One or more draws from a source of `rows`: whole passes over it, and then a partial one.

    The partial pass takes runs of neighbours, which can be fetched together. They are spread evenly
    over the source, each at a random place in its own stretch.
    """

    def __init__(
        self, rows: int, count: int, random: np.random.RandomState, *, has_labels: bool
    ) -> None:
        self.rows, self.count = rows, count
        self._partial = count % rows
        self._in_whole_passes = count - self._partial
        self._run = max(self._partial // _LEAST_RUNS, 1)
        if has_labels:
            self._run = min(self._run, _LONGEST_LABELLED_RUN)
        runs = math.ceil(self._partial / self._run)
        left_out = rows - self._partial
        places = (np.arange(runs) + random.rand(runs)) / max(runs, 1)
        # For each run, how many rows before it are not drawn.
        self._left_out_before = np.minimum((places * (left_out + 1)).astype(np.int64), left_out)
        # Turning the whole pattern round the source gives every row exactly the same chance.
        self._turn = int(random.randint(rows, dtype=np.int64))
        # The first pick that is turned past the source's end, and so lies nearest its start.
        self._lowest = bisect_left(range(self._partial), rows, key=lambda n: int(self._turned(n)))
        self.seed = int(random.randint(2**40, dtype=np.int64))
        """Decides when the draws are due in the mix."""

    def positions(self, draws: Array) -> Array:
        """The positions of these draws in the source. They ascend within each pass."""
        positions: Array = draws % self.rows
        is_partial = draws >= self._in_whole_passes
        if is_partial.any():
            picks = (positions[is_partial] + self._lowest) % self._partial
            positions[is_partial] = self._turned(picks) % self.rows
        return positions

    def amount_before(self, draws: Array, starts: Sequence[int], amounts: Sequence[int]) -> Array:
        """About how much the earlier draws hold, if the source's parts hold these `amounts`."""
        passes, rest = np.divmod(draws, self.rows)
        density = np.where(draws > self._in_whole_passes, self._partial / self.rows, 1)
        within = np.interp(rest / density, starts, np.cumsum([0, *amounts])) * density
        return np.asarray(passes * float(sum(amounts)) + within)

    def _turned(self, picks: Array | int) -> Array:
        return np.asarray(picks + self._left_out_before[picks // self._run] + self._turn)


def turns(draws: Sequence[Draws], start: int, stop: int) -> tuple[Array, Array]:
    """The source at each of these positions of the mix, and which of its draws that is.

    In the order in which draws are due, some positions still favour a source, and a stride could
    meet just those. So each short block is rotated by chance, which makes all its positions alike.
    """
    total = sum(each.count for each in draws)
    first, last = start // _BLOCK * _BLOCK, min(math.ceil(stop / _BLOCK) * _BLOCK, total)
    sources, ascending = _due_between(draws, first, last)
    places = np.arange(last - first)
    block_starts = places // _BLOCK * _BLOCK
    lengths = np.minimum(_BLOCK, len(places) - block_starts)
    shifts = _chances(first + block_starts, sum(each.seed for each in draws) + 1) * lengths
    sources = sources[block_starts + (places - block_starts + shifts.astype(np.int64)) % lengths]
    # Only the turns have moved: each source still gives its draws in order.
    numbers = np.empty_like(ascending)
    numbers[np.argsort(sources, kind="stable")] = ascending
    return sources[start - first : stop - first], numbers[start - first : stop - first]


def _due_between(draws: Sequence[Draws], start: int, stop: int) -> tuple[Array, Array]:
    """The source that is due at each of these positions, and their draws, source by source.

    Draw `d` of `count` is due at a random point from `d / count` to `(d + 1) / count` of the way
    through the mix, so every stretch has about the weights.
    """
    total = sum(each.count for each in draws)
    margin = len(draws) + 1  # Each source may be one draw ahead of its share, or one behind.
    earlier, ranges, due = 0, [], []
    for each in draws:
        first = max(each.count * (start - margin) // total, 0)
        numbers = np.arange(first, min(each.count * (stop + margin) // total + 1, each.count))
        earlier += first
        ranges.append(numbers)
        due.append((numbers + _chances(numbers, each.seed)) / each.count)
    order = np.argsort(np.concatenate(due), kind="stable")[start - earlier : stop - earlier]
    sources = np.repeat(np.arange(len(draws)), [len(numbers) for numbers in ranges])
    return sources[order], np.concatenate(ranges)[np.sort(order)]


def _chances(numbers: Array, seed: int) -> Array:
    """For each number a fraction below 1, which depends only on it and the seed (SplitMix64)."""
    bits = (numbers + seed).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray((bits >> 32) / 2**32)
