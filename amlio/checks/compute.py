"""Rules about the environment, the nodes and the identity that a job runs with."""

import re
from collections.abc import Iterator

from amlio.checks.paths import PLACEHOLDER
from amlio.checks.registry import ERROR, WARNING, Problem, rule
from amlio.diagnostics import shown
from amlio.spec import Job, Target
from amlio.spec.keys import DISTRIBUTION_KEYS
from amlio.vocabulary.locations import Blob


@rule("invalid-environment", ERROR)
def invalid_environment(job: Job) -> Iterator[Problem]:
    """The environment has no version, or its definition is incomplete or contradictory."""
    at, name, keys = ("environment",), job.text("environment"), job.mapping("environment").keys()
    if name is not None and not PLACEHOLDER.search(name) and not name.startswith("file:"):
        if not name.startswith("azureml:"):
            fix = "write azureml:NAME:VERSION, `file:PATH`, or `{image: NAME}` for a Docker image"
            yield Problem(at, f"{shown(name)} does not name an environment", fix)
        # Microsoft's curated environments have a default version.
        elif re.fullmatch(r"azureml:(?!AzureML-)[^:@/]*[:@]?", name):
            bare = name.rstrip(":@")
            fix = f"write {shown(bare + ':VERSION')} or {shown(bare + '@latest')}"
            yield Problem(at, "the environment has no version", fix)
    elif "build" in keys and (clash := sorted(keys & {"image", "conda_file"})):
        message = f"an environment has `build` or `{clash[0]}`, not both"
        yield Problem((*at, clash[0]), message, "remove one of them", key=True)
    elif isinstance(job.fields.get("environment"), dict) and not keys & {"image", "build"}:
        fix = (
            "add `image: NAME`; to use a registered one, write `environment: azureml:NAME:VERSION`"
        )
        yield Problem(at, "the environment has neither `image` nor `build`", fix)


@rule("conflicting-keys", ERROR)
def conflicting_keys(job: Job) -> Iterator[Problem]:
    """A key of `distribution` or `identity` belongs to another `type`."""
    if kind := job.distribution:
        for key in job.mapping("distribution"):
            if key != "type" and key not in DISTRIBUTION_KEYS[kind]:
                fix = f"use `{DISTRIBUTION_KEYS[kind][0]}`" if kind != "ray" else "remove it"
                yield Problem(("distribution", key), f"{kind} has no `{key}`", fix, key=True)
    if (kind := job.text("identity", "type")) in ("user_identity", "aml_token"):
        for key in job.mapping("identity"):
            if key != "type":
                fix = "remove it, or write `type: managed`"
                yield Problem(("identity", key), f"{kind} has no `{key}`", fix, key=True)


@rule("idle-nodes", WARNING)
def idle_nodes(job: Job) -> Iterator[Problem]:
    """Several nodes are paid for, but nothing makes them work together."""
    at = ("resources", "instance_count")
    needs_rank = job.flag("amlio", "helpers") or any(port.has_copies for port in job.data_inputs)
    if job.nodes > 1 and "distribution" not in job.fields and not needs_rank:
        message = f"the job takes {job.nodes} nodes but has no `distribution`"
        yield Problem(at, message, "add `distribution: {type: pytorch}`, or use one node")
    elif job.distribution == "tensorflow" and not job.has_fault_under("distribution"):
        processes = job.ranks + (job.integer("distribution", "parameter_server_count") or 0)
        if processes < job.nodes:
            message = f"the job takes {job.nodes} nodes but has work for {processes}"
            yield Problem(at, message, "raise `worker_count`, or use fewer nodes")


@rule("short-timeout", WARNING)
def short_timeout(job: Job) -> Iterator[Problem]:
    """`limits.timeout` is under a minute, so minutes or hours were probably meant."""
    seconds = job.integer("limits", "timeout")
    if seconds is not None and seconds < 60 and job.target is not Target.LOCAL:
        fix = f"write {seconds * 60} for {seconds} minutes, or {seconds * 3600} for {seconds} hours"
        yield Problem(("limits", "timeout"), f"the job is cancelled after {seconds} seconds", fix)


@rule("shm-size", WARNING)
def shm_size(job: Job) -> Iterator[Problem]:
    """`resources.shm_size` is not in the documented form."""
    size = job.text("resources", "shm_size")
    if size is not None and not re.fullmatch(r"[1-9][0-9]*[bkmg]", size, re.I):
        fix = "write a whole number and one of b, k, m or g, such as 16g"
        yield Problem(("resources", "shm_size"), f"{shown(size)} is not a memory size", fix)


@rule("needs-identity", WARNING)
def needs_identity(job: Job) -> Iterator[Problem]:
    """Data Lake storage is read directly, but the job names no identity to read it with."""
    if "identity" in job.fields or job.target is Target.LOCAL:
        return
    for port in job.data_inputs:
        for source in port.sources if port.mode != "direct" else ():
            if isinstance(source.location, Blob) and source.location.scheme.startswith("abfs"):
                fix = (
                    "add `identity: {type: user_identity}`, or `{type: managed}` for the compute's"
                )
                yield Problem(source.route, "Data Lake storage needs an identity", fix)
                return
