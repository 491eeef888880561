"""Translates a job's request, type by type, to the keys of a job file."""

from collections.abc import Callable
from typing import Any

from azure.ai.ml.exceptions import MlException

from amlio.backends.azure import failures, sdk
from amlio.backends.azure.pulling.search_spaces import as_parameter
from amlio.backends.azure.pulling.sections import Section, as_input, shared_sections
from amlio.backends.azure.pulling.steps import as_step
from amlio.backends.azure.pulling.values import (
    code_reference,
    literal,
    reference,
    snake_case,
    without_empty,
)
from amlio.backends.azure.session import session
from amlio.syntax.trees import mapping_at
from amlio.vocabulary.references import COMPONENTS, COMPUTES, DATASTORES, ENVIRONMENTS
from amlio.workspace.locating import Workspace
from amlio.workspace.replies import Reply

_NOT_OF_THE_TASK = (
    *("name", "id", "status", "creation_context", "log_files", "services", "tags", "properties"),
    *("display_name", "experiment_name", "description", "compute", "outputs", "identity"),
    *("resources", "queue_settings"),
)
"""What the SDK writes of an AutoML or fine-tuning job, and is either state or translated here."""
_TASK_DATA = ("training_data", "validation_data", "test_data")


def as_job_file(request: Reply, name: str, workspace: Workspace) -> Section:
    compute = request.get("computeId")
    job = {
        "type": request["jobType"].lower(),
        "display_name": request.get("displayName"),
        "experiment_name": request.get("experimentName"),
        "description": request.get("description"),
        "compute": compute and reference(compute, COMPUTES, workspace),
    }
    if "IsLocal" in mapping_at(request, "resources", "properties"):  # The SDK's mark for this.
        job["compute"] = "local"
    if translate := _TRANSLATIONS.get(request["jobType"]):
        job |= translate(request, workspace)
    else:
        job |= _task_by_the_sdk(request, name, workspace) | shared_sections(request, workspace)
    return without_empty(job | {"tags": request["tags"], "properties": request["properties"]})


def _code_and_environment(holder: Reply, workspace: Workspace) -> Section:
    code, environment = holder.get("codeId"), holder.get("environmentId")
    return {
        "code": code and code_reference(code),
        "environment": environment and reference(environment, ENVIRONMENTS, workspace),
    }


def _command(holder: Reply, workspace: Workspace) -> Section:
    """A command job, or the trial of a sweep."""
    fields = {"command": holder.get("command")} | _code_and_environment(holder, workspace)
    fields |= shared_sections(holder, workspace)
    return without_empty(fields | {"parent_job_name": holder.get("parentJobName")})


def _sweep(request: Reply, workspace: Workspace) -> Section:
    space = mapping_at(request, "searchSpace")
    objective = mapping_at(request, "objective")
    fields: Section = {
        "trial": _command(request["trial"], workspace),
        "search_space": {name: as_parameter(each) for name, each in space.items()},
        "sampling_algorithm": _sampling(mapping_at(request, "samplingAlgorithm")),
        "objective": {
            "goal": objective.get("goal", "").lower(),
            "primary_metric": objective.get("primaryMetric"),
        },
    }
    fields |= shared_sections(request, workspace)
    if fields.get("resources") == fields["trial"].get("resources"):  # The SDK copies the trial's.
        fields.pop("resources", None)
    return fields


def _sampling(given: Reply) -> Any:
    kind, rule = given.get("samplingAlgorithmType", "").lower(), given.get("rule")
    options = {
        "rule": rule and snake_case(rule),
        "seed": given.get("seed"),
        "logbase": given.get("logbase"),
    }
    options = without_empty(options)
    if not options:
        return kind
    return {"type": kind} | options


def _pipeline(request: Reply, workspace: Workspace) -> Section:
    settings = dict(mapping_at(request, "settings"))
    settings.pop("_source", None)
    for key, kind in (("default_compute", COMPUTES), ("default_datastore", DATASTORES)):
        if settings.get(key):
            settings[key] = reference(settings[key], kind, workspace)
    component = request.get("componentId")
    steps = mapping_at(request, "jobs")
    return {
        "settings": settings,
        **shared_sections(request, workspace),
        "component": component and reference(component, COMPONENTS, workspace),
        "jobs": {name: as_step(step, workspace) for name, step in steps.items()},
    }


def _spark(request: Reply, workspace: Workspace) -> Section:
    fields = _code_and_environment(request, workspace)
    for key in ("args", "pyFiles", "jars", "files", "archives"):
        fields[snake_case(key)] = request.get(key)
    fields["conf"] = {key: literal(value) for key, value in mapping_at(request, "conf").items()}
    return fields | shared_sections(request, workspace)


_TRANSLATIONS: dict[str, Callable[[Reply, Workspace], Section]] = {
    "Command": _command,
    "Sweep": _sweep,
    "Pipeline": _pipeline,
    "Spark": _spark,
}


def _task_by_the_sdk(request: Reply, name: str, workspace: Workspace) -> Section:
    """The settings of an AutoML or fine-tuning job. Only the SDK knows their hundreds of names."""
    try:
        with session(workspace) as client:
            written = sdk.as_yaml_data(failures.retry(lambda: client.jobs.get(name)))
    except MlException as error:
        raise failures.unreadable_job(name, error) from error
    task = {key: value for key, value in written.items() if key not in _NOT_OF_THE_TASK}
    details = request.get("taskDetails") or request["fineTuningDetails"]
    for key, value in details.items():
        if snake_case(key) in _TASK_DATA and snake_case(key) in task:
            task[snake_case(key)] = as_input(value, workspace)
    # The SDK writes this list as one text, which would then be the name of a single column.
    if columns := mapping_at(details, "forecastingSettings").get("timeSeriesIdColumnNames"):
        task["forecasting"]["time_series_id_column_names"] = columns
    return task
