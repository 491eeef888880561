"""Checks a job and compiles it to a Plan. The command line and the Python API both start here."""

from pathlib import Path

from amlio.checks import check
from amlio.compiler import Plan, compile_job
from amlio.diagnostics import Finding, InvalidJob, Severity
from amlio.spec import Overrides, Target, find_project, read_job
from amlio.spec.discovery import load_job_file
from amlio.spec.project import JOBS_OWN_ENVIRONMENT
from amlio.spec.spots import FindComponent
from amlio.syntax.document import Document


def prepare(
    document: Document,
    target: Target,
    find_component: FindComponent | None = None,
    env: str | None = None,
) -> tuple[Plan, list[Finding]]:
    """Returns the job's plan and its warnings. Raises InvalidJob if there is an error.

    `find_component` and `env`, the value of `--env`, are for a job that runs on this machine.
    """
    job = read_job(document, find_project(document.base), target, find_component)
    building = (env or job.project.env) == JOBS_OWN_ENVIRONMENT
    findings = check(job, compiling=True, building=building).findings
    if any(finding.severity is Severity.ERROR for finding in findings):
        raise InvalidJob(findings)
    return compile_job(job), findings


def prepare_file(
    path: Path, target: Target, overrides: Overrides | None = None
) -> tuple[Plan, list[Finding]]:
    document = load_job_file(path)
    return prepare(overrides.applied_to(document) if overrides else document, target)
