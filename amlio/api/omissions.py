"""Names what one of the SDK's jobs has and the job that is run will lack."""

from collections.abc import Iterator
from typing import Any

from azure.ai.ml import Output as SdkOutput
from azure.ai.ml.entities import Command, Environment, Pipeline, PipelineJob, Spark, Sweep
from azure.ai.ml.sweep import SweepJob

from amlio.api.documents import environment_fields
from amlio.api.internals import bound_values, component_of, is_anonymous
from amlio.diagnostics import shown


def omissions(job: Any, *, local: bool) -> list[str]:
    """A line for each. The labels that a job file cannot hold matter only on Azure."""
    lines = []
    for name, part in _parts("", job):
        if name and isinstance(part, Command) and _has_its_own_environment(part):
            lines.append(
                f"step {shown(name)} runs in its component's environment: "
                "the SDK passes over `environment` of a step"
            )
        if not local:
            lines += _lost_labels(part)
    return list(dict.fromkeys(lines))


def _parts(name: str, job: Any) -> Iterator[tuple[str, Any]]:
    """The job, and its steps at any depth."""
    yield name, job
    if isinstance(job, PipelineJob | Pipeline):
        for step_name, step in getattr(job.component, "jobs", {}).items():
            yield from _parts(step_name, step)


def _has_its_own_environment(step: Command) -> bool:
    sent = getattr(step.component, "environment", None)
    return environment_fields(step.environment) not in (None, environment_fields(sent))


def _lost_labels(job: Any) -> Iterator[str]:
    environment = _environment(job)
    if isinstance(environment, Environment) and not (environment.id or is_anonymous(environment)):
        yield (
            f"the environment {shown(environment.name)} is sent without its name; "
            "to register it, pass it to MLClient.environments.create_or_update"
        )
    if isinstance(job, Command | Sweep | SweepJob | Spark | Pipeline | PipelineJob):
        for name, output in bound_values(job.outputs or {}).items():
            if isinstance(output, SdkOutput) and output.description:
                yield f"output {shown(name)} is sent without its description"


def _environment(job: Any) -> Any:
    if isinstance(job, SweepJob):
        return getattr(job.trial, "environment", None)
    if not isinstance(job, Command | Sweep | Spark):
        return None
    return vars(job).get("environment") or getattr(component_of(job), "environment", None)
