"""What the reads of one file add up to."""

from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter

from amlio.advise.tune.spans import Spans
from amlio.mounts.tracer import Call

_LONG_STRETCH = 2**20
_SMALL_STEP = 2**12
"""Skipping no more than this, such as an archive's padding, is not a seek."""
_SMALL_STEP_IN_PAGES = 2**14
"""Copying from mapped memory touches several pages at once, and not in order."""
_PAGE_ROUNDING = 0.05
"""The share by which whole pages may exceed the ranges that a program asked for."""
_FEW_SEEKS = 8
"""In each pass over a file. Formats with an index at the end need some to be read whole."""


@dataclass
class _Stretch:
    """Reads of which each goes on where the last one ended."""

    start: int
    end: int

    def takes(self, call: Call) -> bool:
        """Grows by the read, if that is near enough. Mapped memory may be copied backwards."""
        start, end = call.offset, call.offset + call.size
        if call.is_exact:
            is_near = abs(start - self.end) <= _SMALL_STEP and end > self.end
        else:
            is_near = min(abs(start - self.end), abs(end - self.start)) <= _SMALL_STEP_IN_PAGES
        if is_near:
            self.start, self.end = min(self.start, start), max(self.end, end)
        return is_near


@dataclass
class _Visit:
    """What one thread read of one file."""

    start: float
    end: float
    covered: Spans = field(default_factory=Spans)
    stretch: _Stretch | None = None


class _Reads:
    def __init__(self) -> None:
        self.all_bytes = 0
        self.covered = Spans()
        self.stretches: list[_Stretch] = []
        self.visits: dict[int, _Visit] = {}

    def add(self, call: Call, thread_came: float) -> None:
        start, end = call.offset, call.offset + call.size
        visit = self.visits.setdefault(call.thread, _Visit(thread_came, call.end))
        visit.end = call.end
        visit.covered.add(start, end)
        self.covered.add(start, end)
        self.all_bytes += call.size
        # A pool's threads take turns at one stretch.
        for stretch in (visit.stretch, *self.stretches[-1:]):
            if stretch and stretch.takes(call):
                visit.stretch = stretch
                return
        visit.stretch = _Stretch(start, end)
        self.stretches.append(visit.stretch)


class FileReads:
    def __init__(self, size: int, *, is_by_name: bool) -> None:
        self._size, self.is_by_name = size, is_by_name
        self._direct, self._paged = _Reads(), _Reads()
        self.threads: dict[int, float] = {}
        """When each first opened or read the file."""

    def add(self, call: Call) -> None:
        came = self.threads.setdefault(call.thread, call.start)
        size = min(call.size, self._size - call.offset)  # The job may have made the file longer.
        if size > 0:
            reads = self._direct if call.is_exact else self._paged
            reads.add(call if size == call.size else call._replace(size=size), came)

    @property
    def _only_paged_bytes(self) -> int:
        paged, direct = self._paged.covered, self._direct.covered
        return int((paged | direct).length - direct.length) if paged.length else 0

    @property
    def is_exact(self) -> bool:
        """Whether the direct reads account for nearly all bytes.

        Pages that are also read directly were only asked for ahead, as pyarrow does.
        """
        return self._only_paged_bytes <= self._paged.covered.length * _PAGE_ROUNDING

    @property
    def _counted(self) -> list[_Reads]:
        return [self._direct] if self.is_exact else [self._direct, self._paged]

    @property
    def bytes_read(self) -> int:
        return int(self._direct.covered.length) + (0 if self.is_exact else self._only_paged_bytes)

    @property
    def all_bytes(self) -> int:
        read_again = sum(reads.all_bytes - int(reads.covered.length) for reads in self._counted)
        return self.bytes_read + read_again

    @property
    def scattered_bytes(self) -> int:
        """The bytes of short stretches that took a seek to reach."""
        stretches = [each for reads in self._counted for each in reads.stretches if each.start]
        short = [size for each in stretches if (size := each.end - each.start) < _LONG_STRETCH]
        if not short:
            return 0
        has_few_seeks = len(short) <= _FEW_SEEKS * self.all_bytes / self.bytes_read
        return 0 if has_few_seeks and self.bytes_read >= self._size / 2 else sum(short)

    @property
    def is_shared(self) -> bool:
        """Whether threads read different parts of it at the same time."""
        visits = [visit for reads in self._counted for visit in reads.visits.values()]
        return any(
            later.start < earlier.end and list(later.covered) != list(earlier.covered)
            for earlier, later in pairwise(sorted(visits, key=attrgetter("start")))
        )
