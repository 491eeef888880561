"""Work on threads, for what waits on storage or runs outside the interpreter lock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
FETCHERS = 16


def in_order(
    work: Callable[[_Item], _Result], items: Iterable[_Item], workers: int = FETCHERS
) -> Iterator[_Result]:
    """Like `map`, at most `workers` items ahead of the caller."""
    waiting = iter(items)
    first = list(islice(waiting, 2))
    if len(first) < 2:
        yield from map(work, first)
        return
    pool = ThreadPoolExecutor(workers)
    running: deque[Future[_Result]] = deque(pool.submit(work, item) for item in first)
    try:
        for item in waiting:
            running.append(pool.submit(work, item))
            if len(running) > workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_batches(
    items: Iterable[_Item], weigh: Callable[[_Item], int], heaviest: int, most: int
) -> Iterator[list[_Item]]:
    """Groups the items in order, up to a weight of `heaviest` and `most` items a batch."""
    batch: list[_Item] = []
    total = 0
    for item in items:
        weight = weigh(item)
        if batch and (total + weight > heaviest or len(batch) == most):
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += weight
    if batch:
        yield batch
