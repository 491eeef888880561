"""Where `prefetch: data` fetches much that the script never reads, or has room for only a part."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from amlio.advise.plan.prefetching import Prefetch
from amlio.advise.plan.spreading import copies_by_node
from amlio.advise.plan.workloads import Workload
from amlio.diagnostics import count
from amlio.spec import Input
from amlio.spec.tuning import mount_cache
from amlio.vocabulary.settings import human_size

_MUCH_MORE = 2
_LEAST_BYTES = 2**30
"""Less than this on a node is not worth a warning, however little of it is read."""
_NAMES = "write `prefetch: names`"


class Caution(NamedTuple):
    input: str
    message: str


def prefetch_warnings(now: Workload) -> list[Caution]:
    return [
        Caution(port.name, message)
        for port in now.job.data_inputs
        for message in warnings_for(now, port)
    ]


def warnings_for(now: Workload, port: Input) -> Iterator[str]:
    ahead = now.prefetches.get(port.name)
    if ahead is None or ahead.kind != "data":
        return
    if waste := _for_seeks(now, port, ahead) or _for_shares(now, port, ahead):
        yield waste
    if lack_of_room := _for_room(now, port):
        yield lack_of_room


def _for_seeks(now: Workload, port: Input, ahead: Prefetch) -> str | None:
    size = now.sizes[port.name]
    if now.way_of_reading(port) != "sparse-seek":
        return None
    if size and size.bytes * ahead.fetched < _LEAST_BYTES:
        return None
    fetched = human_size(size.bytes * ahead.fetched) if size else "its files whole"
    return (
        f"Each node would fetch {fetched}, though the profile says that the script makes only "
        f"a few small reads. If so, {_NAMES}."
    )


def _for_shares(now: Workload, port: Input, ahead: Prefetch) -> str | None:
    """Warns if each node would fetch far more than its share.

    Judged by the node that picks the fewest copies, so that it holds for every node.
    """
    fewest = min(copies_by_node(now.job, port))
    verb = "would fetch" if fewest == ahead.copies else "would fetch at least"
    ahead = ahead._replace(copies=fewest)
    size, nodes = now.sizes[port.name], now.conditions.nodes
    if size is None and port.type == "uri_file":
        return None  # A default mount gives each node all of a file anyway.
    share = now.pass_over(port, size).share if size else 1 / nodes
    fetched = share + ahead.beyond(share)
    times = round(fetched / share, 1)
    if times < _MUCH_MORE or (size and size.bytes * (fetched - share) < _LEAST_BYTES):
        return None
    problem = f"Each node would fetch up to {times:,g} times its share"
    if size:
        problem = (
            f"Each node {verb} {human_size(size.bytes * fetched)}, {times:,g} times the "
            f"{human_size(size.bytes * share)} of its share"
        )
        if (everyone := nodes * now.trials) > 1:
            total = human_size(size.bytes * fetched * everyone)
            problem += f": {total} for {count(everyone, 'node')}"
    return f"{problem}. {_remedy(now, port, ahead)}"


def _remedy(now: Workload, port: Input, ahead: Prefetch) -> str:
    nodes = now.conditions.nodes
    if port.path_key == "replicas" and ahead.copies > 1:
        return (
            f"Its ranks pick {ahead.copies} replicas, and each is read ahead whole. "
            f"List at most one replica for each node, or {_NAMES}."
        )
    cure = f"Split the data into {nodes:,} `shards`, one for each node, or {_NAMES}."
    if port.type == "uri_file" or port.path_key == "paths":
        cure = f"To avoid that, {_NAMES}."
    return f"{cure} Nothing is wasted if each node reads all of it in the end, as over many epochs."


def _for_room(now: Workload, port: Input) -> str | None:
    size, ahead = now.sizes[port.name], now.prefetches[port.name]
    if size is None or ahead.part == 1:
        return None
    problem = f"The cache has no room for a node's {human_size(size.bytes * ahead.listed)}"
    others = [name for name, each in now.prefetches.items() if each.part and name != port.name]
    if sharers := [*now.downloads, *others]:
        problem += f" (it shares the disk with {', '.join(sharers)})"
    if not ahead.part:
        return f"{problem}, and no file is small enough to be read ahead. It is only listed."
    return (
        f"{problem}, so only the first {human_size(size.bytes * ahead.fetched)} are read ahead. "
        "The script fetches the rest itself. To read all of it ahead, "
        f"{_more_room(now, size.bytes * ahead.copy_share)}."
    )


def _more_room(now: Workload, copy: float) -> str:
    cache = mount_cache(now.job)
    if cache and cache.room(math.inf) < copy:
        return "raise or remove the settings that limit the cache, such as cache_size"
    return "take a VM with a larger disk, or spread `shards` over more nodes"
