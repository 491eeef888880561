"""Handles signals for a while, where the program has not chosen a handler of its own."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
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


def ending_signals_interrupt() -> AbstractContextManager[None]:
    """Makes `kill` and a closed terminal end a job as Ctrl-C does, instead of orphaning it."""
    return handling(signal.default_int_handler, signal.SIGTERM, signal.SIGHUP)
