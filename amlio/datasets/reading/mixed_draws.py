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

    def positions(self, draws: Array) -> Array:
        """In the source. They ascend within each pass."""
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


def turns(counts: Sequence[int], start: int, stop: int) -> tuple[Array, Array]:
    """The source at each of these positions of the mix, and which of its draws that is.

    Draw `d` of a source with `count` draws is due at `(d + 1/2) / count` of the way through the
    mix, so every stretch has about the weights.
    """
    total, margin = sum(counts), len(counts)
    ranges = [
        np.arange(_due(count, total, start - margin), _due(count, total, stop + margin))
        for count in counts
    ]
    earlier = sum(_due(count, total, start - margin) for count in counts)
    due = [(draws + 0.5) / max(count, 1) for draws, count in zip(ranges, counts, strict=True)]
    order = np.argsort(np.concatenate(due), kind="stable")[start - earlier : stop - earlier]
    sources = np.repeat(np.arange(len(counts)), [len(draws) for draws in ranges])
    return sources[order], np.concatenate(ranges)[order]


def _due(count: int, total: int, position: int) -> int:
    """How many of a source's draws are due before a position: its share, give or take a half."""
    return min(max((2 * count * position + total - 1) // (2 * total), 0), count)
