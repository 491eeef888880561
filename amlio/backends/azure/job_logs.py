"""Finds the logs and the error of an Azure job, and of the steps or trials of it that failed."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NoReturn

import requests
from azure.ai.ml import MLClient

from amlio.backends import JobLogs, Log
from amlio.backends.azure import failures, sdk
from amlio.backends.azure.datastores import open_datastore
from amlio.backends.azure.outlines import outline_of_sdk_job, step_or_trial
from amlio.diagnostics import AmlioError, AzureError, shown
from amlio.diagnostics.reporter import Reporter
from amlio.storage.blobs import BlobTree
from amlio.storage.web import TIMEOUT_SECONDS
from amlio.vocabulary.locations import Datastore

_RUNTIME_LOG = re.compile(r"system_logs/data_capability/.*(rslex\.log|data-capability).*")
_OTHER_LOG = re.compile(
    r"(retry_\d+/)?(user_logs/.*|azureml-logs/.*\.txt|logs/azureml/(execution|stderr)logs\.txt)"
)
_RUNTIME_FOLDER = "system_logs/data_capability/"
_FOLDERS = (_RUNTIME_FOLDER, "user_logs/", "azureml-logs/")
_MOST_CHILDREN = 5


class LogFinder:
    """Finds a job's logs. They are read as they arrive, and nothing is saved."""

    def __init__(self, client: MLClient, reporter: Reporter) -> None:
        self._client, self._reporter = client, reporter

    def find(self, name: str, job: Any, step: str = "") -> Iterator[JobLogs]:
        """The logs of a job, or of its failed steps or trials. `job` is the SDK's, or None."""
        details = failures.retry(partial(sdk.run_details, self._client, name))
        status = sdk.as_text(details.status)
        urls = details.log_files or {}
        # A command's children are MLflow's nested runs, which have no logs of their own.
        has_output = any(path.startswith("user_logs/") for path in urls)
        may_have_children = not has_output and getattr(job, "type", None) != "command"
        failed = self._failed_children(name) if may_have_children and status != "Completed" else []
        if failed:
            for child in failed:
                label = child.display_name or child.name
                inner_step = f"{step}.{label}" if step else label
                yield from self.find(child.name, step_or_trial(job, label), inner_step)
            return
        logs = self._logs(name, urls)
        if step:
            logs = [log._replace(name=f"{step}/{log.name}") for log in logs]
        yield JobLogs(
            logs=logs,
            status=status,
            error=sdk.error_message(details),
            outline=outline_of_sdk_job(job),
            step=step,
        )

    def _failed_children(self, name: str) -> list[Any]:
        children = failures.retry(partial(sdk.children, self._client, name))
        failed = [child for child in children if sdk.as_text(child.status) == "Failed"]
        if len(failed) > _MOST_CHILDREN:
            self._reporter.note(
                f"{len(failed):,} steps or trials of {name} failed; {_MOST_CHILDREN} are read"
            )
        return failed[:_MOST_CHILDREN]

    def _logs(self, name: str, urls: Mapping[str, str]) -> list[Log]:
        logs = {path: Log(path, path, partial(_fetch, url)) for path, url in urls.items()}
        # Azure's list may leave the runtime's logs out, and so perhaps others.
        if not any(map(_RUNTIME_LOG.fullmatch, logs)):
            try:
                logs = {log.name: log for log in self._stored_logs(name)} | logs
            except Exception as error:  # What Azure did list may be enough.
                if not isinstance(error, AmlioError) and not failures.wire_error(error):
                    raise
                # Reading this entry fails, so that the diagnosis names what it could not see.
                unlisted = Log(_RUNTIME_FOLDER, _RUNTIME_FOLDER, partial(_refuse, error))
                return [*_wanted(logs), unlisted]
        return _wanted(logs)

    def _stored_logs(self, name: str) -> Iterator[Log]:
        root = f"ExperimentRun/dcid.{name}/"
        store = open_datastore(self._client, Datastore("workspaceartifactstore", root))
        for folder in _FOLDERS:  # Not all of the root, where `outputs` may hold many files.
            tree = BlobTree(store.blob._replace(path=root + folder), store.credential)
            for entry in tree.entries():
                path = folder + entry.name
                yield Log(path, path, partial(tree.read, entry.name))


def _wanted(logs: Mapping[str, Log]) -> list[Log]:
    paths = (path for path in logs if _RUNTIME_LOG.fullmatch(path) or _OTHER_LOG.fullmatch(path))
    return [logs[path] for path in sorted(paths)]


def _refuse(error: Exception) -> NoReturn:
    message = f"could not list the job's logs: {failures.in_brief(str(error))}"
    raise AzureError(message, "check that you can read the workspace's storage") from error


def _fetch(url: str) -> Iterator[bytes]:
    try:
        with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as reply:
            reply.raise_for_status()
            yield from reply.iter_content(4 * 2**20)
    except requests.RequestException as error:
        message = f"could not read {shown(url.partition('?')[0])} ({type(error).__name__})"
        raise AzureError(message, "check that you can reach the workspace's storage") from error
