"""Ranges of offsets or of time."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator


class Spans:
    """A set of numbers, such as offsets or moments, kept as ranges in order."""

    def __init__(self) -> None:
        self._edges: list[float] = []

    def add(self, start: float, end: float) -> None:
        first, last = bisect_left(self._edges, start), bisect_right(self._edges, end)
        # An odd index lies within a range, whose own edge then stands.
        self._edges[first:last] = [
            edge for edge, at in ((start, first), (end, last)) if at % 2 == 0
        ]

    def __or__(self, other: "Spans") -> "Spans":
        both = Spans()
        for start, end in sorted([*self, *other]):
            both.add(start, end)
        return both

    def __iter__(self) -> Iterator[tuple[float, float]]:
        return zip(self._edges[::2], self._edges[1::2], strict=True)

    @property
    def length(self) -> float:
        return sum(end - start for start, end in self)


def joined(spans: list[tuple[float, float]], gap: float) -> list[tuple[float, float]]:
    """The spans, with those made one that are no more than `gap` apart."""
    spells = spans[:1]
    for start, end in spans[1:]:
        if start - spells[-1][1] <= gap:
            spells[-1] = (spells[-1][0], end)
        else:
            spells.append((start, end))
    return spells


def usual_overlap(spans: list[tuple[float, float]]) -> int:
    """The median number of spans at a moment, over the time that any covers."""
    steps = sorted([*((start, 1) for start, _ in spans), *((end, -1) for _, end in spans)])
    seconds: dict[int, float] = defaultdict(float)
    depth, last = 0, 0.0
    for moment, step in steps:
        if depth > 0:
            seconds[depth] += moment - last
        depth, last = depth + step, moment
    left = sum(seconds.values()) / 2
    for depth in sorted(seconds, reverse=True):
        left -= seconds[depth]
        if left <= 0:
            return depth
    return 1
