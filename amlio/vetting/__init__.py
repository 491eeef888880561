"""The last checks before a submission: those that need its uploads, or the workspace."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from amlio.backends import Request
from amlio.checks import RULES, check
from amlio.checks.facts import Facts, UploadedFiles
from amlio.checks.runner import skipped_lines
from amlio.checks.subjects import Subjects
from amlio.checks.workspace.subjects import questions_about
from amlio.diagnostics import AzureError, Finding, InvalidJob, Severity
from amlio.spec import Target
from amlio.vetting.summary import summary
from amlio.workspace.locating import Workspace


class WouldBeRefused(InvalidJob, AzureError):
    """Azure would refuse the job. Programs can catch this as they catch Azure's own refusal."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        super().__init__(findings)
        rules = {each.rule for each in self.findings if each.severity is Severity.ERROR}
        # A missing compute has always had this status, and scripts may tell it by that.
        self.exit_status = AzureError.exit_status if rules == {"unknown-compute"} else 1


class Vetted(NamedTuple):
    summary: list[str]
    """What will run."""
    skipped: list[str]
    warnings: list[Finding]


def vet(request: Request, workspace: Workspace | None) -> Vetted:
    """Checks a job for Azure again, with what is known now. Without a workspace, nothing is asked.

    All the rules run, since the workspace may also disprove an offline warning.
    """
    job, answers = request.plan.source, None
    if job.target is Target.LOCAL:
        return Vetted(summary(job, Facts()), [], [])
    if workspace is not None:
        from amlio.backends.azure.survey import survey

        answers = survey(workspace, partial(questions_about, [Subjects(job)]))
    facts = Facts(answers, uploads=_distinct_uploads(request))
    outcome = check(job, facts, compiling=True)
    findings = [
        each if RULES[each.rule].refused else each._replace(severity=Severity.WARNING)
        for each in outcome.findings
    ]
    if any(each.severity is Severity.ERROR for each in findings):
        raise WouldBeRefused(findings)
    skipped = skipped_lines(outcome.skipped) if answers else []
    return Vetted(summary(job, facts), skipped, findings)


def _distinct_uploads(request: Request) -> list[UploadedFiles]:
    """Each upload once, the largest first. Many steps may share one folder."""
    by_root: dict[Path, UploadedFiles] = {}
    for route, snapshot in request.uploads:
        written_at = request.plan.moved.get(route, route)
        by_root.setdefault(snapshot.root, UploadedFiles(written_at, snapshot.root, snapshot.files))
    return sorted(by_root.values(), key=lambda each: -each.size)
