"""Lets many jobs share what was read from one file, but only while they are checked together.

A Python program may edit a script between two submissions, so nothing is kept for longer.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

_MOST_KEPT = 256
_caches: ContextVar[dict[Hashable, Any] | None] = ContextVar("caches", default=None)


@contextmanager
def files_stay() -> Iterator[None]:
    """Within this block files are assumed not to change, so `while_files_stay` may cache."""
    outer = _caches.get()
    token = _caches.set({} if outer is None else outer)
    try:
        yield
    finally:
        _caches.reset(token)


def while_files_stay(function: Callable[P, T]) -> Callable[P, T]:
    """Caches a function that reads files, within `files_stay`. Its arguments must be hashable."""

    def cached(*arguments: P.args, **keywords: P.kwargs) -> T:
        caches = _caches.get()
        if caches is None:
            return function(*arguments, **keywords)
        if function not in caches:
            caches[function] = lru_cache(_MOST_KEPT)(function)
        result: T = caches[function](*arguments, **keywords)
        return result

    return cached
