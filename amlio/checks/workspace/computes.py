"""Rules that compare what a job asks for with its compute or, if serverless, with the quota."""

from collections.abc import Iterator

from amlio.checks.facts import Facts
from amlio.checks.registry import ERROR, Problem, Skipped, also, rule
from amlio.checks.workspace.mentions import Mention
from amlio.diagnostics import count, shown
from amlio.diagnostics.wording import did_you_mean_any, some_of
from amlio.spec import CommandJob, SweepJob
from amlio.spec.placement import Placement
from amlio.spec.spots import Spot
from amlio.vocabulary.references import COMPUTES
from amlio.workspace.resources import INSTANCE, KUBERNETES, Compute, Quota, Unanswered, VmSize

_BROKEN = {"Failed": "has failed", "Deleting": "is being deleted", "Canceled": "was never made"}
_BROKEN_INSTANCE = {"CreateFailed": "has failed", "Deleting": "is being deleted"}
_HALTED_INSTANCE = {
    "Stopped": "is stopped",
    "Stopping": "is stopping",
    "Unusable": "is unusable",
    "SetupFailed": "failed in its set-up",
    "UserSetupFailed": "failed in its set-up",
}


def compute_at(placement: Placement, facts: Facts) -> Compute | Skipped | None:
    """The compute that the work runs on. None if it is serverless, or if it does not exist."""
    found = placement.compute and facts.workspace.answer(placement.compute)
    if isinstance(found, Unanswered):
        return Skipped(found.reason)
    return found if isinstance(found, Compute) else None


@rule("unusable-compute", ERROR, refused=True)
def unusable_compute(mention: Mention, facts: Facts) -> Iterator[Problem | Skipped]:
    """With `--online`: the compute has failed, or is stopped."""
    if mention.name.kind != COMPUTES:
        return
    compute = facts.workspace.answer(mention.name)
    if isinstance(compute, Unanswered):
        yield Skipped(compute.reason)
    if not isinstance(compute, Compute):
        return
    what, state = f"the compute {shown(compute.name)}", compute.state or ""
    if broken := _BROKEN.get(compute.provisioning_state or "") or _BROKEN_INSTANCE.get(state):
        cause = f": {shown(compute.provisioning_error)}" if compute.provisioning_error else ""
        fix = "use another, or create it anew"
        yield Problem(mention.spot, f"{what} {broken}{cause}", fix, is_doubtful=mention.is_unused)
    elif halted := _HALTED_INSTANCE.get(state):
        verb = "start" if state.startswith("Stop") else "restart"
        fix = f"{verb} it with `az ml compute {verb}`, or use another"
        yield Problem(
            mention.spot, f"{what} {halted}, so the job would wait", fix, is_doubtful=True
        )


@rule("too-many-nodes", ERROR, refused=True)
def too_many_nodes(placement: Placement, facts: Facts) -> Iterator[Problem | Skipped]:
    """With `--online`: the job takes more nodes than its compute can have."""
    compute = compute_at(placement, facts)
    if isinstance(compute, Skipped):
        yield compute
    if not isinstance(compute, Compute) or compute.max_nodes is None:
        return
    nodes, stated = placement.nodes, placement.resources.at("instance_count")
    spot = placement.spot if stated.value is None else stated
    if nodes is None or nodes <= compute.max_nodes:
        return
    what, most = shown(compute.name), compute.max_nodes
    message = f"the job takes {count(nodes, 'node')}, but {what} can have at most {most}"
    fix = f"raise the cluster's `max_instances` to {nodes}"
    if compute.kind == INSTANCE:
        message = f"the job takes {nodes} nodes, but {what} is a compute instance, which is 1"
        fix = "use a cluster"
    yield Problem(spot, message, f"ask for {most}, or {fix}" if most else fix)


@also("conflicting-keys")
def nodes_stated_twice(placement: Placement) -> Iterator[Problem]:
    step = placement.work.step if isinstance(placement.work, CommandJob) else None
    if step is None or not isinstance(sweep := step.node, SweepJob):
        return
    for key in ("instance_count", "instance_type"):
        own, trials = sweep.resources.at(key), sweep.trial.resources.at(key)
        if own.value and trials.value and own.value != trials.value:
            message = f"`{key}` is {shown(own.value)} here, but {shown(trials.value)} in the trial"
            yield Problem(own, message, "remove one of them: both are sent", is_doubtful=True)


@rule("unknown-instance-type", ERROR)
def unknown_instance_type(placement: Placement, facts: Facts) -> Iterator[Problem | Skipped]:
    """With `--online`: the Kubernetes cluster, or the region, has no such `instance_type`."""
    wanted, spot = placement.instance_type, placement.resources.at("instance_type")
    if wanted is None:
        return
    compute = compute_at(placement, facts)
    if isinstance(compute, Skipped):
        yield compute
    elif compute and compute.kind == KUBERNETES and not compute.instance_types:
        yield Skipped(f"the compute {shown(compute.name)} does not list its instance types")
    elif compute and compute.kind == KUBERNETES and wanted not in compute.instance_types:
        names = list(compute.instance_types)
        fix = did_you_mean_any(wanted, names) or f"use one that it has: {some_of(names)}"
        message = f"the cluster {shown(compute.name)} has no instance type {shown(wanted)}"
        yield Problem(spot, message, fix)
    elif placement.is_serverless:
        yield from _unoffered_size(wanted, spot, facts)


def _unoffered_size(wanted: str, spot: Spot, facts: Facts) -> Iterator[Problem | Skipped]:
    region = facts.workspace.region
    sizes = facts.workspace.sizes_in(region)
    if isinstance(sizes, Unanswered):
        yield Skipped(sizes.reason)
    elif wanted.lower() not in sizes:
        fix = did_you_mean_any(wanted, [size.name for size in sizes.values()])
        message = f"Azure ML lists no size {shown(wanted)} in {region}"
        yield Problem(spot, message, fix or "see `az ml compute list-sizes`", is_doubtful=True)


@rule("too-little-quota", ERROR)
def too_little_quota(placement: Placement, facts: Facts) -> Iterator[Problem | Skipped]:
    """With `--online`: a serverless job needs more cores than your quota allows."""
    nodes = placement.nodes
    if not placement.is_serverless or nodes is None:
        return
    if placement.instance_type is None:
        if nodes > 1:
            yield Skipped("Azure ML chooses the size of a serverless job with no `instance_type`")
        return
    size, quotas = facts.hardware(placement).figures, facts.workspace.quotas
    for answer in (size, quotas):
        if isinstance(answer, Unanswered):
            yield Skipped(answer.reason)
    if not isinstance(size, VmSize) or not size.cores or isinstance(quotas, Unanswered):
        return
    limits = [each for each in quotas if _applies(each, size, is_spot=placement.is_spot)]
    if not limits:
        yield Skipped(f"the subscription's quota has no row for {size.name}")
        return
    cores, spot = nodes * size.cores, placement.resources.at("instance_type")
    needs = f"the job needs {cores:,} cores ({count(nodes, 'node')} of {size.name})"
    smallest = min(limits, key=lambda each: each.limit)
    fullest = min(limits, key=lambda each: each.limit - each.used)
    if cores > smallest.limit:
        message = f"{needs}, but {_described(smallest, facts)} is {smallest.limit:,}"
        yield Problem(spot, message, "ask for more quota, or use fewer nodes or another size")
    elif cores > fullest.limit - fullest.used:
        in_use = f"{fullest.used:,} of the {fullest.limit:,} in {_described(fullest, facts)}"
        fix = "expect it to queue, or use another size"
        yield Problem(spot, f"{needs}, and {in_use} are in use", fix, is_doubtful=True)


def _applies(quota: Quota, size: VmSize, *, is_spot: bool) -> bool:
    if quota.is_low_priority != is_spot:
        return False
    return quota.family is None or _plain(quota.family) == _plain(size.family or "")


def _plain(family: str) -> str:
    return family.lower().replace(" ", "")


def _described(quota: Quota, facts: Facts) -> str:
    tier = "low-priority" if quota.is_low_priority else "dedicated"
    family = shown(quota.family) if quota.family else "all sizes"
    return f"the {tier} quota for {family} in {facts.workspace.region}"
