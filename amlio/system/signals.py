"""Handles signals for a while, where the program has not chosen a handler of its own."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def handling(handler: Callable[[int, FrameType | None], object], *numbers: int) -> Iterator[None]:
    """Installs the handler for the block, for those signals that still have their default."""
    is_main = threading.current_thread() is threading.main_thread()  # No other thread may.
    defaults = {
        number: signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL
        for number in numbers
    }
    ours = [
        number for number in numbers if is_main and signal.getsignal(number) is defaults[number]
    ]
    for number in ours:
        signal.signal(number, handler)
    try:
        yield
    finally:
        for number in ours:
            signal.signal(number, defaults[number])


class _Received:
    count = 0


class _Interrupts(threading.local):
    """Only the main thread gets signals. Others see none, unless they do its work."""

    def __init__(self) -> None:
        self.received = _Received()
        self.are_held = False
        self.was_raised = False
        """Each thread gets one KeyboardInterrupt, so that no other breaks off the cleaning up."""


_interrupts = _Interrupts()


@contextmanager
def ending_signals_interrupt() -> Iterator[None]:
    """Makes `kill` and a closed terminal end a job as Ctrl-C does, instead of orphaning it."""

    def interrupt(*_: object) -> None:
        _interrupts.received.count += 1
        raise_if_interrupted()

    try:
        with handling(interrupt, signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            yield
    finally:
        _interrupts.received, _interrupts.was_raised = _Received(), False


def sharing_interrupts() -> Callable[[], None]:
    """A function with which a new thread starts to see the signals that this one receives."""
    received = _interrupts.received

    def share() -> None:
        _interrupts.received = received

    return share


def raise_if_interrupted() -> None:
    """Raises KeyboardInterrupt after a signal.

    No signal can break into a worker thread, so long work there calls this now and then.
    """
    if times_interrupted() and not _interrupts.are_held and not _interrupts.was_raised:
        _interrupts.was_raised = True
        raise KeyboardInterrupt


@contextmanager
def interrupts_held() -> Iterator[None]:
    """Under `ending_signals_interrupt`, puts the KeyboardInterrupt off until the block's end."""
    were_held = _interrupts.are_held
    _interrupts.are_held = True
    try:
        yield
    finally:
        _interrupts.are_held = were_held
    raise_if_interrupted()


def times_interrupted() -> int:
    return _interrupts.received.count


class Hurried(Exception):
    """The user does not want to wait for the cleaning up."""


def is_hurried() -> bool:
    return times_interrupted() > 1


def stop_if_hurried() -> None:
    if is_hurried():
        raise Hurried("Ctrl-C was pressed again")
