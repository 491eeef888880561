"""Changes that advice may propose, each only where `validate` would take the result."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from amlio import shell
from amlio.advise.plan import pasting
from amlio.advise.plan.machines import Machine
from amlio.advise.plan.pasting import Paste
from amlio.advise.plan.workloads import Workload, drops_variables
from amlio.spec import CommandJob, Input, Source
from amlio.spec.shapes import is_bound
from amlio.spec.tuning import mount_cache, tuning
from amlio.syntax.trees import REMOVE
from amlio.vocabulary import modes
from amlio.vocabulary.settings.profiles import preferred_to
from amlio.vocabulary.vms import Vm

_CACHED = "multi-epoch"


class Change(NamedTuple):
    """The job after one change, and what the user must write to make that change."""

    then: Workload
    paste: Paste


def profiled(now: Workload, port: Input, profile: str) -> Change | None:
    """Gives the input a profile, unless the user has chosen one: they know how it is read."""
    if port.profile or not _takes_a_profile(now.job):
        return None
    return _changed(now, port, {"profile": profile})


def with_better_profile(now: Workload, port: Input) -> Change | None:
    """Replaces the input's profile with the one that is preferred to it, if there is one."""
    job = now.job
    if not port.profile or not _takes_a_profile(job):
        return None
    better = preferred_to(port.profile, job.project.profiles)
    return _changed(now, port, {"profile": better.name}) if better else None


def mounted(now: Workload, port: Input) -> Change | None:
    return _changed(now, port, _mount_fields(port))


def downloaded(now: Workload, port: Input) -> list[Change]:
    """The downloads that fit: a plain one, and one with the profile for many files."""
    job = now.job
    is_shared = "mode" in port.fields and pasting.other_readers(job, port)
    if port.profile or job.amlio.profile or port.prefetch or port.has_copies or is_shared:
        return []
    plain = {"mode": "eval_download" if port.mode in modes.EVAL_MODES else "download"}
    variants = [_changed(now, port, plain)]
    if _takes_a_profile(job):
        variants.append(_changed(now, port, plain | {"profile": "download-many"}))
    return [change for change in variants if change and change.then.downloads_fit]


def prefetched(now: Workload, port: Input, kind: str) -> Change | None:
    return _changed(now, port, {"prefetch": kind}) if _takes_prefetch(now.job, port, kind) else None


def prefetched_in_blocks(now: Workload, port: Input) -> Change | None:
    """Adds `prefetch: data` with `multi-epoch`, which keeps the cache that it needs.

    That profile takes the place of none, or of one that turns the cache off.
    """
    job = now.job
    cache = mount_cache(job)
    if not cache or not _takes_prefetch(job, port, "data") or drops_variables(job):
        return None
    if (job.amlio.profile or port.profile) and not cache.lacking_for:
        return None
    if not job.amlio.profile:
        fields = {"profile": _CACHED, "prefetch": "data"}
        return _changed(now, port, fields) if _takes_a_profile(job) else None
    if job.step is not None:
        return None  # The profile may be the pipeline's, and hold for other steps.
    keys = {("amlio", "profile"): _CACHED, (*port.route, "prefetch"): "data"}
    then = now.with_keys(keys)
    paste = pasting.paste_of({job.at(*route): value for route, value in keys.items()})
    # A profile with no line is that of --profile, which would win over the file's.
    return Change(then, paste) if paste and paste.line and _is_valid(then.job) else None


def copied(now: Workload, port: Input, accounts: int) -> Change | None:
    """Spreads the input over this many accounts, mounted. New datastores get stand-in names."""
    job = now.job
    others = [(pasting.command_of(step), name) for step, name in pasting.other_readers(job, port)]
    if not _takes_copies(job, port.name) or not all(_reads_copies(*each) for each in others):
        return None
    kept: dict[str, Source] = {}  # A second copy in an account would only draw more ranks to it.
    for account, source in zip(now.accounts(port), port.sources, strict=True):
        kept.setdefault(account, source)
    copies = [pasting.source_as_written(job, source) for source in kept.values()]
    ending = copies[0].rpartition("/")[2] if port.type == "uri_file" else ""
    for number in range(1, accounts - len(kept) + 1):
        copies.append(f"azureml://datastores/COPY{number}/paths/{port.name}/{ending}")
    if len(copies) > job.ranks or (others and port.path_key == "shards"):
        return None
    fields = _mount_fields(port) if port.mode in modes.DOWNLOAD_MODES else {}
    key = "shards" if port.path_key == "shards" else "replicas"
    return _changed(now, port, fields | {"path": REMOVE, key: copies})


def resized(now: Workload, machine: Machine, vm: Vm) -> Change:
    """Moves the job to another VM size.

    A cluster has one size, so only a serverless job has something to paste.
    """
    edits = {pasting.own_spot(now.job, "resources", "instance_type"): vm.name}
    paste = pasting.paste_of(edits) if machine.is_serverless else None
    return Change(now.with_vm(vm), paste or Paste())


def _changed(now: Workload, port: Input, fields: Mapping[str, Any]) -> Change | None:
    then = now.with_input(port.name, fields)
    paste = pasting.input_paste(now.job, port, fields)
    return Change(then, paste) if paste and _is_valid(then.job) else None


def _is_valid(job: CommandJob) -> bool:
    """Whether the job's settings agree with each other and with its `prefetch`.

    Settings hold for all inputs, so one's profile can take away the cache that another needs.
    """
    if any(port.prefetch == "data" for port in job.data_inputs):
        cache = mount_cache(job)
        if cache and cache.lacking_for:
            return False
    return not tuning(job).conflicts


def _mount_fields(port: Input) -> dict[str, Any]:
    fields = {"mode": modes.mount_in_place_of(port.mode)}
    if port.profile == "download-many":  # Its counterpart for a mount, which also keeps the files.
        fields["profile"] = _CACHED
    return fields


def _takes_a_profile(job: CommandJob) -> bool:
    are_bound = is_bound(job.at("environment_variables").value)
    return not (job.amlio.profile or are_bound or drops_variables(job))


def _takes_prefetch(job: CommandJob, port: Input, kind: str) -> bool:
    if job.step is not None and job.step.definition is None:
        return False  # A registered component's command gets no prologue.
    if kind == "names":
        return True
    # A `prefetch` that is there already may hold for other steps, which may have no cache.
    return mount_cache(job) is not None and not (port.prefetch and pasting.other_readers(job, port))


def _takes_copies(job: CommandJob, name: str) -> bool:
    """Whether an input could have replicas or shards.

    Each process needs a rank, and the command a place for the copy that it picks.
    """
    port = job.inputs[name]
    if port.path_key == "paths" or port.path_on_compute or port.is_made_later:
        return False
    is_registered = job.step is not None and job.step.definition is None
    if is_registered or job.is_uncertain("distribution", "resources"):
        return False
    if job.distribution.type == "ray" or (job.nodes > 1 and job.distribution.type is None):
        return False
    uses = zip(job.command_references, job.script.places, strict=False)
    return all(shell.expansion("V", place) for use, place in uses if use.target == ("inputs", name))


def _reads_copies(job: CommandJob | None, name: str) -> bool:
    """Whether another step that is bound to the input would still run."""
    if job is None or job.inputs[name].mode in modes.DOWNLOAD_MODES:
        return False
    return _takes_copies(job, name)
