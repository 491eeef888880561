"""Describes any of the SDK's jobs as the job file that would say the same."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from azure.ai.ml.entities import (
    Command,
    CommandComponent,
    CommandJob,
    Component,
    Job,
    Parallel,
    Pipeline,
    PipelineJob,
    Spark,
    Sweep,
)
from azure.ai.ml.exceptions import MlException
from azure.ai.ml.sweep import SweepJob
from marshmallow import ValidationError

from amlio.api import commands, documents, pipelines
from amlio.api.findings import WrongKind, caller, refusal
from amlio.api.internals import as_dict, as_job, bound_values, changed_copy, component_of
from amlio.api.scratch import Scratch
from amlio.api.step_positions import PythonDocument, step_positions
from amlio.api.values import without_empty
from amlio.diagnostics import InvalidJob, closest, shown
from amlio.syntax.document import Document
from amlio.syntax.secret_values import remember_values
from amlio.syntax.trees import mapping_at

_LEAST_SIMILARITY = 0.75


def job_document(
    job: object, scratch: Scratch, override: Callable[[Document], Document], *, local: bool
) -> Document:
    """The job's document, with its overrides. The job itself is left as it is."""
    if not isinstance(job, Job) or isinstance(job, CommandJob | Parallel):
        raise _not_a_job(job)
    if isinstance(job, Pipeline):
        job = _as_a_pipeline_job(job)
    try:
        data = _fields(job, scratch, local=local)
    except (MlException, ValidationError) as error:
        message = f"the Azure ML SDK refuses the job: {' '.join(str(error).split())[:400]}"
        raise refusal("sdk", message, "correct it as the SDK asks") from error
    base = Path(job.base_path).absolute()
    places = step_positions(job.component) if isinstance(job, PipelineJob) else {}
    remember_values(data)
    document = override(PythonDocument(data, base, caller(), places=places))

    if isinstance(job, PipelineJob):
        _refuse_misspelt_inputs(document, job.component)
        return replace(document, data=pipelines.after_overrides(document.data, job, local=local))
    if isinstance(job, Command | Sweep):
        _refuse_misspelt_inputs(document, component_of(job))
        return replace(document, data=commands.after_overrides(document.data, job))
    return document


def _refuse_misspelt_inputs(document: Document, component: Any) -> None:
    """Refuses an override that nearly names an input which is declared and has no value.

    The rule for overrides sees only the document, from which such an input is missing.
    """
    declared, given = getattr(component, "inputs", {}), mapping_at(document.data, "inputs")
    for name in given.keys() - declared.keys():
        meant = closest(name, list(declared.keys() - given.keys()), _LEAST_SIMILARITY)
        position = document.position(("inputs", name))
        if meant and position != document.start:  # So an override made it.
            message = f"nothing refers to {shown(f'inputs.{name}')}, so it would change nothing"
            hint = f"did you mean {shown(f'inputs.{meant}')}?"
            raise InvalidJob.at(position, "misspelt-override", message, hint)


def _fields(job: Job, scratch: Scratch, *, local: bool) -> dict[str, Any]:
    if isinstance(job, PipelineJob):
        return pipelines.PipelineWriter(scratch, local=local).job(job)
    if isinstance(job, Command):
        return commands.command_fields(job, scratch)
    if isinstance(job, Sweep):
        return commands.sweep_fields(job, scratch)
    if isinstance(job, SweepJob):
        return commands.sweep_settings(job) | _ports(job)
    if isinstance(job, Spark):
        return _spark_fields(job)
    return without_empty(as_dict(job) | documents.automl_parts(job))


def _as_a_pipeline_job(step: Pipeline) -> PipelineJob:
    """The step as a job. The SDK's conversion drops inputs such as 0, compute and experiment."""
    job: PipelineJob = as_job(step)
    inputs = bound_values(step.inputs)
    return PipelineJob(
        component=job.component,
        inputs={name: value for name, value in inputs.items() if value is not None},
        outputs=bound_values(step.outputs),
        settings=job.settings,
        name=job.name,
        display_name=job.display_name,
        description=job.description,
        tags=job.tags,
        properties=job.properties,
        compute=step.compute,
        experiment_name=step.experiment_name,
    )


def _ports(job: Any) -> dict[str, Any]:
    inputs, outputs = bound_values(job.inputs or {}), bound_values(job.outputs or {})
    return without_empty(
        {
            "inputs": {
                name: documents.given_input(value)
                for name, value in inputs.items()
                if value is not None
            },
            "outputs": {name: documents.output_fields(value) for name, value in outputs.items()},
        }
    )


def _spark_fields(job: Spark) -> dict[str, Any]:
    sdk_job = as_job(job)
    own = {
        "code": documents.code_field(sdk_job.code),
        "environment": documents.environment_fields(sdk_job.environment),
    }
    fields = as_dict(changed_copy(sdk_job, code=None, environment=None, inputs={}, outputs={}))
    own = documents.with_absolute_paths(own, getattr(job.component, "base_path", job.base_path))
    return without_empty(fields | own | _ports(job))


def _not_a_job(job: object) -> InvalidJob:
    if isinstance(job, CommandComponent):
        hint = "call the component with its inputs, and submit what that returns"
    elif isinstance(job, Component | Parallel):
        hint = "use it as a step in a @dsl.pipeline function, and submit the pipeline"
    elif callable(job):
        hint = "if it is a pipeline function, call it and submit what that returns"
    else:
        hint = "give it a Command, a Sweep, a PipelineJob, or what load_job() returns"
    message = f"submit() takes a job or the path of a job file, not a {type(job).__name__}"
    return refusal("job-type", message, hint, WrongKind)
