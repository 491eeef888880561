"""`amlio submit`."""

import sys
from dataclasses import asdict
from pathlib import Path

import click

from amlio.backends import JobResult, Request
from amlio.cli.base import Command, format_option, job_options, place_options
from amlio.cli.render import columns, print_exactly, print_findings, print_json, styled
from amlio.diagnostics import count, dotted, printable, redact, redact_data
from amlio.diagnostics.reporter import Reporter
from amlio.prepare import prepare_file
from amlio.settings import human_size
from amlio.spec import Target
from amlio.spec.dump import dump_yaml
from amlio.submission import Where, backend_for

_LISTED = 10


@click.command("submit", cls=Command)
@job_options
@place_options
@click.option("--stream", is_flag=True, help="Show an Azure job's log until it ends.")
@click.option("--dry-run", is_flag=True, help="Show the job and its uploads, and stop.")
@format_option()
def command(
    job: Path,
    profile: str | None,
    assignments: tuple[str, ...],
    local: bool,
    datastores: dict[str, Path],
    group: str | None,
    workspace: str | None,
    subscription: str | None,
    stream: bool,
    dry_run: bool,
    output_format: str,
) -> None:
    """Check, compile and run a job, on Azure or here.

    \b
    Examples:
      amlio submit job.yml --local
      amlio submit job.yml -g GROUP -w WORKSPACE --subscription ID --stream
    """
    as_json = output_format == "json"
    plan, warnings = prepare_file(
        job, Target.LOCAL if local else Target.AZURE, assignments, profile
    )
    print_findings(warnings, sys.stderr)
    where = Where(subscription, group, workspace, datastores)
    backend = backend_for(plan, where, Reporter(reserve_stdout=as_json), dry_run=dry_run)
    request = backend.request(plan)
    if dry_run:
        print_json(_request_json(request)) if as_json else print_exactly(_request_text(request))
        return
    result = backend.send(request, follow=stream)
    followed = stream or plan.source.target is Target.LOCAL
    if as_json:
        print_json(asdict(result))
    _summarise(result, to_stderr=as_json or followed)
    if result.error or result.status == "Failed":
        sys.exit(1)


def _summarise(result: JobResult, *, to_stderr: bool) -> None:
    """Where a job's own output is shown, stdout is the job's alone."""
    status = styled(result.status, "red" if result.error else "green")
    reason = f": {printable(redact(result.error))}" if result.error else ""
    click.echo(f"{result.name} {status}{reason}", err=to_stderr)
    rows = [(f"output {name}", path) for name, path in result.outputs.items()]
    if result.url and not result.url.startswith("file:"):
        rows.append(("studio", result.url))
    if rows:
        click.echo(columns(rows, "  "), err=to_stderr)


def _request_json(request: Request) -> dict[str, object]:
    uploads = [
        {
            "key": dotted(route),
            "path": str(snapshot.root),
            "files": [name or snapshot.root.name for name in snapshot.files],
            "bytes": snapshot.size,
            "ignored": [{"name": name, "why": why} for name, why in snapshot.left_out],
        }
        for route, snapshot in request.uploads
    ]
    job = redact_data(request.job)
    return {"name": request.name, "status": "DryRun", "url": None, "job": job, "uploads": uploads}


def _request_text(request: Request) -> str:
    lines = [f"Dry run for {request.destination}: nothing is sent or run."]
    for route, snapshot in request.uploads:
        size = f"{count(len(snapshot.files), 'file')}, {human_size(snapshot.size)}"
        lines.append(f"{dotted(route)}: {size}, from {snapshot.root}")
        largest = sorted(snapshot.files.items(), key=lambda item: -item[1])
        lines += _some([f"{name} ({human_size(size)})" for name, size in largest if name], "")
        lines += _some([f"{name} ({why})" for name, why in snapshot.left_out], "ignored: ")
    for name, folder in request.plan.generated.items():
        lines.append(f"inputs.{name}.path: generated, with {', '.join(folder.texts)}")
    notes = "".join(f"# {printable(line)}\n" for line in lines)
    return dump_yaml(redact_data(request.job)) + notes


def _some(items: list[str], prefix: str) -> list[str]:
    more = [f"and {len(items) - _LISTED:,} more"] if len(items) > _LISTED else []
    return [f"  {prefix}{item}" for item in (*items[:_LISTED], *more)]
