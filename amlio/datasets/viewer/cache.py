"""Makes each selection once, and only for as long as some page is waiting for it."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future, wait

from amlio.datasets.format.repository import Repository
from amlio.datasets.query.cancelling import Cancellation
from amlio.datasets.viewer.selections import Choice, Selection, select

_MOST_KEPT = 6
_SECONDS_BETWEEN_LOOKS = 0.05


class _Job:
    def __init__(self, repository: Repository, choice: Choice) -> None:
        self.result: Future[Selection] = Future()
        self.cancellation = Cancellation()
        self.waiters = 0
        threading.Thread(target=self._run, args=(repository, choice), daemon=True).start()

    def has_succeeded(self) -> bool:
        return self.result.done() and self.result.exception() is None

    def _run(self, repository: Repository, choice: Choice) -> None:
        try:
            self.result.set_result(select(repository, choice, self.cancellation))
        except Exception as error:
            self.result.set_exception(error)


class SelectionCache:
    """Keeps recent selections, so that the many requests of a screen share one run of a query."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._jobs: OrderedDict[Choice, _Job] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, choice: Choice, has_left: Callable[[], bool]) -> Selection:
        """Waits for the selection. Raises ConnectionAbortedError if the asker leaves first."""
        job = self._join(choice)
        try:
            while not wait([job.result], _SECONDS_BETWEEN_LOOKS).done:
                if has_left():
                    raise ConnectionAbortedError
            return job.result.result()
        finally:
            self._leave(choice, job)

    def cancel_all(self) -> None:
        with self._lock:
            jobs = list(self._jobs.values())
        for job in jobs:
            job.cancellation.cancel()
        # Python can crash if it exits while DuckDB is at work.
        wait([job.result for job in jobs], timeout=5)

    def _join(self, choice: Choice) -> _Job:
        with self._lock:
            if choice not in self._jobs:
                self._jobs[choice] = _Job(self._repository, choice)
            self._jobs.move_to_end(choice)
            self._jobs[choice].waiters += 1
            return self._jobs[choice]

    def _leave(self, choice: Choice, job: _Job) -> None:
        with self._lock:
            job.waiters -= 1
            if not job.waiters and not job.has_succeeded():
                job.cancellation.cancel()
                del self._jobs[choice]
            idle = [key for key, each in self._jobs.items() if not each.waiters]
            for key in idle[:-_MOST_KEPT]:
                del self._jobs[key]
