"""Refuses, before anything starts, what cannot run on this machine."""

import os

from amlio.compiler import CommandPlan, Plan
from amlio.diagnostics import AmlioError, InvalidJob, shown
from amlio.spec import CommandJob
from amlio.spec.bindings import bound_literal
from amlio.spec.graph import Step
from amlio.spec.local_paths import Role
from amlio.spec.shapes import is_bound
from amlio.spec.spots import Spot

_MOST_PROCESSES = 256
_USE_AZURE = "submit it to Azure"


def refusal(spot: Spot, message: str, hint: str) -> InvalidJob:
    return InvalidJob.at(spot.position(), "local-run", message, hint)


def runnable_command(plan: Plan) -> CommandPlan:
    """The plan, if it is that of a command that can run here."""
    if os.name != "posix":
        raise AmlioError("a local run needs a POSIX shell, as a node has", "run amlio under WSL")
    if not isinstance(plan, CommandPlan):
        message = f"{_with_article(plan.source.type)} job cannot run on this machine"
        raise refusal(plan.source.at("type"), message, _USE_AZURE)
    job = plan.source
    for spot in _counts(job):
        if is_bound(spot.value):
            raise _unknown_count(spot)
    if job.distribution.type == "ray":
        message = "a Ray cluster cannot run on this machine"
        raise refusal(job.distribution.at("type"), message, _USE_AZURE)
    if job.ranks > _MOST_PROCESSES:
        message = f"{job.ranks} processes are too many for one machine"
        fix = "run it with fewer: --set resources.instance_count=2"
        raise refusal(job.resources.at("instance_count"), message, fix)
    if "code" in job and not any(local.role is Role.CODE for local in job.local_paths):
        message = "a local run needs the code in a local folder"
        raise refusal(job.at("code"), message, "add --set code=DIR")
    return plan


def _counts(job: CommandJob) -> list[Spot]:
    """The keys that decide how many processes start, and for how long."""
    return [
        job.resources.spot,
        job.resources.at("instance_count"),
        job.distribution.spot,
        job.distribution.at("type"),
        job.distribution.at("process_count_per_instance"),
        job.distribution.at("worker_count"),
        job.distribution.at("parameter_server_count"),
        job.limits.at("timeout"),
    ]


def known_count(step: Step, spot: Spot) -> int | None:
    """A count that is written in a step, or bound to a number. None if the step has none."""
    if not is_bound(spot.value):
        return spot.value if isinstance(spot.value, int) else None
    bound = bound_literal(step, spot.value)
    if bound is None or not str(bound.value).isdecimal():
        raise _unknown_count(spot)
    return int(bound.value)


def _unknown_count(spot: Spot) -> InvalidJob:
    message = (
        f"`{spot.route[-1]}` is bound to {shown(spot.value)}, "
        "and a local run must know its value before it starts"
    )
    return refusal(spot, message, "write the value, or bind it to a pipeline input that has one")


def refuse_unless_command(step: Step) -> None:
    if step.definition is None:
        what, key = "uses a registered component", step.definition_key or "type"
    elif not step.runs_a_command:
        what, key = f"is {_with_article(step.type)} step", "type"
    elif "command" not in step.definition:
        what, key = "has no command", "command"
    else:
        return
    who = f"step {shown(step.label)}" if step.label else "the job"
    raise refusal(step.node.at(key), f"{who} {what}, which cannot run here", _USE_AZURE)


def _with_article(kind: str) -> str:
    return f"an {kind}" if kind.startswith(tuple("aeiou")) else f"a {kind}"
