"""Turns a candidate into changes to a job. Trials run them, and `--write` writes them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from amlio.advise.tune.candidates import Candidate, limits_of, named_profiles, varied_variables
from amlio.diagnostics import Finding, Route
from amlio.spec import CommandJob
from amlio.syntax.document import Document
from amlio.syntax.trees import REMOVE, updated
from amlio.vocabulary import modes
from amlio.vocabulary.settings import BY_VARIABLE, Applies, find_setting

Changes = dict[Route, Any]


def changes_for(candidate: Candidate, job: CommandJob, measured: CommandJob) -> Changes:
    """What makes `job` read as the candidate does. `measured` is that job with any `--set`."""
    changes: Changes = dict.fromkeys(_outdated(candidate, job, varied_variables(measured)), REMOVE)
    for port in job.data_inputs:
        if access := candidate.access.get(port.name):
            if access.mode != port.mode:
                changes[(*port.route, "mode")] = access.mode
            if access.prefetch != port.prefetch:
                changes[(*port.route, "prefetch")] = access.prefetch or REMOVE
    for holder, name in _profile_holders(candidate, job):
        changes[(*holder, "profile")] = name
    from_profiles = Candidate(candidate.access, candidate.profiles).settings
    for variable, value in (_limits_of_profiles(candidate, job) | candidate.settings).items():
        if from_profiles.get(variable) != value:
            changes["amlio", "settings", BY_VARIABLE[variable].name] = _readable(variable, value)
    return changes


def changed(document: Document, changes: Mapping[Route, Any]) -> Document:
    return replace(document, data=updated(document.data, changes))


def first_new(before: Sequence[Finding], after: Sequence[Finding]) -> Finding | None:
    """The first finding that a change has brought."""
    known = Counter(finding.rule for finding in before)
    more = Counter(finding.rule for finding in after) - known
    messages = {finding.message for finding in before}
    new = [finding for finding in after if finding.rule in more]
    return min(new, key=lambda finding: finding.message in messages, default=None)


def _outdated(candidate: Candidate, job: CommandJob, varied: set[str]) -> Iterator[Route]:
    """The job's profiles, and the settings that the candidate replaces or leaves without effect."""
    idle = _idle_kinds(candidate, job)
    gone = {*varied, *candidate.settings}
    gone |= {variable for variable, setting in BY_VARIABLE.items() if setting.applies in idle}
    yield from (("environment_variables", name) for name in job.variables if name in gone)
    for name in job.amlio.settings:
        if (setting := find_setting(name)) and setting.variable in gone:
            yield "amlio", "settings", name
    yield from ((*port.route, "profile") for port in job.data_inputs if port.profile)
    if job.amlio.profile:
        yield "amlio", "profile"


def _limits_of_profiles(candidate: Candidate, job: CommandJob) -> dict[str, str]:
    """The limits that would be lost with the job's profiles, and so must become settings."""
    idle, profiles = _idle_kinds(candidate, job), named_profiles(job)
    stated = {setting.variable for name in job.amlio.settings if (setting := find_setting(name))}
    return {
        variable: value
        for variable, value in limits_of(job).items()
        if any(variable in profile.variables for profile in profiles)
        and variable not in (*stated, *job.variables)
        and BY_VARIABLE[variable].applies not in idle
    }


def _idle_kinds(candidate: Candidate, job: CommandJob) -> set[Applies]:
    """The kinds of setting that have no effect under the candidate."""
    others = [port for port in job.data_inputs if port.name not in candidate.access]
    other_modes = {port.mode for port in others} | {out.mode for out in job.outputs.values()}
    if not candidate.mounts and other_modes.isdisjoint(modes.MOUNT_MODES):
        return {Applies.MOUNT, Applies.BLOCK_MOUNT}
    return set() if candidate.in_block_mode else {Applies.BLOCK_MOUNT}


def _profile_holders(candidate: Candidate, job: CommandJob) -> Iterator[tuple[Route, str]]:
    """Where each profile goes. With one data input, that is where a reader looks for it."""
    if not candidate.profiles:
        return
    *for_downloads, last = candidate.profiles
    ports = job.data_inputs
    is_alone = len(ports) == 1 and [*candidate.access] == [ports[0].name]
    yield (ports[0].route if is_alone else ("amlio",)), last.name
    for profile in for_downloads:  # The job has room for only one.
        for port in ports:
            if (access := candidate.access.get(port.name)) and not access.is_mount:
                yield port.route, profile.name


def _readable(variable: str, value: str) -> object:
    """A variable's value as a user would write the setting: `true`, `32` or `8MB`."""
    if not value.isdecimal():
        return {"true": True, "false": False}.get(value, value)
    number = int(value)
    if number and variable.endswith("SIZE"):
        for unit, size in (("MB", 2**20), ("KB", 2**10)):
            if number % size == 0:
                return f"{number // size}{unit}"
    return number
