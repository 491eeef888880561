"""Checks files and folders, collecting one report however many of them are broken."""

import os
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from amlio.checks.runner import check
from amlio.diagnostics import Finding, InvalidJob
from amlio.spec import Job, find_project
from amlio.spec.discovery import load_if_job, load_job_file, yaml_files


class Report(NamedTuple):
    findings: list[Finding]
    files: int
    fixed: int


def check_paths(paths: Iterable[Path], *, fix: bool = False, only_jobs: bool = False) -> Report:
    project_of = cache(find_project)
    findings: dict[Finding, None] = {}  # Jobs that share a broken pyproject.toml report it once.
    files = fixed = 0
    for path, named in _files(paths):
        try:
            document = load_job_file(path) if named and not only_jobs else load_if_job(path)
            if document is None:
                continue
            project = project_of(document.base)
            found = check(Job(document, project))
            if any(finding.edit for finding in found):
                from amlio.checks.fixes import fix_file, safe_edits

                if fix:
                    fixed += fix_file(path, project)
                    found = check(Job(document := load_job_file(path), project))
                safe = set(safe_edits(document, found))
                found = [each if each.edit in safe else each._replace(edit=None) for each in found]
        except InvalidJob as error:
            found = list(error.findings)
        files += 1
        findings.update(dict.fromkeys(found))
    return Report(list(findings), files, fixed)


def _files(paths: Iterable[Path]) -> Iterator[tuple[Path, bool]]:
    """Each file once, and whether the user named it."""
    paths = list(paths)
    named, seen = set(map(os.path.abspath, paths)), set()
    for path in paths:
        for file in yaml_files(path) if os.path.isdir(path) else (path,):
            if (absolute := os.path.abspath(file)) not in seen:
                seen.add(absolute)
                yield file, absolute in named
