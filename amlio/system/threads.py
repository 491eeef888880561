"""Work on threads: many transfers at once, work with a deadline, and work that is done once."""

import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar, cast

from amlio.system.signals import interrupts_held

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
WORKERS = 8  # Within the HTTP library's pool of ten connections to a host.
_SECONDS_BETWEEN_LOOKS = 0.1


class _Worker(threading.local):
    stopped = threading.Event()
    """Each worker gets that of its pool. This one, for other threads, is never set."""


_worker = _Worker()


def in_parallel(
    work: Callable[[_Item], _Result], items: Iterable[_Item], workers: int, stopped: threading.Event
) -> Iterator[_Result]:
    """Yields results as they finish. After a failure or Ctrl-C, `stopped` is set for the rest."""
    pool = ThreadPoolExecutor(workers, initializer=setattr, initargs=(_worker, "stopped", stopped))
    running: set[Future[_Result]] = set()
    try:
        for item in items:
            running.add(pool.submit(work, item))
            if len(running) >= 2 * workers:
                yield from (future.result() for future in take_finished(running))
        while running:
            yield from (future.result() for future in take_finished(running))
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)


def take_finished(running: set[Future[_Result]]) -> set[Future[_Result]]:
    """Waits for at least one to finish, and takes those that have out of the set."""
    done: set[Future[_Result]] = set()
    while not done:
        with interrupts_held():  # One that broke into `wait` could leave a future locked.
            done = wait(running, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED).done
    running -= done
    return done


def pause(seconds: float) -> None:
    """Sleeps. In work that `in_parallel` runs, raises InterruptedError once that is to stop."""
    if _worker.stopped.wait(seconds):
        raise InterruptedError


def within(seconds: float, work: Callable[[], _Result]) -> _Result:
    """Returns the work's result, or raises TimeoutError and leaves the work running."""
    outcome: Future[_Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    if not wait([outcome], seconds).done:
        raise TimeoutError
    return outcome.result()


class Once:
    """Does each piece of work once. A second thread that wants it waits for the first."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._results: dict[Hashable, Any] = {}

    def __call__(self, key: Hashable, work: Callable[[], _Result]) -> _Result:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results:
                self._results[key] = work()
            return cast(_Result, self._results[key])
