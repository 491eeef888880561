"""Adjusts the findings of files that were checked one by one, in the light of the other files."""

import os
from pathlib import Path
from typing import NamedTuple

from amlio.checks.runner import SkippedRule
from amlio.diagnostics import Finding
from amlio.diagnostics.wording import some_of

_JOBS_WITH_INPUTS = ("command", "sweep", "pipeline", "spark")


class CheckedFile(NamedTuple):
    """One file, checked by itself."""

    path: Path
    rank: int
    kind: str
    findings: list[Finding]
    skipped: list[SkippedRule]
    included: dict[str, str]
    """The kind of each file that was checked with it, by its absolute path."""


def with_the_jobs_named(checked: list[CheckedFile], values_paths: list[Path]) -> list[CheckedFile]:
    """Adds the jobs' names to each finding in an override that holds for only some of the jobs."""
    places = {"--set", "--profile", *map(str, values_paths)}
    jobs = [file for file in checked if file.kind in (*_JOBS_WITH_INPUTS, "other", "job")]
    jobs_with: dict[Finding, list[str]] = {}
    for job in jobs:
        for finding in dict.fromkeys(job.findings):
            if finding.position.file in places:
                jobs_with.setdefault(finding, []).append(str(job.path))
    named = {
        finding: finding._replace(message=f"{finding.message} (for {some_of(names)})")
        for finding, names in jobs_with.items()
        if len(names) < len(jobs)
    }
    return [
        file._replace(findings=[named.get(each, each) for each in file.findings])
        for file in checked
    ]


def without_those_for_other_jobs(
    findings: list[Finding], checked: list[CheckedFile], values_paths: list[Path]
) -> list[Finding]:
    """Drops the warning that a values file's input is unused, if one of the jobs does use it."""
    if not values_paths:
        return findings
    jobs = [file for file in checked if file.kind in _JOBS_WITH_INPUTS]
    faulted_by_job = [{each.position for each in job.findings} for job in jobs]
    return [
        each
        for each in findings
        if each.rule != "unused-input"
        or Path(each.position.file) not in values_paths
        or all(each.position in faulted for faulted in faulted_by_job)
    ]


def as_they_are_used(checked: list[CheckedFile]) -> list[CheckedFile]:
    """Drops a file's own findings if another file includes it, since it was checked there too."""
    included: dict[str, str] = {}
    counted = {}
    for file in sorted(checked, key=lambda each: each.rank):
        if used_as := included.get(os.path.abspath(file.path)):
            counted[file.path] = file._replace(kind=used_as, findings=[], skipped=[])
        else:
            counted[file.path] = file
            included |= file.included
    return [counted[file.path] for file in checked]
