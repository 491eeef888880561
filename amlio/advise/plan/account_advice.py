"""Advice where the nodes ask more of a storage account than it gives."""

import math
from collections.abc import Iterator
from dataclasses import replace

from amlio.advise.plan import changes, pasting
from amlio.advise.plan.gains import Advice, is_worth_it, with_gain
from amlio.advise.plan.pasting import Paste
from amlio.advise.plan.spreading import share_when_apart
from amlio.advise.plan.workloads import ACCOUNT_BOTTLENECKS, Workload
from amlio.diagnostics import count
from amlio.spec import Input
from amlio.vocabulary import modes

_AS_FAST = 1.05
"""No more accounts are advised for a pass that is only this much slower than with them."""


def account_advice(now: Workload, port: Input) -> Iterator[Advice]:
    """Advice for an input whose bottleneck is its storage account."""
    if now.estimates[port.name].bottleneck not in ACCOUNT_BOTTLENECKS:
        return
    if advice := _more_accounts(now, port) or _higher_limits(now, port):
        yield advice
    if advice := _fewer_trials(now, port):
        yield advice


def _more_accounts(now: Workload, port: Input) -> Advice | None:
    """Advises replicas or shards in further accounts, if they gain enough."""
    name = port.name
    # Copies must be mounted, and what the mount alone gains is no reason to make them.
    mounted = changes.mounted(now, port) if port.mode in modes.DOWNLOAD_MODES else None
    plain = mounted.then if mounted else now
    accounts = _fewest_accounts(plain, port)
    change = changes.copied(now, port, accounts) if accounts > 1 else None
    if change is None or not all(is_worth_it(name, each, change.then) for each in (now, plain)):
        return None

    nodes = now.conditions.nodes * now.trials
    need = f"{count(nodes, 'node')} {'needs' if nodes == 1 else 'need'} {accounts} accounts"
    if change.then.node_seconds(port) * _AS_FAST < (change.then.estimates[name].seconds or 0):
        need = f"the job can read from {accounts} accounts at once"  # It could do with more.
    what = (
        f"The storage account is the limit: {need}. "
        f"Ask Azure support for a higher limit, or {_remedy(now, port, accounts)}."
    )
    if mounted:
        what += " They are mounted, so each node reads only its share."
    return with_gain(name, what, now, change.then, change.paste)


def _fewest_accounts(now: Workload, port: Input) -> int:
    """The fewest accounts that are about as fast as the most that the job can use."""
    ranks, size = now.job.ranks, now.sizes[port.name]
    # Ranks on one node gain from different copies only if they read different files.
    most = min(ranks, max(now.conditions.nodes, size.assumed_files if size else 1))
    counts = list(range(len(set(now.accounts(port))), most + 1))
    if port.path_key == "shards":  # Otherwise, a shard with fewer ranks would hold the job up.
        counts = [each for each in counts if ranks % each == 0]

    limits = now.estimates[port.name].limits
    on_one_account = max(limits[each] for each in ACCOUNT_BOTTLENECKS) / now.busiest_share(port)
    unlimited = now.node_seconds(port)
    seconds = {n: max(unlimited, on_one_account * share_when_apart(n, ranks)) for n in counts}
    good_enough = min(seconds.values(), default=0) * _AS_FAST
    return next((each for each in counts if seconds[each] <= good_enough), 1)


def _remedy(now: Workload, port: Input, accounts: int) -> str:
    has_enough = accounts == len(set(now.accounts(port)))
    if port.path_key == "shards":
        remedy = f"split the data into {accounts} equal shards, one in each account"
    elif has_enough:
        remedy = "list only one replica in each account"
    else:
        remedy = "make replicas with `amlio replicate`"
    if port.path_key == "path":
        remedy += " and list them in place of the path"
    if not has_enough:
        remedy += ". Each name such as COPY1 stands for a datastore in a further account"
    return remedy


def _higher_limits(now: Workload, port: Input) -> Advice | None:
    """Advises asking Azure for higher limits, for a job that cannot spread its reading."""
    found, account = now.estimates[port.name], now.storage[port.name].limits
    egress, requests = (found.limits[each] / now.node_seconds(port) for each in ACCOUNT_BOTTLENECKS)
    gbps, rate = account.egress_gbps, account.requests_per_second
    wanted = []
    if egress > 1:
        gbps = _rounded_up(gbps * egress, 10)
        wanted.append(f"{gbps:,} Gbit/s")
    if requests > 1:
        rate = _rounded_up(rate * requests, 1000)
        wanted.append(f"{rate:,} requests/s")
    then = now.with_limits(port.name, gbps, rate)
    if not is_worth_it(port.name, now, then):
        return None
    what = f"The nodes wait for the storage account. Ask Azure support for {' and '.join(wanted)}."
    return with_gain(port.name, what, now, then, Paste())


def _fewer_trials(now: Workload, port: Input) -> Advice | None:
    """Advises the fewest concurrent trials that still keep the account busy."""
    found = now.estimates[port.name]
    trials = _rounded_up(now.trials * now.node_seconds(port) / (found.seconds or 1))
    then = replace(now, trials=max(1, trials))
    if now.job.step is None or not is_worth_it(port.name, now, then):
        return None
    paste = pasting.paste_of({now.job.step.node.at("limits", "max_concurrent_trials"): then.trials})
    what = (
        f"{now.trials:,} trials at once wait for the storage account. With {then.trials:,} it is "
        "as busy, and fewer nodes are paid to wait, though the sweep ends no sooner."
    )
    return with_gain(port.name, what, now, then, paste or Paste())


def _rounded_up(number: float, step: int = 1) -> int:
    """Rounds up to a multiple of `step`.

    Times are rounded, so a ratio of two may be a hair above the whole number that it means.
    """
    return math.ceil(round(number / step, 2)) * step
