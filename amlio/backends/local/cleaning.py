"""Frees the folders of local jobs that have ended."""

from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from amlio.backends import ENDED
from amlio.backends.local.catalog.written import holding_if_unused, retire, written_definitions
from amlio.backends.local.jobs import JobFolder, is_any_job_running, job_names
from amlio.backends.local.records import DamagedRecord, now
from amlio.diagnostics import AmlioError
from amlio.diagnostics.reporter import Reporter
from amlio.system.sizes import folder_size

_DEFINITIONS_IN_USE = "skipped the fetched definitions: a local run may need them"


class Removal(NamedTuple):
    name: str
    folders: list[Path]
    """The job's, and those of its steps or trials. Datastores, and so assets, are elsewhere."""
    bytes: int


def removals(names: Sequence[str], older_than: float, reporter: Reporter) -> list[Removal]:
    """The ended jobs to remove. A job with a damaged record is skipped, unless it is named."""
    found = []
    for job in map(JobFolder, names or job_names()):
        try:
            folders = _removable_folders(job, older_than, is_named=bool(names))
        except AmlioError as error:
            is_damaged = isinstance(error, DamagedRecord) or _lost_its_record(job)
            if names and not is_damaged:
                raise
            if not names or job.has_runner:
                fix = f"`amlio clean {job.name}` removes it" if is_damaged else error.hint
                reporter.note(f"skipped {job.name}: {error.message}; {fix}")
                continue
            folders = [job.path]
        if folders:
            found.append(Removal(job.name, folders, sum(map(folder_size, folders))))
    return found


def unused_definitions(older_than: float, reporter: Reporter) -> list[Removal]:
    """The components and environments that were fetched, unless a running job may need them."""
    folders = written_definitions(older_than)
    if not folders:
        return []
    with holding_if_unused() as is_unused:
        if not is_unused or is_any_job_running():
            reporter.note(_DEFINITIONS_IN_USE)
            return []
    return [Removal("fetched definitions", folders, sum(map(folder_size, folders)))]


def retire_definitions(definitions: Removal, reporter: Reporter) -> list[Path]:
    """Takes them out of use, unless a run has begun meanwhile. Returns the folders to remove."""
    with holding_if_unused() as is_unused:
        if is_unused and not is_any_job_running():
            return [retire(folder) for folder in definitions.folders]
    reporter.note(_DEFINITIONS_IN_USE)
    return []


def _removable_folders(job: JobFolder, older_than: float, *, is_named: bool) -> list[Path]:
    job.settle()
    record = job.record()
    if record["status"] not in ENDED:
        return []
    if not is_named and record.get("parent") and _is_cleaned_with(JobFolder(record["parent"]), job):
        return []
    ended = datetime.fromisoformat(record.get("ended") or record.get("created") or now())
    if (datetime.now(timezone.utc) - ended).total_seconds() < older_than:
        return []
    return [*(child.path for child in job.children()), job.path]


def _is_cleaned_with(parent: JobFolder, child: JobFolder) -> bool:
    """Whether the child goes with its parent. If the parent is gone or damaged, it does not."""
    try:
        return child.name in (parent.record().get("children") or ())
    except AmlioError:
        return parent.has_runner


def _lost_its_record(job: JobFolder) -> bool:
    return not job.exists and job.path.name == job.name and job.path.is_dir()
