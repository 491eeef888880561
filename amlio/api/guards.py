"""Stops the uses of a built Command in which the SDK would silently lose what amlio compiled.

The job stays the SDK's own `Command`. Calling it calls its component, so that is what is extended.
"""

from functools import partial
from typing import Any, cast

from azure.ai.ml.entities import Command, CommandComponent, Sweep

from amlio.api.findings import caller, warn
from amlio.api.internals import is_inside_pipeline
from amlio.api.keys import keys_to_compile
from amlio.compiler import Plan
from amlio.diagnostics import Finding, InvalidJob, Severity, shown
from amlio.vocabulary.settings import BY_VARIABLE

_REBUILD = "build the step with command() again, and give it this input there"


class _GuardedComponent(CommandComponent):
    compiled_away: dict[str, str]
    """Inputs that cannot be bound anew, each with the key that is the reason."""
    reported_rules: list[str]
    """Rules that were silenced or have warned already, which `submit` need not repeat."""

    def __call__(self, *args: Any, **kwargs: Any) -> Command:
        for name, value in kwargs.items():
            if key := self.compiled_away.get(name):
                message = f"binding input {shown(name)} anew would lose its {key}"
                raise InvalidJob.at(caller(), "rebinding", message, _REBUILD)
            if keys := keys_to_compile(value):
                message = (
                    f"`{keys[0]}` of input {shown(name)} would be lost: the job is already compiled"
                )
                raise InvalidJob.at(caller(), "rebinding", message, _REBUILD)
        return _guard_sweep(cast(Command, super().__call__(*args, **kwargs)))


def guard(job: Command, plan: Plan, reported_rules: list[str]) -> Command:
    component = cast(_GuardedComponent, job.component)
    component.__class__ = _GuardedComponent
    component.reported_rules = reported_rules
    inputs = plan.source.data_inputs
    component.compiled_away = {port.name: str(port.path_key) for port in inputs if port.has_copies}
    return _guard_sweep(job)


def _guard_sweep(job: Command) -> Command:
    vars(job)["sweep"] = partial(_sweep, job)
    return job


def _sweep(job: Command, **kwargs: Any) -> Sweep:
    names = sorted(map(str, job.environment_variables or ()))
    if names and is_inside_pipeline():
        tunes = any(name in BY_VARIABLE for name in names)
        finding = Finding(
            caller(),
            Severity.ERROR if tunes else Severity.WARNING,
            "sweep-step",
            "the SDK drops the environment variables of a sweep that is a pipeline step: "
            + ", ".join(names),
            "submit the sweep as a job of its own, or build it without a profile and variables",
        )
        if tunes:
            raise InvalidJob([finding])
        warn([finding])
    return Command.sweep(job, **kwargs)
