"""The logs of a job that ran on this machine, with what its record adds."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from amlio.backends import JobLogs, JobResult
from amlio.backends.local.jobs import JobFolder
from amlio.backends.log_files import log_files
from amlio.diagnostics import AmlioError, InvalidJob
from amlio.syntax.document import load_document


def logs_in_folder(path: Path) -> list[JobLogs] | None:
    """The logs in a local job's folder, which may be anywhere. None if it is no such folder."""
    path = path.resolve()
    if not (path / "job.json").is_file():
        return None
    try:
        return logs_of(JobFolder(path.name, path.parent).result(), path.parent)
    except AmlioError:
        return None  # Other tools write a job.json too.


def logs_of(job: JobResult, root: Path | None = None) -> list[JobLogs]:
    """The logs of a job and of its steps or trials. `root` is as for `JobFolder`."""
    found = [_own_logs(child, root, child.display_name or child.name) for child in job.children]
    if job.status == "Completed":  # As a sweep is, though some trials failed.
        if not found:
            return [_own_logs(job, root)]
        return [replace(each, status=job.status) for each in found]
    if any(child.error for child in job.children):
        return found  # The parent's error only repeats theirs.
    return [*found, _own_logs(job, root)]


def _own_logs(job: JobResult, root: Path | None, step: str = "") -> JobLogs:
    folder = JobFolder(job.name, root)
    logs = []
    for kind in ("system_logs", "user_logs"):
        if (folder.path / kind).is_dir():
            found = log_files(folder.path / kind)
            logs += [log._replace(place=f"{kind}/{log.place}") for log in found]
    outline = folder.outline()
    if outline and outline.file:
        with suppress(InvalidJob):  # Parsing it finds the secrets to hide in the log.
            load_document(Path(outline.file))
    return JobLogs(
        logs=logs,
        status=job.status,
        error=job.error,
        outline=outline,
        step=step,
        ran_here=True,
        used_local_python=not (outline and outline.is_built_here),
    )
