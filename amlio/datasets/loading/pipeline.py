"""Keeps fetching and decoding ahead of the reader, within a memory budget."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from amlio.datasets.format.chunks import LONGEST_READ
from amlio.datasets.loading.batches import Batcher, Made, Pass
from amlio.datasets.loading.decoder import Decoder
from amlio.datasets.loading.loads import Load, Piece
from amlio.datasets.loading.order import Seed
from amlio.datasets.loading.schedule import Job, Schedule, Task
from amlio.datasets.threads import FETCHERS

_SAMPLES_AHEAD = 2048  # Under half a window. With more, a third load would often be held.
_SAMPLES_AHEAD_OF_DECODING = 512  # With no transform, no sample is slow unforeseen.
_FEWEST_AHEAD, _MOST_AHEAD = 4, 32  # Batches for each worker.
_COSTLY_BYTES = 2 * 2**20  # To decode this takes far longer than to hand it to another worker.


class Budget(NamedTuple):
    """How `memory` is divided. Two loads, the requests and the batches ahead take 80% of it."""

    load: int
    longest_read: int
    batches: int

    @classmethod
    def of(cls, memory: int) -> "Budget":
        longest_read = min(memory // (8 * FETCHERS), LONGEST_READ)
        return cls(load=memory // 5, longest_read=longest_read, batches=memory // 4)


def stream(
    loads: Iterator[Load],
    sizes: Iterable[int],
    batcher: Batcher,
    seed: Seed,
    workers: int,
    budget: Budget,
) -> Generator[Made, None, None]:
    """Yields a batch of each of the `sizes`, in order, while threads make the following ones."""
    fetchers = ThreadPoolExecutor(FETCHERS, "amlio-fetch")
    long_readers = fetchers
    if batcher.decoder.repository.store.is_on_a_disk():
        # A few keep a disk busy. The allocator holds on to freed memory for each thread.
        long_readers = ThreadPoolExecutor(max(workers // 2, 2), "amlio-fetch")
    work = Pass(batcher, seed, fetchers, workers)
    schedule = Schedule(workers, budget.batches)

    def started(load: Load) -> _Costed:
        load.start(fetchers, long_readers, budget.longest_read)
        return _Costed(load, batcher.decoder, may_share=workers > 1)

    ahead: deque[Job] = deque()
    cost_ahead = 0
    samples_ahead = _SAMPLES_AHEAD_OF_DECODING if batcher.transform is None else _SAMPLES_AHEAD
    try:
        for size, stretches in _cut(map(started, loads), sizes):
            job = _job(work, stretches)
            depth = min(max(samples_ahead // size, _FEWEST_AHEAD * workers), _MOST_AHEAD * workers)
            while ahead and (len(ahead) >= depth or cost_ahead + job.cost > budget.batches):
                cost_ahead -= ahead[0].cost
                yield schedule.result(ahead.popleft())
            schedule.add(job)
            ahead.append(job)
            cost_ahead += job.cost
        while ahead:
            yield schedule.result(ahead.popleft())
    finally:
        schedule.close()
        work.end()
        for threads in (fetchers, long_readers):
            threads.shutdown(wait=False, cancel_futures=True)


class _Stretch(NamedTuple):
    piece: Piece
    cost: int
    is_costly: bool
    """If so, it is one sample, which gets a worker to itself."""


class _Costed:
    """A load, and what its samples will cost."""

    def __init__(self, load: Load, decoder: Decoder, *, may_share: bool) -> None:
        self.load, self.rows = load, len(load.table)
        decoded = load.decoded_bytes(decode=decoder.decode, frames=decoder.frames)
        self._totals = np.concatenate([[0], np.cumsum(2 * decoded)])  # Stacking copies samples.
        # A video is slow to decode however few bytes come of it.
        has_videos = decoder.decode and any(c.type == "video" for c in decoder.columns.values())
        is_costly = (decoded >= _COSTLY_BYTES) | has_videos
        self._costly = set(np.flatnonzero(is_costly).tolist()) if may_share else set()

    def stretches(self, start: int, stop: int) -> Iterator[_Stretch]:
        """The rows, cut before and after each costly one."""
        if self._costly:
            for row in sorted(self._costly.intersection(range(start, stop))):
                if start < row:
                    yield self._stretch(start, row)
                yield self._stretch(row, row + 1)
                start = row + 1
        if start < stop:
            yield self._stretch(start, stop)

    def _stretch(self, start: int, stop: int) -> _Stretch:
        cost = int(self._totals[stop] - self._totals[start])
        return _Stretch(Piece(self.load, start, stop), cost, start in self._costly)


def _cut(loads: Iterator[_Costed], sizes: Iterable[int]) -> Iterator[tuple[int, list[_Stretch]]]:
    """Each batch's size and rows.

    The next load is fetched once half of this one is cut. By then the last has been let go.
    """
    current, following, at = None, None, 0
    for size in sizes:
        stretches: list[_Stretch] = []
        wanted = size
        while wanted:
            if current is None or at == current.rows:
                current = following or next(loads)
                following, at = None, 0
            elif 2 * at > current.rows:
                following = following or next(loads, None)
            stop = min(at + wanted, current.rows)
            stretches += current.stretches(at, stop)
            wanted -= stop - at
            at = stop
        yield size, stretches


def _job(work: Pass, stretches: list[_Stretch]) -> Job:
    """The job for one batch. Each costly sample is a task, and so is each run between them."""
    shares = [[stretches[0]]]
    for stretch in stretches[1:]:
        if stretch.is_costly or shares[-1][-1].is_costly:
            shares.append([])
        shares[-1].append(stretch)
    parts = [[stretch.piece for stretch in share] for share in shares]
    tasks = [
        Task(
            sum(stretch.cost for stretch in share),
            partial(work.share, pieces, is_whole_batch=len(shares) == 1),
        )
        for share, pieces in zip(shares, parts, strict=True)
    ]
    return Job(tasks, partial(work.join, parts))
