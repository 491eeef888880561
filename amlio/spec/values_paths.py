"""Makes the relative paths of a values file start at its own folder, as in any Azure ML file."""

import os
from dataclasses import replace
from pathlib import Path

from amlio.diagnostics import Finding, Route, Severity, shown
from amlio.spec.local_paths import LocalPath, local_paths, resolve_local
from amlio.syntax.document import Document
from amlio.syntax.trees import updated


def with_paths_from(values: Document, job: Document) -> Document:
    """The job, with each path that `values` has just given rewritten for the job's folder."""
    job_folder, values_folder = resolve_local(job.base, "."), resolve_local(values.base, ".")
    if values_folder == job_folder:
        return job
    rewritten: dict[Route, str] = {}
    findings = list(job.findings)
    for local in local_paths(job.data):
        if job.source(local.route) is not values or not _is_relative(local.path):
            continue
        wanted = local.without_pattern()
        from_values, from_job = wanted.resolve(values_folder), wanted.resolve(job_folder)
        # `code: ..` leads to the job's folder, and would exist from anywhere.
        if os.path.exists(from_job) and from_values not in (from_job, job_folder):
            has_own = os.path.exists(from_values)
            findings.append(_ambiguous(local, values, job_folder, has_own=has_own))
            if not has_own:
                continue  # It was evidently written for the job's folder.
        rewritten[local.route] = local.prefix + _moved(local.path, values_folder, job_folder)
    return replace(job, data=updated(job.data, rewritten), findings=findings)


def _is_relative(path: str) -> bool:
    return bool(path) and not os.path.isabs(path) and not path.startswith("~")


def _moved(path: str, start: Path, new_start: Path) -> str:
    """The path that leads from `new_start` to where this one leads from `start`."""
    way = os.path.relpath(start, new_start)
    if ":" in way or "@" in way:  # The SDK takes a relative path with one of these for an asset.
        moved = Path(os.path.normpath(start / path))
    else:
        moved = Path(os.path.relpath(start / path, new_start))
    return moved.as_posix() + ("/" if path.endswith("/") else "")


def _ambiguous(local: LocalPath, values: Document, job_folder: Path, *, has_own: bool) -> Finding:
    to_the_jobs = shown(_moved(local.path, job_folder, resolve_local(values.base, ".")))
    if has_own:
        message = f"{shown(local.path)} is taken from this file's folder, but the job's has one too"
        fix = f"for the job's, write {to_the_jobs}; otherwise add `# amlio: ignore[ambiguous-path]`"
    else:
        message = f"{shown(local.path)} is not in this file's folder, so it is taken from the job's"
        fix = f"write {to_the_jobs}, since paths start at the file that has them"
    return Finding(values.position(local.route), Severity.WARNING, "ambiguous-path", message, fix)
