"""Copies what a job's processes print to their logs and to the screen."""

import os
import selectors
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from amlio.backends.local.prefixing import Prefixer
from amlio.diagnostics.reporter import Reporter

_READ_BYTES = 65536
_LARGEST_PIPE_BYTES = 2**20
_PAUSE_SECONDS = 0.02


class Pipe(NamedTuple):
    file: IO[bytes]
    is_stderr: bool
    log: Path
    prefixer: Prefixer


class Capture:
    """Reads the pipes in a thread, from `start` to `finish`.

    If a log cannot be written, the output still reaches the screen.
    """

    def __init__(self, reporter: Reporter) -> None:
        self._reporter, self._pipes = reporter, selectors.DefaultSelector()
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self.failure: OSError | None = None
        """Why the logs stop short."""

    def add(self, pipe: Pipe) -> None:
        os.set_blocking(pipe.file.fileno(), False)
        self._pipes.register(pipe.file, selectors.EVENT_READ, pipe)

    def start(self) -> None:
        self._thread.start()

    def linger(self, seconds: float) -> None:
        """Waits for the processes that still hold a pipe, such as `tee` in `exec > >(tee log)`."""
        self._thread.join(seconds)

    def finish(self) -> None:
        """Takes what is left in the pipes. A process that escaped may never close its own."""
        self._ended.set()
        if self._thread.is_alive():
            self._thread.join()
        for pipe in [key.data for key in self._pipes.get_map().values()]:
            for _ in range(_LARGEST_PIPE_BYTES // _READ_BYTES):
                if not self._take(pipe):
                    break
            self._close(pipe)
        self._pipes.close()

    def _follow(self) -> None:
        while self._pipes.get_map() and not self._ended.is_set():
            if self._reporter.is_behind:  # The job then waits, as it would in a shell's pipe.
                self._ended.wait(_PAUSE_SECONDS)
                continue
            for key, _ in self._pipes.select(_PAUSE_SECONDS):
                if self._take(key.data) == b"":
                    self._close(key.data)

    def _take(self, pipe: Pipe) -> bytes | None:
        """Passes on and returns one read: empty at the pipe's end, and None if the pipe is idle."""
        data = None
        with suppress(BlockingIOError):
            data = os.read(pipe.file.fileno(), _READ_BYTES)
        if data:
            self._save(pipe.log, data)
            self._reporter.job_output(pipe.prefixer.feed(data), stderr=pipe.is_stderr)
        return data

    def _save(self, log: Path, data: bytes) -> None:
        if self.failure:
            return  # A log with a gap in it would mislead.
        try:
            with log.open("ab") as file:
                file.write(data)
        except OSError as error:
            self.failure = error

    def _close(self, pipe: Pipe) -> None:
        self._pipes.unregister(pipe.file)
        pipe.file.close()
        self._reporter.job_output(pipe.prefixer.rest(), stderr=pipe.is_stderr)
