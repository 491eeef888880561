"""Counts the machine's cores, and spreads pure Python work over them."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from amlio.diagnostics import secrets

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_LEAST_SHARE = 50  # With fewer items, a process costs more than it saves.
_MOST_PROCESSES = 8


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_all_cores(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """Maps `work` over the items in forked processes, and returns the results in order.

    The work must change nothing, and its results must be picklable.
    """
    processes = min(_cores_to_fork_on(), _MOST_PROCESSES, len(items) // _LEAST_SHARE)
    if processes < 2:
        return list(map(work, items))
    shares = [items[first::processes] for first in range(processes)]
    pipes = [_started(work, share) for share in shares[1:]]
    done = [list(map(work, shares[0]))]
    for share, pipe in zip(shares[1:], pipes, strict=True):
        # What went wrong in another process will go wrong here too, where it can be reported.
        done.append(_received(pipe) or list(map(work, share)))
    return [done[index % processes][index // processes] for index in range(len(items))]


def _cores_to_fork_on() -> int:
    """How many processes to use.

    Only a fork starts quickly enough, and it is safe only on Linux and without other threads.
    """
    if sys.platform != "linux" or threading.active_count() > 1:
        return 1
    return cores()


def _started(work: Callable[[_Item], _Result], share: Sequence[_Item]) -> "Connection | None":
    import multiprocessing

    def work_and_send() -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        try:
            receiving.close()
            sending.send((list(map(work, share)), secrets.remembered()))
        finally:
            os._exit(0)

    try:
        receiving, sending = multiprocessing.Pipe(duplex=False)
        with sending:
            multiprocessing.get_context("fork").Process(target=work_and_send, daemon=True).start()
    except OSError:
        return None
    return receiving


def _received(pipe: "Connection | None") -> list[_Result] | None:
    if pipe is None:
        return None
    try:
        with pipe:
            results, their_secrets = pipe.recv()
    except (EOFError, OSError):
        return None
    for secret in their_secrets:
        secrets.remember(secret)
    return list(results)
