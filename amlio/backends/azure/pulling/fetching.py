"""Reads the record of a job, and refuses the jobs that no job file describes."""

from typing import Any

from azure.core.exceptions import AzureError as RequestFailure

from amlio.backends.azure import failures, sdk
from amlio.backends.azure.pulling.values import azure_keys
from amlio.backends.azure.session import session
from amlio.diagnostics import AmlioError, AzureError, Route, shown
from amlio.syntax.trees import mapping_at
from amlio.workspace.locating import Workspace
from amlio.workspace.reader import WorkspaceReader
from amlio.workspace.replies import Reply
from amlio.workspace.service import says_missing

_API_VERSION = "2024-01-01-preview"
# The SDK sends these types with later versions. Each version has fields that the other lacks.
_LATER_API_VERSIONS = {"Command": "2025-01-01-preview", "FineTuning": "2024-10-01-preview"}
_DEFINING_FIELDS = {
    "Command": ("command",),
    "Sweep": ("trial",),
    "Pipeline": ("jobs", "componentId"),
    "Spark": ("entry",),
    "AutoML": ("taskDetails",),
    "FineTuning": ("fineTuningDetails",),
}
"""A record with none of its type's fields does not say what to run."""
_USERS_MAPPINGS = (
    *("tags", "properties", "searchSpace", "search_space"),
    *("environmentVariables", "environment_variables"),
)
"""In these, a null is a value that the user gave."""


def read_record(reader: WorkspaceReader, name: str) -> Reply:
    """The job's fields, without those that are null."""
    record = _fetch(reader, name, _API_VERSION)
    if record is None:
        message = f"{reader.workspace} has no job named {shown(name)}"
        raise AmlioError(message, "`amlio list` shows the jobs")
    if later_version := _LATER_API_VERSIONS.get(record.get("jobType", "")):
        record = _completed(record, _fetch(reader, name, later_version) or {})
    if not _defines_a_job(record):
        raise _refusal(reader.workspace, name)
    return record


def _fetch(reader: WorkspaceReader, name: str, api_version: str) -> Reply | None:
    """The record: None if there is no such job, empty if this API version cannot describe it."""
    try:
        reply = reader.job(name, api_version)
    except RequestFailure as error:
        if says_missing(error):
            return None
        if failures.status_of(error) == 400 and "support" in str(error).lower():
            return {}  # Azure gives this refusal no code of its own.
        if failures.status_of(error) == 400 and api_version != _API_VERSION:
            return {}  # A cloud may lack the later version.
        raise failures.explain(error, reader.workspace, workspace_missing=False) from error
    record: Reply = _without_nulls(mapping_at(reply, "properties"))
    return record


def _without_nulls(value: Any, route: Route = ()) -> Any:
    if not isinstance(value, dict) or azure_keys(route).intersection(_USERS_MAPPINGS):
        return value
    return {
        key: _without_nulls(inner, (*route, key))
        for key, inner in value.items()
        if inner is not None
    }


def _completed(first: Reply, second: Reply) -> Reply:
    """The first record, with the fields that only the second has."""
    merged = dict(first)
    for key, value in second.items():
        if key not in first:
            merged[key] = value
        elif isinstance(value, dict) and isinstance(first[key], dict):
            merged[key] = _completed(first[key], value)
    return merged


def _defines_a_job(record: Reply) -> bool:
    job_type = record.get("jobType", "")
    if not any(record.get(field) for field in _DEFINING_FIELDS.get(job_type, ())):
        return False
    if job_type != "Command":
        return True
    # A step or a trial looks like a command job, but its parent filled in its values.
    is_step = "azureml.pipelinerunid" in mapping_at(record, "properties")
    is_trial = "hyperparameters" in mapping_at(record, "tags") and any(
        mark in record["command"] for mark in ("search_space.", "AZUREML_SWEEP_")
    )
    return bool(record.get("environmentId")) and not is_step and not is_trial


def _refusal(workspace: Workspace, name: str) -> AmlioError:
    if parent := _parent_of(workspace, name):
        message = f"job {shown(name)} is a part of job {shown(parent)}, and cannot run on its own"
        return AmlioError(message, f"pull the whole job: amlio pull {parent}")
    message = (
        f"Azure ML does not say what job {shown(name)} ran, "
        "as with a run that SDK v1 or MLflow started"
    )
    return AmlioError(message, "write a job file for it; `amlio init` makes one to start from")


def _parent_of(workspace: Workspace, name: str) -> str | None:
    """The pipeline of a step or the sweep of a trial, which only the run history knows."""
    try:
        with session(workspace) as client:
            parent: str | None = sdk.run_details(client, name).parent_run_id
    except AzureError:
        return None
    return parent
