"""The diagnosis that follows a failed job without being asked for."""

from amlio.advise.diagnose import report
from amlio.advise.diagnose.diagnosis import Diagnosis
from amlio.advise.diagnose.explaining import BUILD_FAILED, UNKNOWN
from amlio.advise.diagnose.findings import Diagnosed
from amlio.advise.diagnose.job_file import JobFile
from amlio.backends import JobResult
from amlio.backends.choosing import BackendChoice, jobs_for
from amlio.compiler import Plan
from amlio.diagnostics import printable
from amlio.diagnostics.reporter import Reporter
from amlio.diagnostics.secrets import without_known
from amlio.spec import Target

_MOST_EVIDENCE = 4


def diagnose_failed(plan: Plan, result: JobResult, chosen: BackendChoice) -> list[Diagnosed]:
    """The findings on a job that has just failed. Logs that cannot be read get a note."""
    reporter = Reporter()
    chosen = chosen._replace(local=plan.source.target is Target.LOCAL)
    try:
        jobs = jobs_for(result.name, chosen, reporter).logs_of(result.name)
        diagnosis = Diagnosis(jobs=jobs, job_file=JobFile(plan.source))
    except Exception:  # It was not asked for, so no failure of it may hide the job's result.
        reporter.note("the job's logs could not be read, so there is no diagnosis")
        return []
    reporter.note_each([error.message for error in diagnosis.unread])
    return diagnosis.findings


def brief(finding: Diagnosed) -> Diagnosed:
    """The finding with less evidence, since the log has just been shown.

    The start of a known error says most, and the end of an unknown one.
    """
    is_unknown = finding.kind in (UNKNOWN, BUILD_FAILED)
    part = slice(-_MOST_EVIDENCE, None) if is_unknown else slice(_MOST_EVIDENCE)
    return finding._replace(evidence=finding.evidence[part])


def as_plain_text(finding: Diagnosed) -> str:
    lines = report.evidence_lines(finding.evidence)
    opening, fix = f"{finding.kind}: {report.headline(finding)}", f"  fix: {printable(finding.fix)}"
    return without_known("\n".join((opening, *lines, fix)))
