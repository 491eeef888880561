"""What the reads of one file add up to."""

from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter

from amlio.advise.tune.spans import Spans
from amlio.mounts.tracer import Call

_LONG_STRETCH = 2**20
_SMALL_STEP = 2**12
"""Skipping no more than this, such as an archive's padding, is not a seek."""
_FEW_SEEKS = 8
"""In each pass over a file. Formats with an index at the end need some to be read whole."""


@dataclass
class _Stretch:
    """Reads of which each goes on where the last one ended."""

    start: int
    end: int


@dataclass
class _Visit:
    """What one thread did in one file."""

    start: float
    end: float
    covered: Spans = field(default_factory=Spans)
    stretch: _Stretch | None = None


@dataclass
class FileReads:
    is_by_name: bool
    visits: dict[int, _Visit] = field(default_factory=dict)
    covered: Spans = field(default_factory=Spans)
    stretches: list[_Stretch] = field(default_factory=list)
    all_bytes: int = 0

    def add(self, call: Call) -> None:
        visit = self.visits.setdefault(call.thread, _Visit(call.start, call.end))
        visit.end = call.end
        if not call.size:
            return
        start, end = call.offset, call.offset + call.size
        self.all_bytes += call.size
        self.covered.add(start, end)
        visit.covered.add(start, end)
        # A pool's threads take turns at one stretch.
        for stretch in (visit.stretch, *self.stretches[-1:]):
            if stretch and abs(start - stretch.end) <= _SMALL_STEP and end > stretch.end:
                stretch.end, visit.stretch = end, stretch
                return
        visit.stretch = _Stretch(start, end)
        self.stretches.append(visit.stretch)

    def scattered_bytes(self, size: int) -> int:
        """Those of short stretches that took a seek to reach."""
        lengths = [each.end - each.start for each in self.stretches if each.start]
        short = [length for length in lengths if length < _LONG_STRETCH]
        covered = self.covered.length
        if short and covered >= size / 2 and len(short) <= _FEW_SEEKS * self.all_bytes / covered:
            return 0
        return sum(short)

    @property
    def is_shared(self) -> bool:
        visits = [each for each in self.visits.values() if each.covered.length]
        visits.sort(key=attrgetter("start"))
        return any(
            later.start < earlier.end and list(later.covered) != list(earlier.covered)
            for earlier, later in pairwise(visits)
        )
