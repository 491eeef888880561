"""The main loop of a loader's worker process. `processes.py` is the parent's side."""

import mmap
import os
import pickle
import socket
import struct
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from amlio.datasets.errors import reason
from amlio.datasets.loading.messages import Message, packed, receive, send, unpacked
from amlio.datasets.loading.shares import TransformFailed

PLACE = struct.Struct("<q")
"""A worker notes in a file which sample it is at. The parent reads that if the worker dies."""
POLL_SECONDS = 1.0
"""Between looks at whether the other side still wants the work."""


def serve(channel_descriptor: int, place_descriptor: int, parent: int) -> None:
    """Answers each task with its result, an error, and the error's traceback."""
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    channel = socket.socket(fileno=channel_descriptor)
    channel.settimeout(None)
    place_file = mmap.mmap(place_descriptor, PLACE.size)  # A write would cost a call each sample.

    def tell_place(place: int) -> None:
        PLACE.pack_into(place_file, 0, place)

    function: Any = None
    with suppress(EOFError, ConnectionError):
        while True:
            message = receive(channel)
            try:
                new_function, task = unpacked(message)
                if new_function:
                    function = _loaded(new_function)
                answer = _answer(function(task, tell_place))
            except SystemExit as leaving:
                os._exit(leaving.code if isinstance(leaving.code, int) else 1)
            except Exception as error:
                trace = "".join(traceback.format_exception(error.__cause__ or error))
                answer = packed((None, error, trace))
            sys.stdout.flush()  # What a transform has printed would be lost when we are killed.
            send(channel, answer)


def unsendable(error: Exception) -> TransformFailed:
    hint = 'return arrays, numbers or text, or use engine="threads"'
    return TransformFailed(f"its result cannot be sent between processes: {reason(error)}", hint)


def _end_with(parent: int) -> None:
    """Exits once the parent is gone.

    A killed parent cannot end its workers, and a busy worker does not see its socket close.
    """
    while os.getppid() == parent:
        time.sleep(POLL_SECONDS)
    os._exit(1)


def _loaded(function: bytes) -> Callable[..., Any]:
    try:
        loaded: Callable[..., Any] = pickle.loads(function)
    except Exception as error:
        hint = 'let it use only modules that can be imported, or use engine="threads"'
        raise TransformFailed(f"a worker cannot load it: {reason(error)}", hint) from error
    return loaded


def _answer(result: Any) -> Message:
    try:
        return packed((result, None, None))
    except Exception as error:
        raise unsendable(error) from error
