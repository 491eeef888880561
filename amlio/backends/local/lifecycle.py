"""Looks after the jobs that were started on this machine."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from amlio.backends import ENDED, JobFilter, JobLogs, JobResult
from amlio.backends.local.downloading import download
from amlio.backends.local.job_logs import logs_of
from amlio.backends.local.jobs import JobFolder, clear_abandoned, job_names
from amlio.backends.local.prefixing import Prefixer
from amlio.diagnostics import AmlioError
from amlio.diagnostics.reporter import Reporter

_CANCEL_SECONDS = 60


class LocalJobs:
    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        clear_abandoned()

    def newest(self, limit: int | None, wanted: JobFilter) -> list[JobResult]:
        if wanted.parent is None:
            jobs = self._without_a_parent()
        else:
            jobs = list(self.status(wanted.parent).children)
        jobs.sort(key=lambda job: job.created or "", reverse=True)
        return list(filter(wanted.accepts, jobs))[:limit]

    def _without_a_parent(self) -> list[JobResult]:
        found = []
        for name in job_names():
            try:
                if not JobFolder(name).record().get("parent"):
                    found.append(self.status(name))
            except AmlioError as error:
                self._reporter.note(error.message)
        return found

    def az_fields(self, name: str) -> dict[str, Any]:
        job = JobFolder(name).brief_result()
        return {
            "creation_context": {"created_at": job.created},
            "outputs": {output: {"path": path} for output, path in job.outputs.items()},
        }

    def status(self, name: str) -> JobResult:
        folder = JobFolder(name)
        folder.settle()
        return folder.brief_result()

    def describe(self, name: str) -> JobResult:
        folder = JobFolder(name)
        folder.settle()
        return folder.full_result(self._reporter)

    def show_logs(self, name: str, *, follow: bool) -> JobResult:
        shown_so_far: dict[Path, tuple[int, Prefixer]] = {}
        while True:
            result = self.status(name)  # Before the reading, so that no last line is missed.
            for path, label in self._user_logs(result):
                offset, prefixer = shown_so_far.get(path) or (0, Prefixer(label))
                with path.open("rb") as log:
                    log.seek(offset)
                    while data := log.read(65536):
                        self._reporter.job_output(prefixer.feed(data))
                    shown_so_far[path] = log.tell(), prefixer
            if not follow or result.status in ENDED:
                for _, prefixer in shown_so_far.values():
                    self._reporter.job_output(prefixer.rest())
                return result
            time.sleep(0.2)

    def cancel(self, name: str) -> JobResult:
        """The runner does it, since it knows the job's processes; no process id is trusted here."""
        deadline = time.monotonic() + _CANCEL_SECONDS
        while self.status(name).status not in ENDED and time.monotonic() < deadline:
            JobFolder(name).ask_to_cancel()
            time.sleep(0.05)
        return JobFolder(name).result()

    def download(self, name: str, target: Path, output: str | None) -> None:
        download(self.status(name), target, output, self._reporter)

    def logs_of(self, name: str) -> list[JobLogs]:
        return logs_of(self.status(name))

    def _user_logs(self, job: JobResult, step: str = "") -> Iterator[tuple[Path, str | None]]:
        for path in sorted((JobFolder(job.name).path / "user_logs").glob("std_log*.txt")):
            rank = path.stem.partition("_process_")[2]
            yield path, " ".join(filter(None, (step, rank))) or None
        for child in job.children:
            yield from self._user_logs(child, child.display_name or child.name)
