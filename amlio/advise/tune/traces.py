"""Works out from the calls of a traced run how an input was read."""

import heapq
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter

from amlio.advise.tune.readings import Pattern, Reading
from amlio.backends.local.delivery import Trace
from amlio.mounts.fuse_protocol import Op
from amlio.mounts.tracer import Call

_LONG_STRETCH = 2**20
_SMALL_STEP = 2**12
"""Skipping no more than this, such as an archive's padding, is not a seek."""
_FEW_SEEKS = 8
"""In each pass over a file. Formats with an index at the end need some to be read whole."""
_LONG_PAUSE = 0.25
"""A thread that pauses for this share of the whole reading is no reader meanwhile."""


class _Spans:
    """A set of numbers, such as offsets or moments, kept as ranges in order."""

    def __init__(self) -> None:
        self._edges: list[float] = []

    def add(self, start: float, end: float) -> None:
        first, last = bisect_left(self._edges, start), bisect_right(self._edges, end)
        # An odd index lies within a range, whose own edge then stands.
        self._edges[first:last] = [
            edge for edge, at in ((start, first), (end, last)) if at % 2 == 0
        ]

    def __iter__(self) -> Iterator[tuple[float, float]]:
        return zip(self._edges[::2], self._edges[1::2], strict=True)

    @property
    def length(self) -> float:
        return sum(end - start for start, end in self)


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
    covered: _Spans = field(default_factory=_Spans)
    stretch: _Stretch | None = None


@dataclass
class _File:
    is_by_name: bool
    visits: dict[int, _Visit] = field(default_factory=dict)
    covered: _Spans = field(default_factory=_Spans)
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


class Tally:
    """The calls to one input. Replicas hold the same files, and each shard holds its own."""

    def __init__(self, traces: list[Trace], since: float, *, are_shards: bool) -> None:
        self._traces = traces
        self._sizes: dict[tuple[int, str], int] = {}
        self._files: dict[tuple[int, str], _File] = {}
        self._listed: set[tuple[int, str]] = set()
        self._threads: dict[int, _Spans] = defaultdict(_Spans)
        self._waits = _Spans()
        self._most_at_once = [0] * len(traces)
        self._is_exact = True
        for copy, trace in enumerate(traces):
            for name, file in trace.data.files.items():
                self._sizes[copy if are_shards else 0, name] = file.entry.size
        streams = (_numbered(copy, trace.tracer.calls()) for copy, trace in enumerate(traces))
        for _, copy, call in heapq.merge(*streams):
            if call.start >= since:  # Before that, it was amlio that looked.
                self._add(copy, (copy if are_shards else 0, call.name), call)

    def _add(self, copy: int, key: tuple[int, str], call: Call) -> None:
        self._waits.add(call.start, call.end)
        if call.op == Op.READDIR:
            self._listed.add((copy, call.name))
        if key not in self._sizes:  # A folder, or a file that the job wrote itself.
            return
        self._threads[call.thread].add(call.start, call.end)
        self._most_at_once[copy] = max(self._most_at_once[copy], call.at_once)
        if call.op == Op.LOOKUP:
            return
        if key not in self._files:
            is_listed = (copy, call.name.rpartition("/")[0]) in self._listed
            self._files[key] = _File(not is_listed and not self._traces[copy].data.is_file)
        # The job may have made the file longer.
        size = max(0, min(call.size, self._sizes[key] - call.offset))
        self._files[key].add(call if size == call.size else call._replace(size=size))
        self._is_exact &= call.is_exact

    def reading(self, seconds: float) -> Reading:
        """`seconds` are those of the run, without what tracing added."""
        files = self._files.values()
        all_bytes = sum(file.all_bytes for file in files)
        bytes_read = int(sum(file.covered.length for file in files))
        scattered = sum(file.scattered_bytes(self._sizes[key]) for key, file in self._files.items())
        pattern = Pattern.SEEKING if scattered > all_bytes / 2 else Pattern.SEQUENTIAL
        downloading = sum(trace.download_seconds for trace in self._traces)
        waited, readers = downloading + self._waits.length, self._readers()
        shared_bytes = sum(file.all_bytes for file in files if file.is_shared)
        return Reading(
            files=len(self._sizes),
            bytes=sum(self._sizes.values()),
            files_read=len(files),
            bytes_read=bytes_read,
            pattern=pattern if files else Pattern.UNREAD,
            readers=readers,
            passes=all_bytes / bytes_read if bytes_read else 1.0,
            waiting=waited / max(seconds, waited) if waited else 0.0,
            by_name=sum(file.is_by_name for file in files) > len(files) / 2,
            shares_files=readers > 1 and shared_bytes > all_bytes / 2,
            is_exact=self._is_exact,
            is_downloaded=downloading > 0,
            is_copy=any(trace.is_copy for trace in self._traces),
        )

    def _readers(self) -> int:
        """A thread counts between its reads too, since it computes with what it has read."""
        reading = {thread for file in self._files.values() for thread in file.visits}
        if not reading:
            return 0
        calls = [list(self._threads[thread]) for thread in reading]
        whole = max(each[-1][1] for each in calls) - min(each[0][0] for each in calls)
        spells = [spell for each in calls for spell in _joined(each, whole * _LONG_PAUSE)]
        # Threads that only take turns are one reader.
        return min(_usual_overlap(spells), sum(self._most_at_once))


def _numbered(copy: int, calls: Iterable[Call]) -> Iterator[tuple[float, int, Call]]:
    return ((call.end, copy, call) for call in calls)


def _joined(spans: list[tuple[float, float]], gap: float) -> list[tuple[float, float]]:
    """The spans, with those made one that are no more than `gap` apart."""
    joined = spans[:1]
    for start, end in spans[1:]:
        if start - joined[-1][1] <= gap:
            joined[-1] = (joined[-1][0], end)
        else:
            joined.append((start, end))
    return joined


def _usual_overlap(spans: list[tuple[float, float]]) -> int:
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
