"""Decides whether a file that a folder search finds is a values file, or a job with a mistake.

A values file is skipped, so a wrong guess hides a broken job. A file therefore counts as one only
if it looks like a part of a job, and there is a job nearby that it fits.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from amlio.checks.runner import check
from amlio.diagnostics import InvalidJob
from amlio.spec import Overrides
from amlio.spec.discovery import BrokenFile, load_if_ours
from amlio.spec.job_kinds import job_class, read_job
from amlio.spec.partial_jobs import is_named_like_a_variant, is_partial_job
from amlio.syntax.document import Document
from amlio.syntax.trees import mapping_at
from amlio.system.caching import while_files_stay

# Laid over a job, a file that was not written for that job breaks one of these rules.
_SIGNS_OF_ANOTHER_JOB = {
    *("unknown-key", "misspelt-key", "misplaced-key", "missing-key", "missing-path"),
    *("undefined-input", "undefined-output", "unused-input", "unused-output"),
    "misspelt-override",
}
_KEYS_OF_A_WHOLE_JOB = {"command", "code", "type"}


def is_values_file(document: Document) -> bool:
    if not is_partial_job(document):
        return False
    jobs = _jobs_near(document)
    if _defines_all_its_steps(document):
        # Either a whole pipeline that lacks its `type`, or a file that changes each step it names.
        if not is_named_like_a_variant(document):
            return False
        jobs = (job for job in jobs if _step_names(document) <= _step_names(job))
    return any(_fits(document, job) for job in jobs)


def _step_names(document: Document) -> set[object]:
    return set(mapping_at(document.data, "jobs"))


def _defines_all_its_steps(document: Document) -> bool:
    steps = [mapping_at(document.data, "jobs", name) for name in mapping_at(document.data, "jobs")]
    return bool(steps) and all("component" in step or "command" in step for step in steps)


def _jobs_near(document: Document) -> Iterator[Document]:
    """The jobs in the file's folder, in the folder above, and perhaps in the folders beside it."""
    folder = Path(os.path.abspath(document.base))
    yield from _jobs_in(folder)
    yield from _jobs_in(folder.parent)
    # Many repositories have one job in each folder, so a neighbour is weak evidence.
    may_be_a_job = not _KEYS_OF_A_WHOLE_JOB.isdisjoint(document.data)
    if not may_be_a_job and folder.parent.is_relative_to(Path.cwd()):
        for neighbour in filter(os.path.isdir, _entries(folder.parent)):
            yield from _jobs_in(neighbour)


@while_files_stay
def _jobs_in(folder: Path) -> list[Document]:
    jobs = []
    for path in _entries(folder):
        if path.suffix.lower() not in (".yml", ".yaml") or not os.path.isfile(path):
            continue
        with suppress(BrokenFile):
            kind, document = load_if_ours(path) or (None, None)
            if kind == "job" and document is not None and not is_partial_job(document):
                jobs.append(document)
    return jobs


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _fits(values: Document, job: Document) -> bool:
    """Whether laying the file over the job gives a job of the same type, with no loose ends."""
    try:
        merged = Overrides(values=[values]).applied_to(job)
    except InvalidJob:
        return False
    if job_class(merged.data) is not job_class(job.data):
        return False
    # A file that serves several jobs has changes that mean nothing to this one.
    merged = replace(merged, changes=())
    return not any(
        finding.rule in _SIGNS_OF_ANOTHER_JOB and finding.position.file == values.start.file
        for finding in check(read_job(merged)).findings
    )
