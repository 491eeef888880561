"""Handles signals for a while, where the program has not chosen a handler of its own."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def handling(handler: Callable[[int, FrameType | None], object], *numbers: int) -> Iterator[None]:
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


class _Interrupts(threading.local):
    """The signals received so far. Only the main thread gets any, so other threads see none."""

    count = 0
    are_held = False


_interrupts = _Interrupts()


@contextmanager
def ending_signals_interrupt() -> Iterator[None]:
    """Makes `kill` and a closed terminal end a job as Ctrl-C does, instead of orphaning it.

    Only the first signal raises KeyboardInterrupt, so that no other breaks off the cleaning up.
    """

    def interrupt(*_: object) -> None:
        _interrupts.count += 1
        if _interrupts.count == 1 and not _interrupts.are_held:
            raise KeyboardInterrupt

    try:
        with handling(interrupt, signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            yield
    finally:
        _interrupts.count = 0


@contextmanager
def interrupts_held() -> Iterator[None]:
    """Under `ending_signals_interrupt`, puts the KeyboardInterrupt off until the block's end."""
    were_held, before = _interrupts.are_held, _interrupts.count
    _interrupts.are_held = True
    try:
        yield
    finally:
        _interrupts.are_held = were_held
    if _interrupts.count and not before and not were_held:
        raise KeyboardInterrupt


def times_interrupted() -> int:
    return _interrupts.count


class Hurried(Exception):
    """The user does not want to wait for the cleaning up."""


def is_hurried() -> bool:
    return times_interrupted() > 1


def stop_if_hurried() -> None:
    if is_hurried():
        raise Hurried("Ctrl-C was pressed again")
