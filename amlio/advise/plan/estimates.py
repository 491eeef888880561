"""The estimate of one pass over an input. docs/plan-model.md gives the model.

`passes.py` tells how the runtime fetches the data, `traffic.py` counts its requests, and
`timing.py` times them on one node, or `prefetch_timing.py` if it reads ahead. This module
adds the limits of the storage account.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from amlio.advise.plan.accounts import Account
from amlio.advise.plan.assumptions import about_prefetch, about_requests, about_time
from amlio.advise.plan.passes import Method, Pass
from amlio.advise.plan.prefetch_timing import (
    reading_ahead,
    time_with_prefetch,
    traffic_with_prefetch,
    walk_seconds,
)
from amlio.advise.plan.prefetching import Prefetch
from amlio.advise.plan.timing import node_time
from amlio.advise.plan.traffic import traffic_of
from amlio.vocabulary.vms import Vm


class Estimate(NamedTuple):
    """The figures for one input. A field is None where what it needs is not known."""

    bytes: int | None = None
    files: int | None = None
    seconds: float | None = None
    read_requests: int | None = None
    list_requests: int | None = None
    fits_disk: bool | None = None
    replicas_needed: int | None = None
    bottleneck: str | None = None
    limits: Mapping[str, float] = {}
    """Seconds that a pass would take if each were the only limit."""
    assumptions: tuple[str, ...] = ()
    lookup_requests: int | None = None
    """Those that ask what a name is: the input's own, a folder's or a file's."""
    wasted_requests: int | None = None
    """The part of `read_requests` that fetches a block again."""
    prefetch: str | None = None
    prefetch_bytes: int | None = None
    """What a node reads ahead, if the job runs for long enough."""
    prefetch_seconds: float | None = None
    """How long that takes, or for `names` the listing."""


def estimate(
    reading: Pass, ahead: Prefetch | None, account: Account, *, busiest_share: float, trials: int
) -> Estimate:
    """How long one pass over an input takes, and what limits it.

    `busiest_share` is the part of the reading that falls on one account, and `trials` of the job
    read at once.

    Whether a download fits is left open, since a job's downloads share the disk.
    """
    size, vm = reading.size, reading.conditions.vm
    is_download = reading.method is Method.DOWNLOAD
    traffic = traffic_with_prefetch(reading) if ahead else traffic_of(reading)
    known = Estimate(
        size.bytes,
        size.files,
        read_requests=traffic.reads,
        list_requests=traffic.lists,
        lookup_requests=traffic.lookups,
        wasted_requests=traffic.wasted,
        fits_disk=None if is_download else True,
        assumptions=(*about_requests(reading, traffic, ahead), *about_prefetch(reading, ahead)),
        prefetch=ahead.kind if ahead else None,
        prefetch_bytes=round(size.bytes * ahead.fetched) if ahead else None,
    )
    if vm is None:
        return known

    node = time_with_prefetch(reading, ahead, vm) if ahead else node_time(reading, traffic, vm)
    nodes = reading.conditions.nodes * trials
    requests = nodes * traffic.of_one_node(node.share, reading.folder_share)
    requests_on_one_account = requests / account.requests_per_second
    limits = node.limits | {
        "account egress": nodes * node.gigabits / account.egress_gbps * busiest_share,
        "request rate": requests_on_one_account * busiest_share,
    }
    seconds = max(node.seconds, *limits.values())
    accounts_for_requests = math.ceil(requests_on_one_account / (node.seconds or 1))
    accounts_for_egress = account.needed_to_feed(nodes, vm)
    load = nodes * busiest_share
    return known._replace(
        seconds=round(seconds, 2),
        replicas_needed=max(accounts_for_egress, accounts_for_requests),
        bottleneck=max(limits, key=limits.__getitem__),
        limits={name: round(value, 2) for name, value in limits.items()},
        assumptions=(*known.assumptions, *about_time(reading, seconds)),
        prefetch_seconds=_prefetch_seconds(reading, ahead, vm, account, load) if ahead else None,
    )


def _prefetch_seconds(
    reading: Pass, ahead: Prefetch, vm: Vm, account: Account, nodes: float
) -> float:
    """The time to read ahead to the end, while `nodes` read from the busiest account."""
    seconds = walk_seconds(reading, ahead)
    if ahead.part:
        node = reading_ahead(reading, ahead, vm)
        requests = traffic_of(reading).needed * ahead.fetched
        for_egress = nodes * node.gigabits / account.egress_gbps
        for_requests = nodes * requests / account.requests_per_second
        seconds = max(seconds, node.seconds, for_egress, for_requests)
    return round(seconds, 2)
