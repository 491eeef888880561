"""`amlio diagnose`."""

import os
from pathlib import Path

import click

from amlio.advise.diagnose import report
from amlio.advise.diagnose.data_path import Throughput
from amlio.advise.diagnose.diagnosis import Diagnosis
from amlio.advise.diagnose.findings import Diagnosed
from amlio.advise.diagnose.job_file import JobFile
from amlio.backends.choosing import BackendChoice, jobs_for
from amlio.backends.local.job_logs import logs_in_folder
from amlio.backends.log_files import log_files
from amlio.cli.arguments import is_argument_from_flag
from amlio.cli.base import Command
from amlio.cli.jobs import job_name_argument
from amlio.cli.options import format_option, workspace_options
from amlio.cli.render import columns, echo, print_json, styled, wrapped
from amlio.diagnostics import AmlioError, count, redact, shown
from amlio.diagnostics.reporter import Reporter
from amlio.diagnostics.secrets import remember_environment
from amlio.vocabulary.settings import human_size


@click.command("diagnose", cls=Command)
@job_name_argument("source", metavar="LOGS-OR-JOB")
@click.option(
    "--job-file",
    type=click.Path(path_type=Path),
    help="The job's file, so that fixes can name its keys. The default is a job.yml nearby.",
)
@workspace_options
@format_option()
def command(source: str, job_file: Path | None, chosen: BackendChoice, output_format: str) -> None:
    """Explain why a job failed, or why its data was slow.

    Give a job's name, a log file, or a folder of downloaded logs.

    \b
    Examples:
      amlio diagnose my-job
      amlio diagnose std_log.txt --job-file job.yml
    """
    remember_environment()
    file = JobFile.read(job_file) if job_file else None
    may_be_path = not is_argument_from_flag()  # After -n, it is a job's name.
    if may_be_path and os.path.exists(source):
        diagnosis = _of_files(Path(source), file or JobFile.near(Path(source)))
    elif may_be_path and (os.sep in source or "." in source):
        raise AmlioError(f"no such file or folder: {shown(source)}", "check the path")
    else:
        jobs = jobs_for(source, chosen, Reporter()).logs_of(source)
        diagnosis = Diagnosis(jobs=jobs, job_file=file or JobFile.near(None, source))
    if diagnosis.unread and not diagnosis.findings:
        raise diagnosis.unread[0]
    notes = [*(error.message for error in diagnosis.unread), *diagnosis.notes]
    Reporter().note_each(notes)
    if output_format == "json":
        throughput = list(map(_throughput_json, diagnosis.throughput))
        findings = list(map(report.as_json, diagnosis.findings))
        print_json(
            {"findings": findings, "throughput": throughput, "logs": diagnosis.logs, "notes": notes}
        )
    else:
        _print(diagnosis)


def _print(diagnosis: Diagnosis) -> None:
    for finding in diagnosis.findings:
        echo(finding_text(finding) + "\n")
    if diagnosis.throughput:
        headings = ("input", "node", "files", "fetched", "seconds", "rate")
        echo(columns([headings, *map(_throughput_row, diagnosis.throughput)]) + "\n")
    found = count(len(diagnosis.findings), "finding") if diagnosis.findings else "No findings"
    echo(f"{found} in {count(len(diagnosis.logs), 'log')}." if diagnosis.logs else f"{found}.")


def _of_files(path: Path, job_file: JobFile | None) -> Diagnosis:
    if jobs := logs_in_folder(path):
        return Diagnosis(jobs=jobs, job_file=job_file)
    diagnosis = Diagnosis(log_files(path), job_file=job_file, is_one_file=not path.is_dir())
    if not diagnosis.logs and not diagnosis.findings and not diagnosis.unread:
        what = "has no log" if path.is_dir() else "is not a log"
        hint = "give a job's name, what `amlio download` fetched, or a file such as std_log.txt"
        raise AmlioError(f"{shown(path)} {what} that amlio can read", hint)
    return diagnosis


def _throughput_row(fetched: Throughput) -> tuple[str, ...]:
    return (
        redact(fetched.input),
        fetched.node or "-",
        f"{fetched.files:,}",
        human_size(fetched.bytes),
        f"{fetched.seconds:,.1f}",
        f"{human_size(fetched.bytes / fetched.seconds)}/s",
    )


def _throughput_json(fetched: Throughput) -> dict[str, object]:
    return {
        "input": redact(fetched.input),
        "node": fetched.node,
        "files": fetched.files,
        "bytes": fetched.bytes,
        "seconds": round(fetched.seconds, 3),
        "bytes_per_second": round(fetched.bytes / fetched.seconds),
    }


def finding_text(finding: Diagnosed) -> str:
    lines = [f"{styled(finding.kind, 'red')}: {report.headline(finding)}"]
    lines += report.evidence_lines(finding.evidence)
    return "\n".join((*lines, wrapped(f"  fix: {finding.fix}", hanging=4)))
