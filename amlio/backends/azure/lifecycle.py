"""Lists, shows, follows, cancels and downloads the jobs of a workspace."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from azure.ai.ml import MLClient
from azure.ai.ml.entities import Job as SdkJob
from azure.ai.ml.exceptions import JobException, JobParsingError, MlException

from amlio.backends import ENDED, JobFilter, JobLogs, JobResult
from amlio.backends.azure import details, failures, logs, sdk
from amlio.backends.azure.az_fields import az_fields_of
from amlio.backends.azure.job_logs import LogFinder
from amlio.backends.azure.session import session
from amlio.backends.local.jobs import job_names
from amlio.backends.tracking.metrics import Unreadable
from amlio.diagnostics import AmlioError, AzureError, did_you_mean, redact, shown
from amlio.diagnostics.errors import with_its_fix
from amlio.diagnostics.reporter import Reporter
from amlio.workspace.locating import Workspace


def as_result(job: SdkJob) -> JobResult:
    created = job.creation_context and job.creation_context.created_at
    is_child = sdk.is_child(job)
    return JobResult(
        name=str(job.name),
        status=sdk.as_text(job.status or "NotStarted"),
        url=job.studio_url,
        display_name=job.display_name,
        created=created.isoformat() if created else None,
        experiment_name=None if is_child else job.experiment_name,
        type=sdk.as_text(job.type) if job.type and not is_child else None,
    )


def find_job(client: MLClient, name: str) -> SdkJob | None:
    """The job of this name, or None if the workspace has none."""
    try:
        job: SdkJob = client.jobs.get(name)
    except (JobException, JobParsingError) as error:
        raise failures.unreadable_job(name, error) from error
    except Exception as error:
        if failures.status_of(error) == 404:
            return None
        raise
    return job


class AzureJobs:
    def __init__(self, reporter: Reporter, workspace: Workspace) -> None:
        self._reporter, self._workspace = reporter, workspace
        self._fetched: dict[str, SdkJob] = {}
        """By name, so that `az_fields` need not ask for a job again."""

    def newest(self, limit: int | None, wanted: JobFilter) -> list[JobResult]:
        if wanted.parent is not None:
            return self._children(wanted.parent, wanted)[:limit]
        with session(self._workspace) as client:
            found, unreadable = failures.retry(partial(self._search, client, limit, wanted))
        self._reporter.note_each(
            [f"job {name} is left out: the Azure ML SDK cannot read it" for name in unreadable]
        )
        return found

    def _search(
        self, client: MLClient, limit: int | None, wanted: JobFilter
    ) -> tuple[list[JobResult], list[str]]:
        """The jobs that are wanted, and the names of those that could not be read.

        The service has no filter for either field, so pages are fetched until the limit is met.
        """
        found, unreadable = [], []
        for job in sdk.all_jobs(client):
            if isinstance(job, str):
                unreadable.append(job)
            elif wanted.accepts(result := as_result(job)):
                self._fetched[result.name] = job
                found.append(result)
            if len(found) == limit:
                break
        return found, unreadable

    def _children(self, parent: str, wanted: JobFilter) -> list[JobResult]:
        """The wanted steps or trials, newest first. They are in their parent's experiment."""
        experiment = self.status(parent).experiment_name
        if wanted.experiments and experiment is None:
            message = f"Azure ML does not name the experiment of job {shown(parent)}"
            raise AmlioError(message, "leave --experiment out")
        with session(self._workspace) as client:
            jobs = failures.retry(partial(sdk.children, client, parent))
        self._fetched |= {str(job.name): job for job in jobs}
        children = [replace(as_result(job), experiment_name=experiment) for job in jobs]
        children.sort(key=lambda child: child.created or "", reverse=True)
        return [child for child in children if wanted.accepts(child)]

    def az_fields(self, name: str) -> dict[str, Any]:
        return az_fields_of(self._fetched.get(name) or self._job(name))

    def status(self, name: str) -> JobResult:
        return as_result(self._job(name))

    def describe(self, name: str) -> JobResult:
        job, metrics = self._job(name), {}
        try:
            with session(self._workspace) as client:
                metrics = details.metrics_of(client, name)
        except Unreadable as error:
            self._reporter.note(f"no metrics are shown, as {with_its_fix(error)}")
        return replace(as_result(job), inputs=details.inputs_of(job), metrics=metrics)

    def _job(self, name: str) -> SdkJob:
        with session(self._workspace) as client:
            job = failures.retry(partial(find_job, client, name))
        if job is None:
            raise self._no_such_job(name)
        self._fetched[name] = job
        return job

    def show_logs(self, name: str, *, follow: bool) -> JobResult:
        return self.follow(self.status(name), to_the_end=follow)

    def follow(self, job: JobResult, *, to_the_end: bool = True) -> JobResult:
        goes_on = f"the job goes on; to end it: amlio cancel {job.name} {self._workspace.flags}"
        try:
            with session(self._workspace) as client:
                status, reason = logs.follow(
                    client, job.name, self._reporter, to_the_end=to_the_end
                )
        except KeyboardInterrupt:
            self._reporter.note(goes_on)
            raise
        except AzureError as error:
            message = f"job {job.name} exists, but its log cannot be read: {error.message}"
            raise AzureError(message, f"{error.hint}; {goes_on}") from error
        failed = status in ENDED and status != "Completed"
        return replace(
            job,
            status=status,
            error=redact(reason or "Azure ML gave no reason") if failed else None,
        )

    def cancel(self, name: str) -> JobResult:
        """Cancels a job whatever its status says, as one that seems to have stopped may go on."""
        job = self.status(name)
        try:
            with session(self._workspace) as client:
                failures.retry(lambda: client.jobs.begin_cancel(name, polling=False))
        except AzureError:
            if self.status(name).status not in ENDED:  # Azure may refuse it for one that has.
                raise
        return job if job.status in ENDED else self.status(name)

    def download(self, name: str, target: Path, output: str | None) -> None:
        with session(self._workspace, show_progress=self._reporter.on_terminal) as client:
            try:
                client.jobs.download(
                    name, download_path=target, output_name=output, all=output is None
                )
            except MlException as error:
                if failures.wire_error(error):
                    raise
                message = f"could not download {shown(name)}: {error.message}"
                raise AzureError(message, "look for the job's outputs in the studio") from error
        job = self._fetched.get(name) or self._job(name)
        by_step = None
        if as_result(job).type == "pipeline":
            by_step = (
                "download each step by its own name; "
                f"`amlio list --parent-job-name {name}` shows the steps"
            )
        if any(path.is_file() for path in target.rglob("*")):
            if by_step and not output:
                self._reporter.note(f"the steps' logs and outputs are not included: {by_step}")
        elif not output:
            message = f"job {shown(name)} has no logs or outputs to download"
            raise AmlioError(message, by_step or "look for the job's outputs in the studio")
        elif not (target / "named-outputs" / output).exists():
            message = f"job {shown(name)} has no files in an output named {shown(output)}"
            raise AmlioError(message, by_step or "leave --output out to get all")

    def logs_of(self, name: str) -> list[JobLogs]:
        job = self._job(name)
        with session(self._workspace) as client:
            return list(LogFinder(client, self._reporter).find(name, job))

    def _no_such_job(self, name: str) -> AmlioError:
        with session(self._workspace) as client:
            recent, _ = failures.retry(partial(self._search, client, 150, JobFilter()))
        names = [job.name for job in recent] + job_names()[-50:]
        hint = did_you_mean(name, names) or "`amlio list` shows the jobs"
        return AmlioError(f"{self._workspace} has no job named {shown(name)}", hint)
