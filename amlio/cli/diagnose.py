"""`amlio diagnose`."""

import os
from pathlib import Path

import click

from amlio.advise.diagnose.data_path import Diagnosis
from amlio.backends.choosing import BackendChoice, jobs_for
from amlio.backends.log_files import log_files
from amlio.cli.base import Command
from amlio.cli.jobs import complete_job
from amlio.cli.options import (
    format_option,
    workspace_options,
)
from amlio.cli.render import columns, echo, print_json, styled, wrapped
from amlio.diagnostics import AmlioError, count, printable, redact, shown
from amlio.diagnostics.reporter import Reporter
from amlio.vocabulary.settings import human_size


@click.command("diagnose", cls=Command)
@click.argument("source", metavar="LOGS-OR-JOB", shell_complete=complete_job)
@workspace_options
@format_option()
def command(source: str, chosen: BackendChoice, output_format: str) -> None:
    """Explain a job's data path from the data runtime's logs.

    Give a log file, a folder of downloaded logs, or a job's name.

    \b
    Example:
      amlio diagnose my-job
    """
    if os.path.exists(source):
        diagnosis = Diagnosis(log_files(Path(source)))
        what = "has no log" if os.path.isdir(source) else "is not a log"
        hint = "give rslex.log or data-capability.log, from the job's system_logs/data_capability"
    elif os.sep in source or "." in source:
        raise AmlioError(f"no such file or folder: {shown(source)}", "check the path")
    else:
        diagnosis = Diagnosis(jobs_for(source, chosen, Reporter()).runtime_logs(source))
        what, hint = (
            "has no log",
            "only a job that mounted or downloaded data through the runtime has one",
        )
    if not diagnosis.logs and not diagnosis.findings:
        raise AmlioError(f"{shown(source)} {what} of the data runtime", hint)
    if output_format == "json":
        throughput = [_throughput_json(*row[:5]) for row in diagnosis.throughput]
        print_json(
            {"findings": findings_json(diagnosis), "throughput": throughput, "logs": diagnosis.logs}
        )
        return
    for block in findings_text(diagnosis):
        echo(block + "\n")
    rows = [
        (
            redact(r.input),
            r.node or "-",
            f"{r.files:,}",
            human_size(r.bytes),
            f"{r.seconds:,.1f}",
            f"{human_size(r.bytes / r.seconds)}/s",
        )
        for r in diagnosis.throughput
    ]
    if rows:
        echo(columns([("input", "node", "files", "fetched", "seconds", "rate"), *rows]) + "\n")
    found = count(len(diagnosis.findings), "finding") if diagnosis.findings else "No findings"
    echo(f"{found} in {count(len(diagnosis.logs), 'log')}.")


def _throughput_json(
    name: str, node: str, files: int, size: int, seconds: float
) -> dict[str, object]:
    figures = {"files": files, "bytes": size, "seconds": round(seconds, 3)}
    return {
        "input": redact(name),
        "node": node,
        **figures,
        "bytes_per_second": round(size / seconds),
    }


def findings_json(diagnosis: Diagnosis) -> list[dict[str, object]]:
    return [
        {
            "kind": each.kind,
            "message": each.message,
            "count": each.times,
            "evidence": [quote._asdict() for quote in each.evidence],
            "fix": each.fix,
        }
        for each in diagnosis.findings
    ]


def findings_text(diagnosis: Diagnosis) -> list[str]:
    blocks = []
    for each in diagnosis.findings:
        times = f" ({each.times:,} times)" if each.times > 1 and each.kind != "small-files" else ""
        lines = [f"{styled(each.kind, 'red')}: {printable(each.message)}{times}"]
        for file, line, text in each.evidence:
            lines += [f"  {printable(file)}:{line}", f"    {text}"]
        lines.append(wrapped(f"  fix: {each.fix}", hanging=4))
        blocks.append("\n".join(lines))
    return blocks
