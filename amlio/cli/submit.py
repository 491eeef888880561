"""`amlio submit`."""

import sys
from dataclasses import replace
from pathlib import Path

import click

from amlio.backends import JobResult, Jobs, Request
from amlio.backends.choosing import (
    MOST_AT_ONCE,
    BackendChoice,
    LocalChoices,
    backend_for,
    catalog_for,
    jobs_for,
)
from amlio.cli.base import Command
from amlio.cli.jobs import as_json, has_failed, summarise, with_az_fields
from amlio.cli.options import (
    asset_option,
    dry_run_option,
    duration,
    env_option,
    format_option,
    job_options,
    place_options,
    strict_option,
)
from amlio.cli.render import echo, print_findings, print_json, print_utf8
from amlio.cli.studio import open_in_studio, web_option
from amlio.compiler import Plan
from amlio.compiler.generated import FILES_FOLDER, ComponentCopy, GeneratedFolder, GeneratedTable
from amlio.diagnostics import (
    Finding,
    InvalidJob,
    Position,
    UsageError,
    count,
    dotted,
    printable,
    redact,
    redact_data,
)
from amlio.diagnostics.reporter import Reporter
from amlio.prepare import prepare
from amlio.spec import Overrides, Target
from amlio.spec.discovery import load_job_file
from amlio.syntax.document import Document
from amlio.syntax.dump import dump_yaml
from amlio.syntax.trees import updated
from amlio.vetting import vet
from amlio.vocabulary.settings import human_size

_LISTED = 10


@click.command("submit", cls=Command)
@job_options
@click.option("-n", "--name", metavar="NAME", help="Give the job this name.")
@place_options
@asset_option
@env_option
@click.option("-s", "--stream", is_flag=True, help="Show an Azure job's log until it ends.")
@web_option
@dry_run_option
@strict_option
@click.option(
    "--check-workspace/--no-check-workspace",
    default=None,
    help="Ask the workspace before any upload. A dry run does so only if told to.",
)
@click.option("--detach", is_flag=True, help="Leave a local job running, and return at once.")
@click.option(
    "--preempt-after",
    type=duration,
    help="Rehearse a spot eviction: kill a local job, and start it again.",
)
@click.option(
    "--parallel",
    type=click.IntRange(1, MOST_AT_ONCE),
    metavar="N",
    help="On this machine, run up to N independent steps or trials at once.",
)
@click.option(
    "--reuse", is_flag=True, help="On this machine, skip the steps in which nothing has changed."
)
@format_option()
def command(
    job: Path,
    overrides: Overrides,
    name: str | None,
    chosen: BackendChoice,
    env: str | None,
    stream: bool,
    web: bool,
    dry_run: bool,
    strict: bool,
    check_workspace: bool | None,
    detach: bool,
    preempt_after: float | None,
    parallel: int | None,
    reuse: bool,
    output_format: str,
) -> None:
    """Check, compile and run a job, on Azure or here.

    --dry-run shows the job and its uploads.

    \b
    Examples:
      amlio submit job.yml --local
      amlio submit job.yml -g GROUP -w WORKSPACE --subscription ID --stream
      amlio create -f job.yml --set inputs.lr=0.1 inputs.epochs=5 --query name
    """
    wants_json = output_format == "json"
    if stream and detach:
        raise UsageError(
            "--stream waits for the job, so it cannot go with --detach", "pass one of them"
        )
    reporter = Reporter(reserve_stdout=wants_json)
    document = overrides.applied_to(load_job_file(job))
    if name is not None:
        document = _named(document, name)
    catalog = catalog_for(document.base, chosen, reporter)
    target = Target.LOCAL if chosen.local else Target.AZURE
    plan, warnings = prepare(document, target, catalog.component_file, env)
    is_local = plan.source.target is Target.LOCAL
    if is_local:
        _warn(warnings, strict=strict)
    if check_workspace is None:
        check_workspace = not dry_run
    local = LocalChoices(detach, preempt_after, env, parallel, reuse)
    backend = backend_for(
        plan, chosen, local, catalog, reporter, dry_run=dry_run, check_workspace=check_workspace
    )
    request = backend.request(plan)
    reporter.note_each(catalog.given.unused())
    vetted = vet(request, chosen.find() if check_workspace and not is_local else None)
    # A dry run's text opens with the summary, and a local run with the job's own output.
    is_summary_a_note = wants_json if dry_run else not is_local
    notes = vetted.summary if is_summary_a_note else []
    for line in (*notes, *vetted.skipped):
        reporter.note(line)
    _warn(vetted.warnings, strict=strict)
    if dry_run:
        text = _comments(vetted.summary) + _request_text(request)
        if wants_json:
            print_json(_request_json(request))
        else:
            print_utf8(text)
        if web:
            reporter.note("--web opens nothing, as a dry run creates no job")
        return

    def jobs() -> Jobs:
        return jobs_for(None, chosen._replace(local=is_local), reporter)

    # The page is opened first, since following the log may take hours.
    result = backend.send(request, follow=stream and not web)
    if web:
        open_in_studio(result, reporter)
        if stream and not is_local:
            result = jobs().show_logs(result.name, follow=True)
    followed = stream or (is_local and not detach)
    failed = has_failed(result)
    diagnosis = _diagnose(plan, result, chosen) if failed and followed else []
    # Where a job's own output is shown, stdout is the job's alone.
    summarise(result, to_stderr=wants_json or followed)
    if wants_json:
        fields = as_json(result) | {"diagnosis": diagnosis}
        print_json(fields, as_az=lambda: with_az_fields(fields, result.name, jobs()))
    sys.exit(1 if failed and not detach else 0)


def _named(document: Document, name: str) -> Document:
    """The job with the name that --name gives it, to which findings then point."""
    if not name:
        raise UsageError("--name is empty", "give a name, or leave it out to get a new one")
    route = ("name",)
    earlier = document.overrides.get(route)
    if earlier is not None and earlier.file == "--set":
        raise UsageError("--name and --set both give the job's name", "pass one of them")
    position = Position("--name", 1, 1, len(name), name)
    data = updated(document.data, {route: name})
    return replace(document, data=data, overrides={**document.overrides, route: position})


def _warn(warnings: list[Finding], *, strict: bool) -> None:
    if strict and warnings:
        echo(f"amlio: --strict stops at {count(len(warnings), 'warning')}:", err=True)
        raise InvalidJob(warnings)
    print_findings(warnings, sys.stderr)


def _diagnose(plan: Plan, result: JobResult, chosen: BackendChoice) -> list[dict[str, object]]:
    from amlio.advise.diagnose import report, unasked
    from amlio.cli.diagnose import finding_text

    findings = unasked.diagnose_failed(plan, result, chosen)
    for finding in findings:
        echo(finding_text(unasked.brief(finding)), err=True)
    return list(map(report.as_json, findings))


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
        lines += _generated_lines(name, folder)
    return dump_yaml(redact_data(request.job)) + _comments(lines)


def _comments(lines: list[str]) -> str:
    return "".join(f"# {printable(line)}\n" for line in lines)


def _generated_lines(name: str, folder: GeneratedFolder) -> list[str]:
    contents = "a component" if isinstance(folder, ComponentCopy) else ", ".join(folder.texts())
    lines = [f"{FILES_FOLDER}/{name}: generated, with {contents}"]
    if isinstance(folder, GeneratedTable):
        lines += _some([redact(f"{kind}: {path}") for kind, path in folder.entries], "")
    return lines


def _some(items: list[str], prefix: str) -> list[str]:
    more = [f"and {len(items) - _LISTED:,} more"] if len(items) > _LISTED else []
    return [f"  {prefix}{item}" for item in (*items[:_LISTED], *more)]
