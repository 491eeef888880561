"""`amlio list`."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

import click

from amlio.backends import JobResult
from amlio.backends.choosing import BackendChoice, jobs_for
from amlio.cli.base import Command
from amlio.cli.options import (
    format_option,
    workspace_options,
)
from amlio.cli.render import columns, echo, print_json
from amlio.diagnostics.reporter import Reporter


@click.command("list", cls=Command)
@workspace_options
@click.option("--limit", type=click.IntRange(1), default=200, show_default=True, help="Most jobs.")
@format_option()
def command(chosen: BackendChoice, limit: int, output_format: str) -> None:
    """List jobs, newest first.

    They are the workspace's if one is chosen, and otherwise this machine's.

    \b
    Example:
      amlio list --local --limit 5
    """
    reporter = Reporter()
    jobs = jobs_for(None, chosen, reporter).newest(limit + 1)
    if output_format == "json":
        print_json({"jobs": list(map(_listed, jobs[:limit]))})
    elif jobs:
        echo(columns([("name", "status", "created", ""), *map(_row, jobs[:limit])]))
    else:
        reporter.note("there are no jobs")
    if len(jobs) > limit:
        reporter.note("there are more; raise --limit to see them")


def _listed(job: JobResult) -> dict[str, Any]:
    """Only `status` reads inputs and metrics, and empty ones would say that there are none."""
    fields = asdict(job) | {"children": list(map(_listed, job.children))}
    del fields["inputs"], fields["metrics"]
    return fields


def _row(job: JobResult) -> tuple[str, ...]:
    created = (
        f"{datetime.fromisoformat(job.created).astimezone():%Y-%m-%d %H:%M}" if job.created else ""
    )
    return (
        job.name,
        job.status,
        created,
        "" if job.display_name in (None, job.name) else str(job.display_name),
    )
