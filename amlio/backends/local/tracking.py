"""Gives each local job an MLflow run, as Azure ML does."""

import os
from collections.abc import Mapping
from contextlib import suppress

from amlio.backends.local.jobs import JobFolder
from amlio.backends.local.run_links import RunLink, lasting_store
from amlio.backends.tracking.file_runs import open_run
from amlio.backends.tracking.metrics import PARENT_TAG
from amlio.diagnostics import AmlioError
from amlio.diagnostics.reporter import Reporter


class TrackedRun:
    def __init__(self, link: RunLink | None, variables: dict[str, str]) -> None:
        self._link = link
        self.variables = variables
        """What the job's processes need in order to log to this run."""

    def history(self, metric: str) -> list[float]:
        """Each value that the job has logged under this name so far, oldest first."""
        return self._link.history(metric) if self._link else []

    def end(self, status: str) -> None:
        """`status` is the job's."""
        if self._link:
            with suppress(OSError, AmlioError):
                self._link.end(status)


def why_metrics_are_unread(variables: Mapping[str, str]) -> str | None:
    """What keeps `history` from reading a job with these variables, and the fix."""
    return None


def start_run(
    job: JobFolder, experiment: str, variables: Mapping[str, str], reporter: Reporter
) -> TrackedRun:
    """`variables` are those that the job sets itself."""
    if {**os.environ, **variables}.get("MLFLOW_TRACKING_URI"):
        return TrackedRun(None, {})
    record, link = job.record(), RunLink(os.urandom(16).hex())
    tags = {"mlflow.runName": record.get("display_name") or job.name}
    if record.get("parent") and (parent := RunLink.of(JobFolder(record["parent"]).path)):
        tags[PARENT_TAG] = parent.run_id
    experiment_id = open_run(lasting_store(), link.run_id, experiment, tags)
    link.keep(job.path)
    given = {
        "MLFLOW_TRACKING_URI": lasting_store().as_uri(),
        "MLFLOW_ALLOW_FILE_STORE": "true",
        "MLFLOW_RUN_ID": link.run_id,
        "MLFLOW_EXPERIMENT_ID": experiment_id,
        "MLFLOW_EXPERIMENT_NAME": experiment,
    }
    return TrackedRun(link, given)
