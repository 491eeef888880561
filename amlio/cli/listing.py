"""`amlio list`."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

import click
from click.core import ParameterSource

from amlio.backends import STATUSES, JobFilter, JobResult
from amlio.backends.choosing import BackendChoice, jobs_for
from amlio.cli.base import Command
from amlio.cli.jobs import complete_job, with_az_fields
from amlio.cli.options import format_option, workspace_options
from amlio.cli.render import columns, echo, print_json
from amlio.diagnostics import UsageError, did_you_mean, shown
from amlio.diagnostics.reporter import Reporter
from amlio.diagnostics.wording import one_of


def _complete_status(_: click.Context, __: click.Parameter, start: str) -> list[str]:
    return [status for status in STATUSES if status.lower().startswith(start.lower())]


@click.command("list", cls=Command)
@workspace_options
@click.option(
    "--experiment",
    "--experiment-name",
    "experiments",
    multiple=True,
    metavar="NAME",
    help="List only this experiment's jobs. May be repeated.",
)
@click.option(
    "--status",
    "statuses",
    multiple=True,
    metavar="STATUS",
    shell_complete=_complete_status,
    help="List only jobs with this status, such as Running or Failed. May be repeated.",
)
@click.option(
    "--parent-job-name",
    "parent",
    metavar="NAME",
    shell_complete=complete_job,
    help="List the steps or trials of this job.",
)
@click.option(
    "--limit",
    "-r",
    "--max-results",
    "limit",
    type=click.IntRange(1),
    default=200,
    show_default=True,
    metavar="N",
    help="List at most N jobs.",
)
@click.option(
    "--all-results",
    type=bool,
    is_flag=False,  # az takes `--all-results true` too.
    flag_value=True,
    default=False,
    metavar="[true]",
    help="List every job, with no limit.",
)
@format_option()
def command(
    chosen: BackendChoice,
    experiments: tuple[str, ...],
    statuses: tuple[str, ...],
    parent: str | None,
    limit: int,
    all_results: bool,
    output_format: str,
) -> None:
    """List jobs, newest first.

    If a workspace is named by flags or by your settings, amlio lists its jobs. Otherwise, or with
    --local, it lists the jobs that ran on your machine.

    \b
    Examples:
      amlio list --local --limit 5
      amlio list --experiment churn --status failed --query "[].name" -o tsv
    """
    limit_source = click.get_current_context().get_parameter_source("limit")
    if all_results and limit_source is ParameterSource.COMMANDLINE:
        raise UsageError("--all-results cannot go with a limit", "pass one of them")
    if parent == "":
        raise UsageError("--parent-job-name is empty", "give a job's name, or leave it out")
    wanted = JobFilter(experiments, tuple(map(_status_named, statuses)), parent)
    reporter = Reporter()
    jobs = jobs_for(parent, chosen, reporter)
    # One more than the limit shows whether there are more.
    found = jobs.newest(None if all_results else limit + 1, wanted)
    listed = found if all_results else found[:limit]

    if output_format == "json":
        print_json(
            {"jobs": [_as_json(job) for job in listed]},
            as_az=lambda: [with_az_fields(_as_json(job), job.name, jobs) for job in listed],
        )
    elif listed:
        echo(columns([("name", "status", "created", "display name"), *map(_row, listed)]))
    else:
        reporter.note("there are no jobs" if wanted == JobFilter() else "no job matches")
    if len(found) > len(listed):
        reporter.note("there are more jobs; raise --limit to see them")


def _status_named(word: str) -> str:
    for status in STATUSES:
        if status.lower() == word.lower():
            return status
    hint = did_you_mean(word, STATUSES) or f"write {one_of(STATUSES)}"
    raise UsageError(f"{shown(word)} is not a job's status", hint)


def _as_json(job: JobResult) -> dict[str, Any]:
    """A job without inputs and metrics. Only `status` reads them, and empty ones would mislead."""
    fields = asdict(job) | {"children": [_as_json(child) for child in job.children]}
    del fields["inputs"], fields["metrics"]
    return fields


def _row(job: JobResult) -> tuple[str, ...]:
    created = ""
    if job.created:
        created = f"{datetime.fromisoformat(job.created).astimezone():%Y-%m-%d %H:%M}"
    display_name = "" if job.display_name in (None, job.name) else str(job.display_name)
    return job.name, job.status, created, display_name
