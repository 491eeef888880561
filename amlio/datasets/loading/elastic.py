"""One order for all ranks, which any number of them can share without fetching the same data.

A sample's number in that order is its turn. Each turn belongs to one of 64 lanes, and each lane has
blocks of its own. The samples of a step are lined up by lane, and each rank takes its part of the
line. Any run of turns is spread evenly over the lanes, so a rank gets the same lanes step after
step, and fetches only their blocks.
"""

from collections.abc import Iterator

import numpy as np

from amlio.datasets.loading.order import Group, Order, Seed, generator
from amlio.datasets.loading.rounding import divide_up
from amlio.datasets.loading.steps import GlobalSteps
from amlio.datasets.values.encoded import Array

_LANES = np.array([int(f"{turn:06b}"[::-1], 2) for turn in range(64)], np.uint8)
"""0, 32, 16, 48, 8 and so on: each falls into the widest gap that the others have left."""
_BLOCKS_IN_A_WINDOW = 128
_BLOCKS_IF_BY_CLASS = 1024  # A rank has only its own lanes' blocks to mix a batch from.


def elastic_groups(order: Order, steps: GlobalSteps, seed: Seed | None) -> Iterator[Group]:
    """This rank's samples. `order` must be that of a job with one rank."""
    start = 0
    for parts in order.grouped_parts(seed):
        stop = start + order.row_count(parts)
        if stop > max(start, steps.done):
            own_seed = (*seed, parts[0]) if seed else None
            windows = own_windows(_windows(order, parts, own_seed), start, steps, own_seed)
            if windows:
                yield Group(windows, order.row_bytes(parts))
        start = stop


def own_windows(
    windows: list[Array], start: int, steps: GlobalSteps, seed: Seed | None
) -> list[Array]:
    """What this rank reads of the job's `windows`, which begin at the turn `start`."""
    random = generator((seed, "lanes"))
    own = []
    for window in windows:
        turns = np.arange(start, start + len(window))
        if seed:
            window = _spread_over_lanes(window, turns, random)
        own_turns = _own_turns(steps, start, start + len(window), by_lane=bool(seed))
        own.append(window[own_turns - start])
        start += len(window)
    # Joined, they are as large as the job's, and so enough is fetched ahead.
    ranks = steps.place.world_size
    joined = (np.concatenate(own[at : at + ranks]) for at in range(0, len(own), ranks))
    return [window for window in joined if len(window)]


def shuffled_in_parts(order: Order, parts: list[int], seed: Seed) -> Array:
    """The parts' positions, one part after another, with each part shuffled."""
    return np.concatenate([generator((seed, n)).permutation(order.positions([n])) for n in parts])


def _windows(order: Order, parts: list[int], seed: Seed | None) -> list[Array]:
    """The parts' positions in windows, where samples that are fetched together are adjacent."""
    if not seed:
        return order.in_windows(order.positions(parts))
    if not order.chunk_bytes and not order.by_class:
        # All the data is in the index, which is fetched a part at a time.
        return [shuffled_in_parts(order, parts, seed)]
    blocks = _BLOCKS_IF_BY_CLASS if order.by_class else _BLOCKS_IN_A_WINDOW
    block = min(order.block, max(min(order.window, len(order.index)) // blocks, 1))
    return order.in_windows(order.dealt(parts, seed, block))


def _spread_over_lanes(window: Array, turns: Array, random: np.random.RandomState) -> Array:
    """Sorts a window by turn. Each lane gets a stretch of it, and reads that in random order."""
    shuffled = random.permutation(len(window))
    by_lane = shuffled[np.argsort(_lanes(turns[shuffled]), kind="stable")]
    spread = np.empty_like(window)
    spread[by_lane] = window
    return spread


def _own_turns(steps: GlobalSteps, start: int, stop: int, *, by_lane: bool) -> Array:
    """This rank's turns from `start` to `stop`, ascending."""
    full, rest = steps.job_batches()
    runs_of_steps = [(full, steps.job_batch)] + [(1, size) for size in rest]
    first = steps.done
    found = [np.empty(0, np.int64)]
    for count, size in runs_of_steps:
        # Of `count` steps of one size, those that reach into the span. Each becomes a row.
        low = max((start - first) // size, 0)
        high = min(divide_up(stop - first, size), count)
        if low < high:
            turns = np.arange(first + low * size, first + high * size).reshape(-1, size)
            if by_lane:
                turns = turns[:, :1] + np.argsort(_lanes(turns), axis=1, kind="stable")
            own = steps.own_part(size)
            found.append(np.sort(turns[:, own.start : own.stop], axis=None))
        first += count * size
    turns = np.concatenate(found)
    within: Array = turns[(start <= turns) & (turns < stop)]
    return within


def _lanes(turns: Array) -> Array:
    lanes: Array = _LANES[turns % len(_LANES)]
    return lanes
