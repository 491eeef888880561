"""Works out from the calls of a traced run how an input was read."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from amlio.advise.tune.file_reads import FileReads
from amlio.advise.tune.readings import Pattern, TracedReading
from amlio.advise.tune.spans import Spans, joined, usual_overlap
from amlio.backends.local.measuring import Trace
from amlio.mounts.fuse_protocol import Op
from amlio.mounts.tracer import Call

_OVERHEAD_PER_CPU_SECOND = 2
"""A traced call costs the tracer's own work, and about as much for the switches to it and back."""
_LONG_PAUSE = 0.25
"""A thread that pauses for this share of the whole reading is no reader meanwhile."""


class InputCalls:
    """The calls to one input. Replicas hold the same files, and each shard holds its own."""

    def __init__(self, traces: list[Trace], since: float, *, are_shards: bool) -> None:
        self._traces = traces
        self._sizes: dict[tuple[int, str], int] = {}
        self._files: dict[tuple[int, str], FileReads] = {}
        self._listed: set[tuple[int, str]] = set()
        self._threads: dict[int, Spans] = defaultdict(Spans)
        self._waits = Spans()
        self._is_written = False
        self._most_at_once = [0] * len(traces)
        for copy, trace in enumerate(traces):
            for name, file in trace.data.files.items():
                self._sizes[copy if are_shards else 0, name] = file.entry.size
        streams = (_numbered(copy, trace.tracer.calls()) for copy, trace in enumerate(traces))
        for _, copy, call in heapq.merge(*streams):
            if call.start >= since:  # Before that, it was amlio that looked.
                self._add(copy, (copy if are_shards else 0, call.name), call)

    def _add(self, copy: int, key: tuple[int, str], call: Call) -> None:
        if call.op == Op.WRITE:
            self._is_written = True
            return
        self._waits.add(call.start, call.end)
        if call.op == Op.READDIR:
            self._listed.add((copy, call.name))
        if key not in self._sizes:  # A folder, or a file that the job wrote itself.
            return
        self._threads[call.thread].add(call.start, call.end)
        self._most_at_once[copy] = max(self._most_at_once[copy], call.at_once)
        if call.op not in (Op.OPEN, Op.READ):
            return
        if key not in self._files:
            is_listed = (copy, call.name.rpartition("/")[0]) in self._listed
            is_by_name = not is_listed and not self._traces[copy].data.is_file
            self._files[key] = FileReads(self._sizes[key], is_by_name=is_by_name)
        self._files[key].add(call)

    @property
    def overhead(self) -> float:
        """The seconds that tracing added to the run. Several readers hide about half of them."""
        cpu_seconds = sum(trace.tracer.cpu_seconds or 0 for trace in self._traces)
        return _OVERHEAD_PER_CPU_SECOND * cpu_seconds / (2 if self._readers > 1 else 1)

    def reading(self, seconds: float) -> TracedReading:
        """Sums up the calls. `seconds` is the run's time, without what tracing added."""
        files = self._files.values()
        all_bytes = sum(file.all_bytes for file in files)
        bytes_read = sum(file.bytes_read for file in files)
        scattered = sum(file.scattered_bytes for file in files)
        pattern = Pattern.SEEKING if scattered > all_bytes / 2 else Pattern.SEQUENTIAL
        downloading = sum(trace.download_seconds for trace in self._traces)
        waited, readers = downloading + self._waits.length, self._readers
        shared_bytes = sum(file.all_bytes for file in files if file.is_shared)
        return TracedReading(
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
            is_exact=all(file.is_exact for file in files),
            is_downloaded=downloading > 0,
            is_copy=any(trace.is_copy for trace in self._traces),
            opened_bytes=sum(self._sizes[key] for key in self._files),
            is_written=self._is_written,
        )

    @cached_property
    def _readers(self) -> int:
        """How many threads usually read at once.

        A thread counts between its reads too, since it computes with what it has read.
        """
        reading = {thread for file in self._files.values() for thread in file.threads}
        if not reading:
            return 0
        calls = [list(self._threads[thread]) for thread in reading]
        whole = max(each[-1][1] for each in calls) - min(each[0][0] for each in calls)
        spells = [spell for each in calls for spell in joined(each, whole * _LONG_PAUSE)]
        # Threads that only take turns are one reader.
        return min(usual_overlap(spells), sum(self._most_at_once))


def _numbered(copy: int, calls: Iterable[Call]) -> Iterator[tuple[float, int, Call]]:
    return ((call.end, copy, call) for call in calls)
