"""Gives each local job an MLflow run, as Azure ML does.

amlio opens the run in its own store, and hands the job its id. Where the user has chosen an
address, the script starts its runs there itself, and amlio finds them by a tag.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from amlio.backends.local.jobs import JobFolder
from amlio.backends.local.own_tracking import what_sets_an_address
from amlio.backends.local.run_links import RUN_ID, RunLink, default_store
from amlio.backends.tracking.addresses import ADDRESS_VARIABLE, folder_at, store_at, without_secrets
from amlio.backends.tracking.file_runs import open_experiment, open_run
from amlio.backends.tracking.metrics import PARENT_TAG, RUN_TAG
from amlio.diagnostics import AmlioError, shown
from amlio.diagnostics.errors import message_of, with_its_fix
from amlio.diagnostics.reporter import Reporter

Variables = dict[str, str]
_JOB_TAG = "amlio.job"
_ALLOW_FILE_STORE = {"MLFLOW_ALLOW_FILE_STORE": "true"}


class TrackedRun:
    def __init__(
        self, link: RunLink | None, variables: Variables, seen: Variables, reporter: Reporter
    ) -> None:
        """`seen` are all the variables that the job will have, with any server's credentials."""
        self._link, self._seen, self._reporter = link, seen, reporter
        self._run_id: str | None = None
        self.variables = variables
        """What the job's processes need in order to log to this run."""

    def history(self, metric: str) -> list[float]:
        """Each value that the job has logged under this name so far, oldest first.

        Raises AmlioError if they cannot be read.
        """
        if self._link is None:
            return []
        store = self._link.store(self._seen)
        self._run_id = self._run_id or self._link.find_run(store)
        return store.history(self._run_id, metric) if self._run_id else []

    def end(self, status: str) -> None:
        """Ends the run with the job's status. A failure to do so is only noted."""
        if self._link is None:
            return
        try:
            self._link.end(status)
        except (OSError, AmlioError) as error:
            self._reporter.note(f"the job's MLflow run could not be ended: {message_of(error)}")


def why_metrics_are_unread(variables: Mapping[str, str]) -> str | None:
    """What keeps `history` from reading a job with these variables, and the fix."""
    try:
        if (address := _users_address(variables)) is None:
            _check_store_location(default_store())
        else:
            store_at(address, {})
    except AmlioError as error:
        return with_its_fix(error)
    return None


def start_run(
    job: JobFolder,
    experiment: str,
    variables: Mapping[str, str],
    reporter: Reporter,
    *,
    command: str = "",
    is_throwaway: bool = False,
) -> TrackedRun:
    """Prepares a job's MLflow run. If that fails, the job runs without one.

    `variables` are those that the job sets itself. With `is_throwaway`, the run is stored in the
    job's scratch folder and removed with it.
    """
    seen = {**os.environ, **variables}
    link = RunLink(tag=os.urandom(16).hex(), address=_users_address(variables))
    given = {"MLFLOW_RUN_CONTEXT": _run_context(job, link)}
    if "MLFLOW_RUN_ID" in os.environ:  # It is another job's, and MLflow ignores an empty one.
        given["MLFLOW_RUN_ID"] = ""
    try:
        if RUN_ID.fullmatch(named := variables.get("MLFLOW_RUN_ID", "")):
            link = link._replace(run_id=named, is_borrowed=True)
        if link.address is None:
            root = job.scratch / "mlruns" if is_throwaway else default_store()
            name = variables.get("MLFLOW_EXPERIMENT_NAME") or experiment or "Default"
            link, in_store = _enter_store(root, name, job, link, command, reporter)
            given |= in_store
        elif folder_at(link.address):
            given |= _ALLOW_FILE_STORE
        elif link.address != seen[ADDRESS_VARIABLE]:  # MLflow would print it, with its secrets.
            given["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"
        link.keep(job.path)
    except (OSError, AmlioError) as error:
        reporter.note_once(f"the job has no MLflow run: {with_its_fix(error)}")
        return TrackedRun(None, given, seen, reporter)
    return TrackedRun(link, given, seen, reporter)


def _users_address(variables: Mapping[str, str]) -> str | None:
    """The tracking address that the user set, without secrets. None for amlio's own store."""
    address = variables.get(ADDRESS_VARIABLE, os.environ.get(ADDRESS_VARIABLE) or None)
    if address is None or folder_at(address) == default_store():
        return None
    return without_secrets(address)


def _run_context(job: JobFolder, link: RunLink) -> str:
    """The tags that MLflow puts on each run that the script starts, beside the user's own."""
    tags = {_JOB_TAG: job.name, RUN_TAG: link.tag}
    with suppress(ValueError, TypeError):
        tags = json.loads(os.environ.get("MLFLOW_RUN_CONTEXT", "{}")) | tags
    return json.dumps(tags)


def _enter_store(
    root: Path, experiment: str, job: JobFolder, link: RunLink, command: str, reporter: Reporter
) -> tuple[RunLink, Variables]:
    """Opens the job's run, unless the job names one or may go to another store."""
    _check_store_location(root)
    experiment_id = open_experiment(root, experiment)
    given = {ADDRESS_VARIABLE: root.as_uri(), **_ALLOW_FILE_STORE}
    if link.is_borrowed:
        return link, given
    if script := what_sets_an_address(command, job.scratch / "node0"):
        reporter.note_once(
            f"{script} may set an MLflow tracking address, so the job starts its own runs; "
            f"for amlio to read metrics at that address, give it in {ADDRESS_VARIABLE}"
        )
        if not {"MLFLOW_EXPERIMENT_ID", "MLFLOW_EXPERIMENT_NAME"} & os.environ.keys():
            given["MLFLOW_EXPERIMENT_NAME"] = experiment
        return link, given
    run_id = os.urandom(16).hex()
    open_run(root, experiment_id, run_id, _tags(job))
    return link._replace(run_id=run_id), given | {
        "MLFLOW_RUN_ID": run_id,
        "MLFLOW_EXPERIMENT_ID": experiment_id,
        "MLFLOW_EXPERIMENT_NAME": experiment,
    }


def _tags(job: JobFolder) -> dict[str, str]:
    record = job.record()
    tags = {"mlflow.runName": record.get("display_name") or job.name, _JOB_TAG: job.name}
    parent = RunLink.of(JobFolder(record["parent"]).path) if record.get("parent") else None
    if parent and parent.run_id:
        tags[PARENT_TAG] = parent.run_id
    return tags


def _check_store_location(root: Path) -> None:
    if "artifacts" in root.parts:
        message = f"MLflow finds no run in {shown(root)}, which is under a folder named 'artifacts'"
        raise AmlioError(message, "set AMLIO_HOME to another folder")
