"""Runs a limited number of steps or trials at once."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from amlio.backends import JobResult
from amlio.system.signals import interrupts_held, sharing_interrupts
from amlio.system.threads import take_finished


class Work(NamedTuple):
    run: Callable[[], JobResult]
    then: Callable[[JobResult], None]
    """Called on the thread that started the work, so what it changes needs no lock."""


class Workers:
    def __init__(self, most: int) -> None:
        self._most = most
        self._pool = ThreadPoolExecutor(most, initializer=sharing_interrupts())
        self._running: dict[Future[JobResult], Work] = {}

    @property
    def has_room(self) -> bool:
        return len(self._running) < self._most

    def start(self, work: Work) -> None:
        if self._most == 1:  # On the main thread, it can draw progress bars.
            work.then(work.run())
        else:
            self._running[self._pool.submit(work.run)] = work

    def wait_for_one(self) -> None:
        """Waits until some work ends and calls its `then`. Returns at once if nothing runs."""
        if self._running:
            for future in take_finished(set(self._running)):
                self._running.pop(future).then(future.result())

    def wait_for_all(self) -> None:
        """Waits for the running work and drops its results. Tell the work to stop first."""
        with interrupts_held():
            self._pool.shutdown()
