"""Which value each data-runtime setting has in a job, and why."""

from contextlib import suppress
from typing import NamedTuple

from amlio.diagnostics import Route
from amlio.spec.command import CommandJob
from amlio.spec.shapes import is_bound
from amlio.vocabulary.settings import (
    BY_VARIABLE,
    SETTINGS,
    Cache,
    Conflict,
    Profile,
    cache_under,
    find_setting,
    merge,
)

_VARIABLES = "environment_variables"


class Choice(NamedTuple):
    value: str | None
    """None where a variable is left unset on purpose."""
    why: str
    route: Route


class Tuning(NamedTuple):
    choices: dict[str, Choice]
    """The value of each setting, by the name of its environment variable."""
    conflicts: list[Conflict]
    """Where two inputs' profiles disagree on a variable that nothing stronger decides."""


def input_profiles(job: CommandJob) -> dict[str, Profile]:
    known = job.project.profiles
    return {i.name: known[i.profile] for i in job.data_inputs if i.profile and i.profile in known}


def tuning(job: CommandJob) -> Tuning:
    """Decides each setting: profiles first, then `amlio.settings`, then the job's variables.

    Each overwrites the one before. Invalid entries are skipped, since rules report them.
    """
    choices, conflicts = _from_profiles(job)
    explicit = {}
    for name, value in job.amlio.settings.items():
        if setting := find_setting(name):
            with suppress(ValueError):
                text, route = setting.kind.convert(value), ("amlio", "settings", name)
                explicit[setting.variable] = Choice(text, f"amlio.settings.{name}", route)
    for name, value in job.variables.items():
        if name in BY_VARIABLE:
            with suppress(ValueError):
                text = value if is_bound(value) else BY_VARIABLE[name].convert_if_needed(value)
                explicit[name] = Choice(text, _VARIABLES, (_VARIABLES, name))
    return Tuning(choices | explicit, [c for c in conflicts if c.variable not in explicit])


def runtime_settings(job: CommandJob) -> dict[str, str]:
    """The value of each variable that the job sets."""
    choices = tuning(job).choices
    return {name: choice.value for name, choice in choices.items() if choice.value is not None}


def mount_cache(job: CommandJob) -> Cache | None:
    """The cache of the job's mounts. None if a pipeline fills in one of its settings later."""
    try:
        return cache_under(runtime_settings(job))
    except ValueError:
        return None


def keeps_names(job: CommandJob) -> bool:
    """Whether the job's mounts remember a file that they have listed or looked up."""
    lifetime = tuning(job).choices.get(SETTINGS["attribute_cache_ttl"].variable)
    return lifetime is None or lifetime.value != "0"


def _from_profiles(job: CommandJob) -> tuple[dict[str, Choice], list[Conflict]]:
    # A job's profile replaces its inputs' profiles of the same kind whole. Laid over them,
    # `multi-epoch` could never turn back on the caches that `small-files` turns off.
    own = job.project.profiles.get(job.amlio.profile or "")
    profiles = {
        name: profile
        for name, profile in input_profiles(job).items()
        if own is None or profile.needs_mount != own.needs_mount
    }
    merged = merge(profiles)

    def choice(variable: str, input_name: str, ending: str = "") -> Choice:
        profile = profiles[input_name]
        why = f"profile {profile.name} of input {input_name}{ending}"
        route = (*job.inputs[input_name].route, "profile")
        return Choice(profile.variables.get(variable), why, route)

    choices = {variable: choice(variable, name) for variable, name in merged.set_by.items()}
    for variable, name in merged.left_unset_for.items():
        choices[variable] = choice(variable, name, " needs this cache")
    if own is not None:
        why = f"profile {own.name} of the job"
        for variable, value in own.variables.items():
            choices[variable] = Choice(value, why, ("amlio", "profile"))
    return choices, merged.conflicts
