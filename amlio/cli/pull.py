"""`amlio pull`."""

import os
from pathlib import Path

import click

from amlio.backends.choosing import BackendChoice
from amlio.cli.base import Command
from amlio.cli.jobs import named_job_options
from amlio.cli.options import format_option, out_option
from amlio.cli.render import echo, print_job, print_json
from amlio.diagnostics import AmlioError, UsageError, printable, redact, shown
from amlio.diagnostics.reporter import Reporter
from amlio.spec import Job, find_project
from amlio.system.writing import write_atomically
from amlio.workspace.locating import Workspace


@click.command("pull", cls=Command)
@named_job_options
@out_option
@format_option()
def command(name: str, chosen: BackendChoice, out: Path | None, output_format: str) -> None:
    """Write an Azure job as a job file that submits again.

    The file names the code, environment and data that the job used. Whatever it cannot carry over
    is named on stderr and in a comment. --out writes DIR/job.yml, and replaces no file.

    \b
    Example:
      amlio pull my-job > job.yml
      amlio submit job.yml --set inputs.lr=0.1
    """
    workspace = _workspace_of(name, chosen)
    from amlio.backends.azure.pulling import pull  # Slow to import.

    job = pull(workspace, name, find_project(out or Path.cwd()), can_compile)
    written = _write_new(out / "job.yml", job.as_yaml()) if out else None
    reporter = Reporter()
    for note in job.notes:
        reporter.note(note)
    if written:
        echo(f"wrote {printable(str(written))}", err=True)
    if output_format == "json":
        notes = [redact(note) for note in job.notes]
        print_json({"name": name, "job": job.data, "file": written, "notes": notes}, exact=["job"])
    elif not written:
        print_job(job.as_yaml())


def can_compile(job: Job) -> bool:
    """Whether a job is free of the errors that the compiler relies on being absent."""
    from amlio.checks import check  # Slow to import.
    from amlio.checks.registry import ERROR, RULES

    findings = check(job, compiling=True).findings
    return not any(each.severity is ERROR and RULES[each.rule].essential for each in findings)


def _workspace_of(name: str, chosen: BackendChoice) -> Workspace:
    """The workspace to pull from. A local job's name is refused unless flags name a workspace."""
    from amlio.backends.local.jobs import JobFolder

    if chosen.local:
        raise UsageError("only a job on Azure can be pulled", "leave --local out")
    if not name.strip("."):  # As a part of an address, it would mean the list or the workspace.
        raise UsageError(f"{shown(name)} is not the name of a job", "`amlio list` shows the jobs")
    if not chosen.names_azure and JobFolder(name).exists:
        message = f"job {shown(name)} ran on this machine, and only a job on Azure can be pulled"
        raise AmlioError(message, "submit its job file again, or name a workspace with -w")
    return chosen.find()


def _write_new(path: Path, text: str) -> Path:
    """Writes a file whose name is free. One that holds this very text already is fine too."""
    content = text.encode()
    if not os.path.lexists(path):
        write_atomically(path, content, replace=False)
    elif not path.is_file() or path.read_bytes() != content:
        message = f"this would overwrite {shown(path)}"
        raise AmlioError(message, "use another --out, or move the file away")
    return path
