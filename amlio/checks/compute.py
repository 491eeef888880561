"""Rules about the environment, the nodes and the identity that a job runs with."""

import re
from collections.abc import Iterator

from amlio.checks.registry import WARNING, Problem, rule
from amlio.diagnostics import shown
from amlio.spec import CommandJob, Target
from amlio.spec.shapes import is_bound
from amlio.vocabulary.locations import Blob


@rule("idle-nodes", WARNING)
def idle_nodes(job: CommandJob) -> Iterator[Problem]:
    """The job takes several nodes, but has no `distribution` that uses them all."""
    at = ("resources", "instance_count")
    is_component = job.step is not None and job.step.is_unused_component
    may_get_one = is_component or job.lacks_its_component
    needs_rank = job.amlio.helpers or any(port.has_copies for port in job.data_inputs)
    is_tensorflow = job.distribution.type == "tensorflow"
    if job.nodes > 1 and "distribution" not in job and not needs_rank and not may_get_one:
        message = f"the job takes {job.nodes} nodes but has no `distribution`"
        yield Problem(at, message, "add `distribution: {type: pytorch}`, or use one node")
    elif is_tensorflow and not job.is_uncertain("distribution", "resources"):
        processes = job.ranks + (job.distribution.parameter_server_count or 0)
        if processes < job.nodes:
            message = f"the job takes {job.nodes} nodes but has work for {processes}"
            yield Problem(at, message, "raise `worker_count`, or use fewer nodes")


@rule("short-timeout", WARNING)
def short_timeout(job: CommandJob) -> Iterator[Problem]:
    """`limits.timeout` is under a minute, so minutes or hours were probably meant."""
    seconds = job.limits.timeout
    if seconds is not None and seconds < 60 and job.target is not Target.LOCAL:
        fix = f"write {seconds * 60} for {seconds} minutes, or {seconds * 3600} for {seconds} hours"
        yield Problem(("limits", "timeout"), f"the job is cancelled after {seconds} seconds", fix)


@rule("shm-size", WARNING)
def shm_size(job: CommandJob) -> Iterator[Problem]:
    """`resources.shm_size` is not a whole number with a unit, such as `16g`."""
    size = job.resources.shm_size
    if size is None or is_bound(size):
        return
    if not re.fullmatch(r"[1-9][0-9]*[bkmg]", size, re.IGNORECASE):
        fix = "write a whole number and one of b, k, m or g, such as 16g"
        yield Problem(("resources", "shm_size"), f"{shown(size)} is not a memory size", fix)


@rule("needs-identity", WARNING)
def needs_identity(job: CommandJob) -> Iterator[Problem]:
    """An input is an `abfss://` URI, but the job has no `identity` to read it with."""
    if "identity" in job or job.target is Target.LOCAL:
        return
    for port in job.data_inputs:
        if port.mode == "direct":
            continue
        for source in port.sources:
            if isinstance(source.location, Blob) and source.location.scheme.startswith("abfs"):
                fix = (
                    "add `identity: {type: user_identity}`, or `{type: managed}` for the compute's"
                )
                yield Problem(source.route, "Data Lake storage needs an identity", fix)
                return
