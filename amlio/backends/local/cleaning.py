"""Frees the folders of local jobs that have ended."""

import os
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from amlio.backends import ENDED, JobResult
from amlio.backends.local.jobs import JobFolder, job_names


class Removal(NamedTuple):
    name: str
    folders: list[Path]
    """The job's, and those of its steps or trials. Datastores, and so assets, are elsewhere."""
    bytes: int


def removals(names: Sequence[str], older_than: float) -> list[Removal]:
    found = []
    for folder in map(JobFolder, names or job_names()):
        record = folder.record()
        if record["status"] not in ENDED or (record.get("parent") and not names):
            continue
        age = datetime.now(timezone.utc) - datetime.fromisoformat(record["ended"])
        if age.total_seconds() >= older_than:
            folders = _folders(folder.result())
            found.append(Removal(folder.name, folders, sum(map(_size, folders))))
    return found


def _folders(job: JobResult) -> list[Path]:
    return [*(path for child in job.children for path in _folders(child)), JobFolder(job.name).path]


def _size(folder: Path) -> int:
    return sum(
        os.lstat(Path(parent, n)).st_size for parent, _, names in os.walk(folder) for n in names
    )
