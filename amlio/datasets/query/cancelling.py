"""Lets another thread stop a query."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from amlio.datasets.errors import DatasetError

_SECONDS_BETWEEN_LOOKS = 0.02


class QueryCancelled(DatasetError):
    """The query was stopped on request, and has no result."""


class Cancellation:
    """Give it to a query, and call `cancel` from any thread, before or while the query runs."""

    def __init__(self) -> None:
        self._cancelled = threading.Event()

    def cancel(self) -> None:
        self._cancelled.set()

    def check(self) -> None:
        """Raises `QueryCancelled` once `cancel` has been called."""
        if self._cancelled.is_set():
            raise QueryCancelled("the query was cancelled", "run it again") from None

    @contextmanager
    def interrupting(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """Calls `interrupt` from the time of `cancel` until the block ends.

        Once would not do: DuckDB forgets an interrupt that comes between two statements.
        """
        ended = threading.Event()

        def watch() -> None:
            while not ended.wait(_SECONDS_BETWEEN_LOOKS):
                if self._cancelled.is_set():
                    interrupt()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()
