"""Stops the uses of a built Command in which the SDK would silently lose what amlio compiled.

The job stays the SDK's own `Command`. A call of the job calls its component, so the checks are in
a subclass of the component.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any, cast

from azure.ai.ml.entities import Command, CommandComponent, Sweep

from amlio.api.findings import caller, refusal, warn
from amlio.api.internals import is_inside_pipeline
from amlio.api.keys import keys_to_compile
from amlio.compiler import Plan
from amlio.diagnostics import Finding, InvalidJob, Severity, shown
from amlio.vocabulary.settings import BY_VARIABLE

_REBUILD = "build the step with command() again, and give it this input there"


class GuardedComponent(CommandComponent):
    """The component of a job that `command()` compiled."""

    compiled_away: dict[str, str]
    """The inputs that cannot get another value, each with the key that prevents it."""
    reported_rules: list[str]
    """Rules that were silenced or have warned already, which `submit` need not repeat."""

    def __call__(self, *args: Any, **kwargs: Any) -> Command:
        for name in kwargs:
            if key := self.compiled_away.get(name):
                message = f"giving input {shown(name)} another value would lose its {key}"
                raise refusal("rebinding", message, _REBUILD)
        refuse_new_keys(kwargs)
        return _guard_sweep(cast(Command, super().__call__(*args, **kwargs)))


def guard(job: Command, plan: Plan, reported_rules: list[str]) -> Command:
    """Adds the checks to the job's calls and to its `.sweep()`, and returns the same job."""
    component = cast(GuardedComponent, job.component)
    component.__class__ = GuardedComponent
    component.reported_rules = reported_rules
    inputs = plan.source.data_inputs
    component.compiled_away = {port.name: str(port.path_key) for port in inputs if port.has_copies}
    return _guard_sweep(job)


def refuse_new_keys(inputs: Mapping[str, object], hint: str = _REBUILD) -> None:
    """Refuses amlio's keys on the inputs of a job that is already compiled."""
    for name, value in inputs.items():
        if keys := keys_to_compile(value):
            message = (
                f"`{keys[0]}` of input {shown(name)} would be lost: the job is already compiled"
            )
            raise refusal("rebinding", message, hint)


def check_sweep(job: Command) -> None:
    """In a pipeline, refuses a sweep that would lose settings, and warns of other variables."""
    names = sorted(map(str, job.environment_variables or ()))
    if not names or not is_inside_pipeline():
        return
    loses_settings = any(name in BY_VARIABLE for name in names)
    finding = Finding(
        caller(),
        Severity.ERROR if loses_settings else Severity.WARNING,
        "sweep-step",
        "the SDK drops the environment variables of a sweep that is a pipeline step: "
        + ", ".join(names),
        "submit the sweep as a job of its own, or build it without a profile and variables",
    )
    if loses_settings:
        raise InvalidJob([finding])
    warn([finding])


def _guard_sweep(job: Command) -> Command:
    vars(job)["sweep"] = partial(_sweep, job)
    return job


def _sweep(job: Command, **kwargs: Any) -> Sweep:
    check_sweep(job)
    return Command.sweep(job, **kwargs)
