"""Worker processes for a loader's transform, each served by one of the loader's threads.

A process has a socket of its own, and not an executor's shared queue. So its death is noticed at
once and laid to the right sample, and the parent needs no further threads to pass batches on.
"""

import os
import queue
import socket
import subprocess
import sys
import tempfile
import threading
import weakref
from multiprocessing.connection import wait
from typing import IO, Any

from amlio.datasets.errors import DatasetError
from amlio.datasets.loading.messages import packed, receive, send, unpacked
from amlio.datasets.loading.serving import PLACE, POLL_SECONDS, unsendable
from amlio.datasets.loading.shares import TransformFailed
from amlio.datasets.workers import thread_limits

_NO_PLACE = -1
# multiprocessing would run the user's script again, and loky would start two more processes.
_PROGRAM = """
import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)  # What Ctrl-C means is for the parent to say.
sys.path, sys.argv = {path!a}, {argv!a}
from amlio.datasets.loading.serving import serve
serve({channel}, {place}, {parent})
"""


class WorkerTraceback(Exception):
    """The cause of an error in another process, as text."""


class Processes:
    """A pool of workers, which start with the first pass and end when the pool is collected."""

    def __init__(self) -> None:
        self._idle: queue.LifoQueue[_Worker] = queue.LifoQueue()
        self._count, self._owner = 0, os.getpid()

    def __reduce__(self) -> tuple[Any, ...]:
        return Processes, ()

    def start(self, count: int) -> None:
        """Starts workers without waiting, so they get ready while the first samples arrive."""
        if sys.platform == "win32":
            raise DatasetError("a loader cannot start processes on Windows", 'use engine="threads"')
        if self._owner != os.getpid():  # After a fork, the workers are still the parent's.
            self._idle, self._count, self._owner = queue.LifoQueue(), 0, os.getpid()
        while self._count < count:
            self._idle.put(_Worker())
            self._count += 1

    def run(self, function: bytes, task: Any, unwanted: threading.Event) -> Any:
        """Calls a pickled function with the task, and with a way to tell the place it is at.

        A worker keeps the function until it is given other bytes.
        """
        worker = self._idle.get()
        try:
            return worker.run(function, task, unwanted)
        finally:
            self._idle.put(worker)


class _Worker:
    def __init__(self) -> None:
        self._start()

    def _start(self) -> None:
        self._function: bytes | None = None
        self._place = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (`_end` closes it)
        self._place.truncate(PLACE.size)
        self._channel, theirs = socket.socketpair()
        self._channel.settimeout(None)
        with theirs:
            self._process = _launched(theirs.fileno(), self._place.fileno())
        owned = (self._process, self._channel, self._place)
        self._stop = weakref.finalize(self, _end, os.getpid(), *owned)

    def run(self, function: bytes, task: Any, unwanted: threading.Event) -> Any:
        if not self._is_alive():
            self._stop()
            self._start()
        message = packed((None if function == self._function else function, task))
        self._function = None
        os.pwrite(self._place.fileno(), PLACE.pack(_NO_PLACE), 0)
        try:
            send(self._channel, message)
            self._await_answer(unwanted)
            answer = receive(self._channel)
        except (EOFError, OSError):
            raise self._death() from None
        try:
            result, error, trace = unpacked(answer)
        except Exception as failure:
            raise unsendable(failure) from failure
        if error:
            raise error from WorkerTraceback(f"\n{trace}")
        self._function = function
        return result

    def _is_alive(self) -> bool:
        return self._process.poll() is None

    def _await_answer(self, unwanted: threading.Event) -> None:
        """Waits for the worker. Gives it up if its pass has ended, so that Ctrl-C is prompt."""
        while not wait([self._channel], POLL_SECONDS):
            if unwanted.is_set() or not self._is_alive():
                raise EOFError

    def _death(self) -> TransformFailed:
        (place,) = PLACE.unpack(os.pread(self._place.fileno(), PLACE.size, 0))
        self._stop()
        status = self._process.returncode
        how = f"signal {-status}" if status < 0 else f"exit status {status}"
        hint = "if it ran out of memory, lower workers or batch_size; else correct the transform"
        message = f"its process died with {how}"
        return TransformFailed(message, hint, None if place == _NO_PLACE else place)


def _launched(channel: int, place: int) -> "subprocess.Popen[bytes]":
    """A new Python that has these two descriptors, and finds the modules that this one finds."""
    path, argv = list(map(str, sys.path)), list(map(str, sys.argv))
    program = _PROGRAM.format(
        path=path, argv=argv, channel=channel, place=place, parent=os.getpid()
    )
    process = subprocess.Popen(
        [sys.executable, "-"],
        stdin=subprocess.PIPE,
        pass_fds=(channel, place),
        env=os.environ | thread_limits(),
    )
    assert process.stdin
    with process.stdin:
        process.stdin.write(program.encode())
    return process


def _end(
    owner: int, process: "subprocess.Popen[bytes]", channel: socket.socket, place: IO[bytes]
) -> None:
    if owner == os.getpid():  # A forked copy must leave its parent's workers alone.
        process.kill()
        process.wait()
    channel.close()
    place.close()
