"""Worker processes for a loader's transform, each served by one of the loader's threads.

A process has a socket of its own, and not an executor's shared queue. So its death is noticed at
once and laid to the right sample, and the parent needs no further threads to pass batches on.
"""

import mmap
import os
import pickle
import queue
import signal
import socket
import struct
import sys
import tempfile
import threading
import time
import traceback
import weakref
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import current_process
from multiprocessing.connection import wait
from typing import Any

from amlio.datasets.errors import DatasetError, reason
from amlio.datasets.loading.messages import Message, packed, receive, send, unpacked

_NUMBER = struct.Struct("<q")
_NO_PLACE = -1
_PATIENCE_SECONDS = 1.0  # Between looks at whether the other side still wants the work.
_STARTING = threading.Lock()


class WorkerFailed(Exception):
    """`place` is that of the sample at which it happened, if that is known."""

    def __init__(self, said: str, hint: str, place: int | None = None) -> None:
        super().__init__(said, hint, place)
        self.said, self.hint, self.place = said, hint, place


class WorkerTraceback(Exception):
    """The cause of an error in another process, as text."""


class Processes:
    """They start with the first pass, and end when this object is collected."""

    def __init__(self) -> None:
        self._idle: queue.LifoQueue[_Worker] = queue.LifoQueue()
        self._count, self._owner = 0, os.getpid()

    def __reduce__(self) -> tuple[Any, ...]:
        return Processes, ()

    def start(self, count: int) -> None:
        """Does not wait for them, so they get ready while the first samples are fetched."""
        if current_process().daemon or sys.platform == "win32":
            message = "a loader cannot start processes in a daemon process, nor on Windows"
            raise DatasetError(message, 'use engine="threads"')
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
        self._function: bytes | None = None
        self._start()

    def run(self, function: bytes, task: Any, unwanted: threading.Event) -> Any:
        if not self._process.is_alive():
            self._stop()
            self._start()
        message = packed((None if function == self._function else function, task))
        self._function = None
        os.pwrite(self._progress.fileno(), _NUMBER.pack(_NO_PLACE), 0)
        try:
            send(self._channel, message)
            self._await_answer(unwanted)
            answer = receive(self._channel)
        except (EOFError, OSError):
            raise self._death() from None
        try:
            result, error, trace = unpacked(answer)
        except Exception as failure:
            raise _unsendable(failure) from failure
        if error:
            raise error from WorkerTraceback(f"\n{trace}")
        self._function = function
        return result

    def _start(self) -> None:
        """loky, unlike multiprocessing, does not run the user's script again."""
        from loky.backend import get_context

        self._function = None
        # Each worker's libraries would otherwise start a thread for every core.
        limits = {
            name: os.environ.get(name, "1") for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS")
        }
        self._channel, theirs = socket.socketpair()
        self._channel.settimeout(None)
        self._progress = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (`_end` closes it)
        self._progress.truncate(_NUMBER.size)
        with theirs, _STARTING:
            process = get_context("loky").Process(
                target=_serve, args=(theirs, os.getpid()), daemon=True, env=limits
            )
            process.start()
            socket.send_fds(self._channel, [b"."], [self._progress.fileno()])
        self._process: Any = process
        owned = (process, self._channel, self._progress)
        self._stop: Callable[[], object] = weakref.finalize(self, _end, os.getpid(), *owned)

    def _await_answer(self, unwanted: threading.Event) -> None:
        """A worker that is stuck in a pass which has ended is given up, so Ctrl-C is prompt."""
        while not wait([self._channel], _PATIENCE_SECONDS):
            if unwanted.is_set() or not self._process.is_alive():
                raise EOFError

    def _death(self) -> WorkerFailed:
        (place,) = _NUMBER.unpack(os.pread(self._progress.fileno(), _NUMBER.size, 0))
        self._stop()
        status = self._process.exitcode
        how = f"signal {-status}" if status and status < 0 else f"exit status {status}"
        hint = "if it ran out of memory, lower workers or batch_size; else correct the transform"
        said = f"its process died with {how}"
        return WorkerFailed(said, hint, None if place == _NO_PLACE else place)


def _end(owner: int, process: Any, channel: socket.socket, progress: Any) -> None:
    channel.close()
    progress.close()
    if owner == os.getpid() and process.is_alive():
        with suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGKILL)
        process.join()


def _serve(channel: socket.socket, parent: int) -> None:
    """The life of a worker."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # What Ctrl-C means is for the parent to say.
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    channel.settimeout(None)
    _, (descriptor,), _, _ = socket.recv_fds(channel, 1, 1)
    progress = mmap.mmap(descriptor, _NUMBER.size)  # The parent reads it if this process dies.

    def tell_place(place: int) -> None:
        _NUMBER.pack_into(progress, 0, place)

    function: Any = None
    with suppress(EOFError, ConnectionError):
        while True:
            message = receive(channel)
            try:
                pickled, task = unpacked(message)
                function = _loaded(pickled) if pickled else function
                answer = _answer(function(task, tell_place))
            except SystemExit as leaving:
                os._exit(leaving.code if isinstance(leaving.code, int) else 1)
            except Exception as error:
                trace = "".join(traceback.format_exception(error.__cause__ or error))
                answer = packed((None, error, trace))
            sys.stdout.flush()  # What a transform has printed would be lost when we are killed.
            send(channel, answer)


def _end_with(parent: int) -> None:
    """A killed parent cannot end its workers, and a busy one does not see its socket close."""
    while os.getppid() == parent:
        time.sleep(_PATIENCE_SECONDS)
    os._exit(1)


def _loaded(function: bytes) -> Callable[..., Any]:
    try:
        loaded: Callable[..., Any] = pickle.loads(function)
    except Exception as error:
        hint = 'let it use only modules that can be imported, or use engine="threads"'
        raise WorkerFailed(f"a worker cannot load it: {reason(error)}", hint) from error
    return loaded


def _answer(result: Any) -> Message:
    try:
        return packed((result, None, None))
    except Exception as error:
        raise _unsendable(error) from error


def _unsendable(error: Exception) -> WorkerFailed:
    hint = 'return arrays, numbers or text, or use engine="threads"'
    return WorkerFailed(f"its result cannot be sent between processes: {reason(error)}", hint)
