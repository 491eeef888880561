"""Gives each local job an MLflow run, as Azure ML does."""

from collections.abc import Mapping

from amlio.backends.local.jobs import JobFolder
from amlio.diagnostics.reporter import Reporter


class TrackedRun:
    def __init__(self) -> None:
        self.variables: dict[str, str] = {}
        """What the job's processes need in order to log to this run."""

    def history(self, metric: str) -> list[float]:
        """Each value that the job has logged under this name so far, oldest first."""
        return []

    def end(self, status: str) -> None:
        """`status` is the job's."""


def why_metrics_are_unread(variables: Mapping[str, str]) -> str | None:
    """What keeps `history` from reading a job with these variables, and the fix."""
    return None


def start_run(
    job: JobFolder, experiment: str, variables: Mapping[str, str], reporter: Reporter
) -> TrackedRun:
    """`variables` are those that the job sets itself."""
    return TrackedRun()
