"""`amlio submit`."""

import sys
from dataclasses import replace
from pathlib import Path

import click

from amlio.backends import JobResult, Jobs
from amlio.backends.choosing import (
    MOST_AT_ONCE,
    BackendChoice,
    LocalChoices,
    backend_for,
    catalog_for,
    jobs_for,
)
from amlio.cli.base import Command
from amlio.cli.dry_runs import request_json, request_text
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
from amlio.diagnostics import (
    Finding,
    InvalidJob,
    Position,
    UsageError,
    count,
)
from amlio.diagnostics.reporter import Reporter
from amlio.prepare import prepare
from amlio.spec import Overrides, Target
from amlio.spec.discovery import load_job_file
from amlio.syntax.document import Document
from amlio.syntax.trees import updated
from amlio.vetting import vet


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
    help="Check the job against the workspace first. This is the default, except in a dry run.",
)
@click.option("--detach", is_flag=True, help="Leave a local job running, and return at once.")
@click.option(
    "--preempt-after",
    type=duration,
    help="Rehearse a preemption: kill a local job after this time, and start it again.",
)
@click.option(
    "--parallel",
    type=click.IntRange(1, MOST_AT_ONCE),
    metavar="N",
    help="In a local run, run up to N independent steps or trials at once.",
)
@click.option(
    "--reuse", is_flag=True, help="In a local run, skip the steps in which nothing has changed."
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
    """Check, compile and run a job, on Azure or locally.

    With --dry-run, amlio prints the compiled job and lists what it would upload.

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
    local_choices = LocalChoices(
        detach=detach, preempt_after=preempt_after, env=env, parallel=parallel, reuse=reuse
    )
    backend = backend_for(
        plan,
        chosen,
        local_choices,
        catalog,
        reporter,
        dry_run=dry_run,
        check_workspace=check_workspace,
    )
    request = backend.request(plan)
    reporter.note_each(catalog.given.unused())
    vetted = vet(request, chosen.find() if check_workspace and not is_local else None)
    # A dry run's text opens with the summary, and a local run with the job's own output.
    is_summary_a_note = wants_json if dry_run else not is_local
    if is_summary_a_note:
        for line in vetted.summary:
            reporter.note(line)
    for line in vetted.skipped:
        reporter.note(line)
    _warn(vetted.warnings, strict=strict)
    if dry_run:
        if wants_json:
            print_json(request_json(request))
        else:
            print_utf8(request_text(request, vetted.summary))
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
    """Prints why the job failed, and returns the same findings for JSON."""
    from amlio.advise.diagnose import report, unasked
    from amlio.cli.diagnose import finding_text

    findings = unasked.diagnose_failed(plan, result, chosen)
    for finding in findings:
        echo(finding_text(unasked.brief(finding)), err=True)
    return list(map(report.as_json, findings))
