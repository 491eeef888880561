"""Shares the batches ahead among worker threads, the costliest work first."""

import heapq
import itertools
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from amlio.datasets.loading.batches import Made


class Task(NamedTuple):
    cost: int
    """The bytes that it is predicted to take."""
    run: Callable[[], Any]


class Job:
    """The making of one batch. `join` gets what its tasks gave, in their order."""

    def __init__(self, tasks: list[Task], join: Callable[[list[Any]], Made]) -> None:
        self.cost = sum(task.cost for task in tasks)
        self.made: Future[Made] = Future()
        self.made_bytes = 0
        self.unstarted = dict(enumerate(tasks))
        self.unfinished = len(tasks)
        self.outcomes: list[Any] = [None] * len(tasks)
        self.join: Callable[[list[Any]], Made] | None = join


class _Queued(NamedTuple):
    """A task in the heap. `arrival` is unique, so comparisons never get as far as `job`."""

    priority: int
    arrival: int
    job: Job
    number: int

    @property
    def is_taken(self) -> bool:
        return self.number not in self.job.unstarted


class Schedule:
    """Runs the tasks of jobs on threads. Only the reading thread may call `add` and `result`."""

    def __init__(self, workers: int, most_bytes: int) -> None:
        """Work pauses while finished batches take `most_bytes`: a transform may enlarge them."""
        self._threads = ThreadPoolExecutor(workers, "amlio-decode")
        self._lock = threading.Lock()
        self._idle_workers = workers
        self._room = most_bytes
        self._queue: list[_Queued] = []
        self._arrivals = itertools.count()
        self._awaited: Job | None = None

    def add(self, job: Job) -> None:
        """Queues a job. Nothing starts before `result`, so all the first jobs are compared."""
        with self._lock:
            for number, task in job.unstarted.items():
                # Costs of one magnitude count as equal, and so keep the order of reading.
                magnitude = task.cost.bit_length()
                heapq.heappush(self._queue, _Queued(-magnitude, next(self._arrivals), job, number))

    def result(self, job: Job) -> Made:
        """Starts the idle workers, and waits for the job's batch."""
        with self._lock:
            self._awaited = job
            starting = min(self._idle_workers, len(self._queue))
            self._idle_workers -= starting
        for _ in range(starting):
            self._threads.submit(self._work)
        made = job.made.result()
        with self._lock:
            self._room += job.made_bytes
        job.made = Future()  # The queue may still name the job, and must not keep the batch.
        return made

    def close(self) -> None:
        with self._lock:
            self._queue, self._awaited = [], None
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _work(self) -> None:
        """Runs tasks until there is none to run, so that no thread ever waits for the reader."""
        while self._run_one():
            pass

    def _run_one(self) -> bool:
        with self._lock:
            chosen = self._choose()
            if chosen is None:
                self._idle_workers += 1
                return False
            job, number = chosen
            task = job.unstarted.pop(number)
        try:
            job.outcomes[number] = task.run()
        except BaseException as error:
            job.outcomes[number] = error
        with self._lock:
            job.unfinished -= 1
            is_last = not job.unfinished
        if is_last:
            self._finish(job)
        return True

    def _choose(self) -> tuple[Job, int] | None:
        """The costliest task, unless the reader is waiting for one that no worker has taken."""
        job = self._awaited
        if job and job.unstarted:
            return job, max(job.unstarted, key=lambda number: job.unstarted[number].cost)
        while self._queue and self._queue[0].is_taken:
            heapq.heappop(self._queue)  # It was taken out of turn.
        if self._queue and self._room > 0:
            queued = heapq.heappop(self._queue)
            return queued.job, queued.number
        return None

    def _finish(self, job: Job) -> None:
        outcomes, join = job.outcomes, job.join
        job.outcomes, job.join = [], None  # The queue may still name the job, so free its data.
        assert join
        try:
            for each in outcomes:
                if isinstance(each, BaseException):
                    raise each
            made = join(outcomes)
            job.made_bytes = _array_bytes(made.batch)
        except BaseException as error:
            job.made.set_exception(error)
            return
        with self._lock:
            self._room -= job.made_bytes
        job.made.set_result(made)


def _array_bytes(part: Any) -> int:
    """Estimates the bytes in a batch's arrays. For speed, a list is judged by its first value."""
    if isinstance(part, Mapping):
        return sum(map(_array_bytes, part.values()))
    if isinstance(part, tuple):
        return sum(map(_array_bytes, part))
    if isinstance(part, list):
        return len(part) * _array_bytes(part[0]) if part else 0
    return int(getattr(part, "nbytes", 0))
