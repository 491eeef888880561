"""Names the parts of one of the SDK's jobs that will not be sent or run."""

import os
from collections.abc import Iterator
from typing import Any

from azure.ai.ml import Input as SdkInput
from azure.ai.ml import Output as SdkOutput
from azure.ai.ml.entities import Command, Environment, Parallel, Pipeline, PipelineJob, Spark, Sweep
from azure.ai.ml.sweep import SweepJob

from amlio.api.components import unsent_variables
from amlio.api.documents import environment_fields
from amlio.api.internals import bound_values, component_of, is_anonymous, source_file
from amlio.api.restoring import is_an_upload, restored
from amlio.diagnostics import shown


def omissions(job: Any, *, local: bool) -> list[str]:
    """A note for each such part. Lost names and descriptions are noted only for Azure."""
    lines = []
    for name, part in _parts("", job):
        if name and isinstance(part, Command) and _has_its_own_environment(part):
            lines.append(
                f"step {shown(name)} runs in its component's environment: "
                "the SDK ignores `environment` of a step"
            )
        if name and isinstance(part, Command | Sweep):
            lines += _lost_variables(name, part)
        if not getattr(job, "id", None):  # A job from the workspace never had local files.
            lines += _replaced_files(f"step {shown(name)}" if name else "the job", part)
        if not local:
            lines += _lost_labels(part)
    return list(dict.fromkeys(lines))


def _parts(name: str, job: Any) -> Iterator[tuple[str, Any]]:
    """The job, and its steps at any depth."""
    yield name, job
    if isinstance(job, PipelineJob | Pipeline):
        for step_name, step in getattr(restored(job.component), "jobs", {}).items():
            yield from _parts(step_name, step)


def _has_its_own_environment(step: Command) -> bool:
    components = step.component, restored(step.component)
    sent = [environment_fields(getattr(each, "environment", None)) for each in components]
    return environment_fields(step.environment) not in (None, *sent)


def _lost_variables(name: str, step: Command | Sweep) -> Iterator[str]:
    if variables := unsent_variables(component_of(step), step):
        line = (
            f"step {shown(name)} runs without {', '.join(map(shown, variables))}: "
            "the SDK ignores `environment_variables` of a component in a pipeline"
        )
        yield f"{line}; assign them to the step" if isinstance(step, Command) else line


def _replaced_files(label: str, job: Any) -> Iterator[str]:
    """Notes on the files that an earlier `MLClient.jobs.create_or_update` made into uploads."""
    if not isinstance(job, Command | Sweep | Spark | Parallel | Pipeline | PipelineJob):
        return
    held: Any = job.component if isinstance(job, PipelineJob) else component_of(job)
    component = restored(held)
    if component is not held:
        yield (
            f"MLClient has put uploads in place of the files of component {shown(held.name)}, "
            f"so they are taken from {os.path.relpath(str(source_file(held)))} again"
        )
    parts = {"its component": component}
    if not getattr(component, "creation_context", None):  # Else it was fetched.
        parts |= {f"its {key}": getattr(component, key, None) for key in ("code", "environment")}
    for name, value in bound_values(job.inputs).items():
        parts[f"input {shown(name)}"] = value.path if isinstance(value, SdkInput) else None
    if uploads := [name for name, value in parts.items() if is_an_upload(value)]:
        yield (
            f"{label} has an earlier upload by MLClient as {' and '.join(uploads)}; "
            "to use the files on disk, create the objects again"
        )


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
