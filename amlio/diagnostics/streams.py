"""Writes bytes to stdout or stderr, whose reader may be slow, or may have gone away."""

import queue
import select
import threading
from contextlib import suppress
from typing import TextIO

_MOST_WAITING_BYTES = 8 * 2**20


def write_all(stream: TextIO | None, data: bytes) -> None:
    if stream is None:  # It was closed before Python started.
        return
    # A reader that has gone away (`| head`, a closed terminal) must not end the job.
    with suppress(OSError):
        stream.flush()
        if not hasattr(stream, "buffer"):  # A notebook's streams take text only.
            stream.write(data.decode(errors="replace"))
            stream.flush()
            return
        # Past the buffer: Python aborts at exit if a blocked thread holds a buffer's lock.
        raw = getattr(stream.buffer, "raw", stream.buffer)
        while data:
            if (written := raw.write(data)) is None:  # The pipe is non-blocking, and full.
                select.select([], [raw], [])
            data = data[written or 0 :]
        stream.flush()


class Relay:
    """Writes in order from a thread of its own, so that no caller waits for the reader."""

    def __init__(self) -> None:
        self._waiting: queue.SimpleQueue[tuple[TextIO, bytes] | None] = queue.SimpleQueue()
        self._given = self._written = 0
        self._thread = threading.Thread(target=self._pass_on, daemon=True)
        self._thread.start()

    @property
    def is_behind(self) -> bool:
        return self._given - self._written > _MOST_WAITING_BYTES

    def write(self, stream: TextIO, data: bytes) -> None:
        self._given += len(data)
        self._waiting.put((stream, data))

    def close(self, seconds: float | None) -> None:
        """Waits that long for the reader to take the rest."""
        self._waiting.put(None)
        self._thread.join(seconds)

    def _pass_on(self) -> None:
        for stream, data in iter(self._waiting.get, None):
            write_all(stream, data)
            self._written += len(data)
