"""Runs a Plan: on Azure, or on this machine."""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from amlio.backends.outline import Outline
from amlio.backends.uploads import Upload
from amlio.compiler import Plan

ENDED = ("Completed", "Failed", "Canceled")
STALLED = ("NotResponding", "Paused")
"""Such a job may run again, and may be billed meanwhile."""
STATUSES = (
    *("NotStarted", "Scheduled", "Starting", "Provisioning", "Preparing", "Queued", "Running"),
    *("Finalizing", "CancelRequested", *ENDED, *STALLED, "Unknown"),
)


@dataclass(frozen=True, kw_only=True)
class JobResult:
    """A job as it stood when amlio last saw it."""

    name: str
    status: str
    """Azure ML's word: `Starting`, `Running`, `Completed`, `Failed`, `Canceled` and so on."""
    url: str | None = None
    """The job's page in the studio, or the `file:` URL of a local job's folder."""
    outputs: dict[str, str] = field(default_factory=dict)
    """For a local job, the path of each output."""
    exit_code: int | None = None
    """For a local job, the command's exit status."""
    error: str | None = None
    """Why the job ended without completing."""
    display_name: str | None = None
    created: str | None = None
    """In ISO 8601."""
    children: tuple["JobResult", ...] = ()
    """For a local pipeline or sweep, its steps or trials."""
    inputs: dict[str, Any] = field(default_factory=dict)
    """The job's literal inputs, with stars for secrets."""
    metrics: dict[str, float] = field(default_factory=dict)
    """The last value of each metric that it logged to MLflow."""
    best_trial: str | None = None
    """For a local sweep, the name of its best child."""
    reused_from: str | None = None
    """For a local step that did not run, the name of the earlier job whose result it took."""
    experiment_name: str | None = None
    type: str | None = None
    """Such as `command`, `sweep` or `pipeline`."""


class JobFilter(NamedTuple):
    """Which jobs to list. A field that is left empty lets every job through."""

    experiments: tuple[str, ...] = ()
    statuses: tuple[str, ...] = ()
    parent: str | None = None
    """The job whose steps or trials are wanted, in place of the jobs that have no parent."""

    def accepts(self, job: JobResult) -> bool:
        if self.experiments and job.experiment_name not in self.experiments:
            return False
        return not self.statuses or job.status in self.statuses


class Log(NamedTuple):
    name: str
    place: str
    """Its path among a job's logs, in which each node has a folder."""
    read: Callable[[], Iterator[bytes]]


@dataclass(frozen=True, kw_only=True)
class JobLogs:
    """The logs of one job, step or trial, and what else is known of it."""

    logs: Sequence[Log]
    status: str | None = None
    """None for logs that come without their job."""
    error: str | None = None
    """The job's error field."""
    outline: Outline | None = None
    step: str = ""
    """Its name within a pipeline or sweep."""
    ran_here: bool = False
    used_local_python: bool = False
    """The job ran in one of this machine's Pythons, and not in its own environment."""


@dataclass(frozen=True)
class Request:
    """All that a back end is about to send. `--dry-run` prints the value that `send` takes."""

    plan: Plan
    name: str
    uploads: list[Upload]
    destination: str
    properties: dict[str, Any] = field(default_factory=dict)
    """All of the job's properties, if the back end adds to them."""

    @property
    def job(self) -> dict[Any, Any]:
        """The plain job as it is sent. Only its local paths change, to where they are staged."""
        job = {"name": self.name} | self.plan.data
        if self.properties:
            job["properties"] = self.properties
        return job


class Backend(Protocol):
    def request(self, plan: Plan) -> Request:
        """Does every check that needs no network. Writes and sends nothing."""

    def send(self, request: Request, *, follow: bool) -> JobResult:
        """Starts the job. With `follow`, shows its output and returns when it has ended."""


class Jobs(Protocol):
    """The jobs that a back end has started. An unknown name is an AmlioError."""

    def newest(self, limit: int | None, wanted: JobFilter) -> list[JobResult]:
        """The newest jobs that are wanted. The limit counts only those."""

    def az_fields(self, name: str) -> dict[str, Any]:
        """What `az ml job show` prints of a job, as far as it is known, without secrets."""

    def status(self, name: str) -> JobResult: ...

    def describe(self, name: str) -> JobResult:
        """The job's status with its inputs and metrics, which take longer to get."""

    def show_logs(self, name: str, *, follow: bool) -> JobResult: ...

    def cancel(self, name: str) -> JobResult: ...

    def download(self, name: str, target: Path, output: str | None) -> None:
        """Fetches one output, or all outputs and logs, into an empty folder."""

    def logs_of(self, name: str) -> list[JobLogs]:
        """The job's logs. For a pipeline or sweep, those of each step or trial."""


def job_name(plan: Plan) -> str:
    """The name that the user gave the job, or else a new one.

    It is chosen before the first request, so that a retry cannot create a second job.
    """
    if name := plan.data.get("name"):
        return str(name)
    return f"job_{time.strftime('%Y%m%d_%H%M%S')}_{os.urandom(4).hex()}"


def is_generated_name(name: str) -> bool:
    """Whether `job_name` made up the name, or that of the job's parent."""
    return re.match(r"job_\d{8}_\d{6}_[0-9a-f]{8}", name) is not None
