"""Keeps fetching and decoding ahead of the reader, within a memory budget."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from amlio.datasets.format.chunks import LONGEST_READ
from amlio.datasets.loading.batches import Batcher, Made
from amlio.datasets.loading.loads import Load, Piece
from amlio.datasets.threads import FETCHERS


class Budget(NamedTuple):
    """Two loads, the requests under way and the batches ahead take 80% of the whole."""

    load: int
    longest_read: int
    batches: int

    @classmethod
    def of(cls, memory: int) -> "Budget":
        return cls(memory // 5, min(memory // (8 * FETCHERS), LONGEST_READ), memory // 4)


def stream(
    loads: Iterator[Load], sizes: Iterable[int], batcher: Batcher, workers: int, budget: Budget
) -> Generator[Made, None, None]:
    fetchers = ThreadPoolExecutor(FETCHERS, "amlio-fetch")
    decoders = ThreadPoolExecutor(workers, "amlio-decode")
    ahead: deque[tuple[Future[Made], int]] = deque()
    try:
        for pieces, cost in _cut(
            loads, sizes, lambda load: load.start(fetchers, budget.longest_read)
        ):
            while ahead and (
                len(ahead) > 2 * workers or cost + sum(each for _, each in ahead) > budget.batches
            ):
                yield ahead.popleft()[0].result()
            ahead.append((decoders.submit(batcher.make, pieces, fetchers), cost))
        while ahead:
            yield ahead.popleft()[0].result()
    finally:
        for pool in (fetchers, decoders):
            pool.shutdown(wait=False, cancel_futures=True)


def _cut(
    loads: Iterator[Load], sizes: Iterable[int], start: Callable[[Load], None]
) -> Iterator[tuple[list[Piece], int]]:
    """Each batch's pieces, and the bytes that it will take.

    The next load is fetched once a quarter of this one is handed out, and so the last is let go.
    """

    def started() -> Load | None:
        if load := next(loads, None):
            start(load)
        return load

    following, at, end = None, 0, 0
    for size in sizes:
        pieces, cost = [], 0
        while size:
            if at == end:
                load, following = following or started(), None
                assert load
                at, end, costs = 0, len(load.table), load.decoded_bytes()
            elif 4 * at > end:
                following = following or started()
            assert load
            pieces.append(Piece(load, at, stop := min(at + size, end)))
            cost += 2 * int(costs[at:stop].sum())  # Stacking copies the samples.
            at, size = stop, size - (stop - at)
        yield pieces, cost
