"""Rules about profiles, `amlio.settings` and the data runtime's variables."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from amlio.checks.registry import ERROR, WARNING, Problem, rule
from amlio.diagnostics import Route, closest, did_you_mean, one_of, shown
from amlio.spec import CommandJob
from amlio.spec.shapes import INVALID, is_bound
from amlio.spec.tuning import input_profiles, tuning
from amlio.vocabulary.modes import MOUNT_MODES, mount_in_place_of
from amlio.vocabulary.settings import (
    BLOCK_MODE,
    BY_VARIABLE,
    SETTINGS,
    Applies,
    Setting,
    find_setting,
)

_MEANT_AS_A_SWITCH = {"1": "true", "0": "false", "yes": "true", "no": "false"}
_PREFIXES = ("DATASET_MOUNT_", "RSLEX_", "AZUREML_DATASET_")


class _Given(NamedTuple):
    route: Route
    setting: Setting
    value: Any

    @property
    def is_valid(self) -> bool:
        return self.setting.accepts(self.value)

    @property
    def is_ignored(self) -> bool:
        """Whether it is a thread or retry count that is no number, which the runtime ignores."""
        counts = self.setting.variable.startswith(("RSLEX_", "AZUREML_"))
        return counts and self.route[0] != "amlio" and not re.fullmatch(r"\d+", str(self.value))


def _given(job: CommandJob) -> list[_Given]:
    given = [
        _Given(("amlio", "settings", name), setting, value)
        for name, value in job.amlio.settings.items()
        if (setting := find_setting(name))
    ]
    given += [
        _Given(("environment_variables", name), BY_VARIABLE[name], value)
        for name, value in job.variables.items()
        if name in BY_VARIABLE
    ]
    return [each for each in given if each.value is not INVALID and not _is_bound(job, each)]


def _is_bound(job: CommandJob, given: _Given) -> bool:
    """Whether a pipeline fills the value in. It cannot do that under `amlio.settings`."""
    return job.step is not None and given.route[0] != "amlio" and is_bound(given.value)


@rule("unknown-profile", ERROR, essential=True)
def unknown_profile(job: CommandJob) -> Iterator[Problem]:
    """The job or an input names a profile that does not exist."""
    named: list[tuple[Route, str | None]] = [(("amlio", "profile"), job.amlio.profile)]
    named += [((*port.route, "profile"), port.profile) for port in job.data_inputs]
    known = job.project.profiles
    for route, name in named:
        if name is not None and name not in known:
            fix = did_you_mean(name, known) or f"use {one_of(known)}"
            same = closest(name, known, cutoff=1)
            yield Problem(route, f"no profile named {shown(name)}", fix, replacement=same)


@rule("profile-needs-mount", ERROR, essential=True)
def profile_needs_mount(job: CommandJob) -> Iterator[Problem]:
    """An input has a profile that tunes mounts, but the input is not mounted."""
    for name, profile in input_profiles(job).items():
        port = job.inputs[name]
        if profile.needs_mount and port.is_unmounted:
            mount = mount_in_place_of(port.mode)
            message = f"the profile {profile.name} tunes mounts, but the mode is {port.mode}"
            yield Problem((*port.route, "profile"), message, f"use `mode: {mount}`, or no profile")


@rule("profile-conflict", ERROR, essential=True)
def profile_conflict(job: CommandJob) -> Iterator[Problem]:
    """The profiles of two inputs contradict each other, but settings apply to the whole job."""
    profiles, reported = input_profiles(job), set()
    for conflict in tuning(job).conflicts:
        first, second = conflict.first, conflict.second
        pair = profiles[first].name, profiles[second].name
        # A mount profile on an input that is not mounted has a finding of its own.
        misplaced = (
            profiles[name].needs_mount and job.inputs[name].mode not in MOUNT_MODES
            for name in (first, second)
        )
        if pair in reported or any(misplaced):
            continue
        reported.add(pair)
        setting = BY_VARIABLE[conflict.variable]
        need = "opposite cache modes" if setting is BLOCK_MODE else f"different {setting.name}"
        yield Problem(
            (*job.inputs[second].route, "profile"),
            f"inputs {shown(first)} ({pair[0]}) and {shown(second)} ({pair[1]}) need {need}, "
            "and settings hold for the whole job",
            "choose for the job with `amlio.profile`, or give one input `mode: download` "
            "and no profile, or split the job in two",
        )


@rule("unknown-setting", ERROR, essential=True)
def unknown_setting(job: CommandJob) -> Iterator[Problem]:
    """`amlio.settings` names a setting that does not exist."""
    for name in job.amlio.settings:
        if find_setting(name) is None:
            fix = did_you_mean(name, SETTINGS) or "see `amlio profiles --settings`"
            route, same = ("amlio", "settings", name), closest(name, SETTINGS, cutoff=1)
            yield Problem(route, f"no setting named {shown(name)}", fix, key=True, replacement=same)


@rule("invalid-setting", ERROR, essential=True)
def invalid_setting(job: CommandJob) -> Iterator[Problem]:
    """A setting has a value that makes the data runtime fail or hang."""
    for given in _given(job):
        if not given.is_valid and not given.is_ignored:
            message = f"{given.route[-1]} cannot be {shown(given.value)}"
            switch = _MEANT_AS_A_SWITCH.get(str(given.value))
            meant = f'"{switch}"' if switch and given.setting.kind is BLOCK_MODE.kind else None
            yield Problem(
                given.route, message, f"write {given.setting.kind.expected}", replacement=meant
            )


@rule("misspelt-variable", WARNING)
def misspelt_variable(job: CommandJob) -> Iterator[Problem]:
    """A variable of the data runtime is misspelt, so the runtime silently ignores it."""
    for name in job.variables:
        if name in BY_VARIABLE or not re.search("(?i)DATA_?SET|RSLEX|MOUNT", str(name)):
            continue
        cutoff = 0.85 if str(name).upper().startswith(_PREFIXES) else 0.9
        short = re.sub("^(dataset_mount|dataset|rslex|mount)_", "", str(name).lower())
        setting = SETTINGS.get(short)
        meant = setting.variable if setting else closest(name, BY_VARIABLE, cutoff)
        if meant and meant not in job.variables:
            message = f"the data runtime does not read {shown(name)}"
            route, fix = ("environment_variables", name), f"did you mean '{meant}'?"
            yield Problem(route, message, fix, key=True)


@rule("ineffective-setting", WARNING)
def ineffective_setting(job: CommandJob) -> Iterator[Problem]:
    """A setting or a profile can have no effect in this job."""
    for input_name, chosen in input_profiles(job).items():
        port = job.inputs[input_name]
        if chosen.name == "download-many" and port.mode in (*MOUNT_MODES, "direct"):
            message = f"the profile download-many tunes downloads, but the mode is {port.mode}"
            yield Problem((*port.route, "profile"), message, "use `mode: download`")
    given = _given(job)
    profile = job.project.profiles.get(job.amlio.profile or "")
    if not given and not profile:
        return
    modes = {port.mode for port in job.data_inputs} | {out.mode for out in job.outputs.values()}
    unmounted = not modes & {*MOUNT_MODES, None} and not job.is_uncertain("inputs", "outputs")
    mount_fix = "remove it, or mount an input with `mode: ro_mount`"
    if profile and profile.needs_mount and unmounted:
        message = f"the profile {profile.name} tunes mounts, and this job mounts nothing"
        yield Problem(("amlio", "profile"), message, mount_fix)
    values = {name: (choice.value or "").lower() for name, choice in tuning(job).choices.items()}
    for each in given:
        name, applies = each.route[-1], each.setting.applies
        if each.is_ignored and not each.is_valid:
            message = f"the data runtime ignores {shown(each.value)} in {name}"
            yield Problem(each.route, message, f"write {each.setting.kind.expected}")
        elif not each.is_valid:
            continue
        elif applies is not Applies.TRANSFER and unmounted:
            yield Problem(
                each.route, f"{name} tunes mounts, and this job mounts nothing", mount_fix, key=True
            )
        elif applies is Applies.BLOCK_MOUNT and _block_mode_is_off(job, values):
            fix = "choose a profile that streams blocks, or set block_based_cache_enabled"
            yield Problem(each.route, f"{name} has an effect only in block mode", fix, key=True)


def _block_mode_is_off(job: CommandJob, values: dict[str, str]) -> bool:
    if BLOCK_MODE.variable in values:
        return values[BLOCK_MODE.variable] == "false"
    # An attempt to turn it on that has a mistake of its own is reported as that.
    names = [*job.variables, *job.amlio.settings]
    profiled = job.amlio.profile or any(port.profile for port in job.data_inputs)
    return not profiled and not any("block_based" in str(name).lower() for name in names)
