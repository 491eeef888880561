"""The seam to azure-ai-ml: loading a job, keeping the SDK quiet, and the few private names used."""

import io
import json
import logging
import os
import sys
from collections.abc import Container, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any, NamedTuple, cast

from azure.ai.ml import MLClient, _azure_environments, load_job
from azure.ai.ml.entities import Job as SdkJob
from azure.ai.ml.entities._job.to_rest_functions import to_rest_job_object
from azure.ai.ml.exceptions import JobException

from amlio.compiler import CommandPlan, Plan
from amlio.diagnostics import InvalidJob, Route, UsageError, dotted, redact, shown
from amlio.syntax.dump import dump_yaml
from amlio.syntax.trees import updated, value_at
from amlio.workspace.credentials import CLOUDS, chosen_cloud_name, default_credential
from amlio.workspace.locating import Workspace

_NO_SECRET = ("NoneType", "NoneCredentialConfiguration", "AadCredentialConfiguration")
_SAS_HOURS = 24


class _Complaint(NamedTuple):
    """A place in a job that the SDK refuses, and the SDK's words about it."""

    route: Route
    said: str


def connect(workspace: Workspace, *, show_progress: bool = False) -> MLClient:
    """A client for the workspace. Making it sends no request."""
    options: dict[str, Any] = {"show_progress": show_progress, "enable_telemetry": False}
    if cloud := _cloud():
        options["cloud"] = cloud
    return MLClient(default_credential(), *workspace, **options)


def addresses() -> tuple[str, str]:
    """The addresses of the cloud's resource manager, and of the service that finds registries."""
    cloud = _cloud()
    management = _azure_environments._get_base_url_from_metadata(cloud)
    return management, _azure_environments._get_registry_discovery_endpoint_from_metadata(cloud)


def _cloud() -> str | None:
    name = chosen_cloud_name()
    if not name:
        return None
    if name.lower() in CLOUDS:
        return CLOUDS[name.lower()].name
    # Without its own metadata address, the SDK would ask the public cloud about it.
    is_set_for_the_sdk = name == os.environ.get("AZUREML_CURRENT_CLOUD")
    if "ARM_CLOUD_METADATA_URL" not in os.environ and not is_set_for_the_sdk:
        message = f"the cloud {shown(name)} is chosen, and amlio does not know its addresses"
        hint = "set ARM_CLOUD_METADATA_URL and AZURE_AUTHORITY_HOST, or run `az cloud set`"
        raise UsageError(message, hint)
    return name


@contextmanager
def quiet(*, keep_progress: bool = False) -> Iterator[None]:
    """Silences the SDK, which prints colour codes into pipes and warns of experimental classes."""
    disabled = logging.root.manager.disable
    with ExitStack() as stack:
        if not logging.root.isEnabledFor(logging.INFO):
            stack.enter_context(redirect_stdout(sys.stderr if keep_progress else io.StringIO()))
            stack.enter_context(redirect_stderr(sys.stderr if keep_progress else io.StringIO()))
            logging.disable(logging.ERROR)
            stack.callback(logging.disable, disabled)
        yield


def load(plan: Plan, data: dict[Any, Any]) -> SdkJob:
    """Has the SDK load a job. What it refuses is reported at the user's line."""
    # Its objects take an rw_mount input, but its YAML does not.
    writable = []
    if isinstance(plan, CommandPlan) and plan.source.is_from_python:
        writable = [port.name for port in plan.job.data_inputs if port.mode == "rw_mount"]
    text = dump_yaml(updated(data, {("inputs", name, "mode"): "ro_mount" for name in writable}))
    try:
        job: Any = load_job(io.StringIO(text), relative_origin=str(plan.base / "job.yml"))
    except Exception as error:  # It raises a dozen unrelated types for bad input.
        raise refusal(plan, error) from error
    for name in writable:
        job.inputs[name].mode = "rw_mount"
    return cast(SdkJob, job)


def refusal(plan: Plan, error: BaseException) -> InvalidJob:
    """The SDK's error as a finding at the line that it is about."""
    known = {each.route for each in plan.source.file.mismatches}
    route, said = _main_complaint(error, plan.data, known)
    is_key = said.startswith("Unknown field")
    hint = "remove it, or upgrade azure-ai-ml" if is_key else "correct it as the SDK asks"
    return InvalidJob.at(plan.position(route, key=is_key), "sdk", _refuses(route, said), hint)


def _main_complaint(error: BaseException, data: Any, known: Container[Route]) -> _Complaint:
    """The complaint that best explains a refusal. One about a `known` place is preferred."""
    innermost_first = list(causes(error))[::-1]
    tables = (getattr(each, "messages", None) for each in innermost_first)
    table = next((each for each in tables if isinstance(each, dict)), {})
    # It tries each branch of a union in turn; the right branch is the one that got furthest.
    route, said = max(
        _complaints(table, data, ()),
        key=lambda complaint: (complaint.route in known, len(complaint.route)),
        default=_Complaint((), ""),
    )
    return _Complaint(route, said or str(getattr(innermost_first[0], "message", None) or error))


def _refuses(route: Route, said: str) -> str:
    what = shown(dotted(route)) if route else "the job"
    return f"the Azure ML SDK refuses {what}: {redact(' '.join(said.split()))[:400]}"


def _complaints(messages: Any, data: Any, route: Route) -> Iterator[_Complaint]:
    if isinstance(messages, dict):
        for key, inner in messages.items():
            here = value_at(data, route)
            ours = isinstance(here, dict) and key in here  # Others, like `_schema`, are the SDK's.
            yield from _complaints(inner, data, (*route, key) if ours else route)
    elif isinstance(messages, list):
        for inner in messages:
            yield from _complaints(inner, data, route)
    else:
        yield _Complaint(route, str(messages))


class RefusedJob(Exception):
    """The SDK makes no request of a job. The text says what it refuses, and why."""


def request_for(data: dict[Any, Any]) -> dict[str, Any]:
    """The fields that the SDK would send for a job with no local paths. It makes no request.

    Short names stay as they are, since the SDK makes them into ids only as it submits.
    """
    try:
        with quiet():
            job = load_job(io.StringIO(dump_yaml(data)), relative_origin="job.yml")
            model: Any = to_rest_job_object(job)
            # Later versions of the SDK have another kind of model for most types of job.
            body = model.serialize() if hasattr(model, "serialize") else model.as_dict()
    except Exception as error:  # It raises a dozen unrelated types for bad input.
        raise RefusedJob(_refuses(*_main_complaint(error, data, ()))) from error
    return _as_plain_data(body["properties"])


def as_yaml_data(job: SdkJob) -> dict[str, Any]:
    """A job that the SDK fetched, as `az ml job show` prints it."""
    # The SDK reads a command or Spark job as a pipeline's step, which has other fields.
    whole = job._to_job() if hasattr(job, "_to_job") else job
    return _as_plain_data(whole._to_dict())


def _as_plain_data(fields: Any) -> dict[str, Any]:
    """A copy without the SDK's ordered dictionaries and members of enumerations."""
    plain: dict[str, Any] = json.loads(json.dumps(fields, default=as_text))
    return plain


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error and those behind it, outermost first."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def as_text(value: object) -> str:
    """A status or a type, which the SDK gives either as text or as a member of an enumeration."""
    return str(getattr(value, "value", value))


def run_details(client: MLClient, name: str) -> Any:
    """A run's `status`, `error` and `log_files`. The public `jobs.stream` reads them unreliably."""
    return client.jobs._runs_operations.get_run_details(name)


def error_message(details: Any) -> str | None:
    """The job's error field, from what `run_details` gave."""
    return getattr(getattr(details.error, "error", None), "message", None)


def all_jobs(client: MLClient) -> Iterator[SdkJob | str]:
    """The workspace's jobs, newest first. One that the SDK cannot read comes as its name.

    The public `jobs.list` gives None for some such jobs, and ends at a job of an unknown type.
    """
    operations: Any = client.jobs
    read = operations._handle_rest_errors

    def job_or_name(record: Any) -> SdkJob | str:
        try:
            return cast(SdkJob | None, read(record)) or str(record.name)
        except JobException:
            return str(record.name)

    operations._handle_rest_errors = job_or_name
    try:
        yield from operations.list()
    finally:
        del operations._handle_rest_errors


def is_child(job: SdkJob) -> bool:
    """Whether the SDK read a job from the run history, as it does a step or a trial.

    It then gives no real type, and the experiment's id in place of its name.
    """
    return job.type == "base"


def children(client: MLClient, name: str) -> list[Any]:
    """A job's steps or trials. The public `jobs.list` cannot give those of a step."""
    return list(filter(None, client.jobs._runs_operations.get_run_children(name)))


def input_value(port: object) -> object:
    """What a job's input was given. The SDK wraps it in an object that prints as an expression."""
    return getattr(port, "_data", port)


def has_secret(datastore: Any) -> bool:
    """Whether the datastore has a key or SAS. Any other is read with the user's own sign-in."""
    return type(datastore.credentials).__name__ not in _NO_SECRET


def datastore_secret(client: MLClient, name: str) -> str | None:
    """Fetches a SAS for the datastore. Some workspaces give the account's key instead."""
    operations: Any = client.datastores
    try:
        # The SDK asks for one hour, but the copy of one large blob needs its source for longer.
        secrets = operations._operation.list_secrets(
            name=name,
            body={"expirableSecret": True, "expireAfterHours": _SAS_HOURS},
            resource_group_name=client.resource_group_name,
            workspace_name=client.workspace_name,
            **operations._init_kwargs,
        )
    except Exception:  # The service may allow less, or this version of the SDK no such body.
        secrets = operations._list_secrets(name=name, expirable_secret=True)
    secret: str | None = getattr(secrets, "sas_token", None) or getattr(secrets, "key", None)
    return secret
