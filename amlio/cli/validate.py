"""`amlio validate`."""

import sys
from functools import partial
from pathlib import Path

import click

from amlio.checks.files import Report, Selection, check_paths
from amlio.checks.runner import skipped_lines
from amlio.cli.base import Command
from amlio.cli.options import (
    format_option,
    naming_options,
    paths_argument,
    strict_option,
)
from amlio.cli.output_options import chosen_output
from amlio.cli.override_options import override_options
from amlio.cli.render import echo, print_error, print_findings
from amlio.cli.reports import NOTHING_FOUND, REPORTS
from amlio.diagnostics import AzureError, Severity, count, printable
from amlio.diagnostics.wording import some_of
from amlio.spec import Overrides
from amlio.workspace.survey import Asking

_NOUNS = {
    "step": "step file",
    "component": "component",
    "environment": "environment",
    "data": "data asset",
    "schedule": "schedule",
    "mltable": "MLTable",
}
_JOB_WORDS = {"job": "unreadable"}
_PARTIAL_JOB = "it is only a part of a job; to check it, name its job and pass it with --values"


@click.command("validate", cls=Command)
@paths_argument
@override_options
@strict_option
@click.option("--fix", is_flag=True, help="Apply the safe fixes, keeping comments and layout.")
@click.option(
    "--skip-unrelated",
    is_flag=True,
    help="Skip a named file that is not an Azure ML file, as is done in folders.",
)
@click.option(
    "--exclude",
    multiple=True,
    metavar="PATTERN",
    help="Leave a path, or what matches a gitignore pattern, out of folders. May be repeated.",
)
@click.option("--only-jobs", is_flag=True, help="Skip all files that are not jobs.")
@click.option(
    "--resolve",
    is_flag=True,
    help="Also solve each environment for Linux. This asks package registries.",
)
@click.option("--online", is_flag=True, help="Also check against the workspace, read-only.")
@naming_options
@format_option("sarif", "github", "azure-pipelines")
def command(
    paths: tuple[Path, ...],
    overrides: Overrides,
    strict: bool,
    fix: bool,
    skip_unrelated: bool,
    exclude: tuple[str, ...],
    only_jobs: bool,
    resolve: bool,
    online: bool,
    group: str | None,
    workspace: str | None,
    subscription: str | None,
    output_format: str,
) -> None:
    """Check Azure ML files, or whole folders of them.

    amlio checks jobs, components, environments, data assets and schedules, and the local MLTables
    that they name. Only --resolve and --online use the network. --values, --set and --profile apply
    to each job.

    \b
    Examples:
      amlio validate jobs/ --strict
      amlio validate job.yml --online -g GROUP -w WORKSPACE --subscription ID
    """
    if not online and (group or workspace or subscription):
        echo("amlio: add --online to check against the workspace", err=True)
    ask = _workspace_reader(subscription, group, workspace) if online else None
    if resolve:
        from amlio.diagnostics.extras import require_extra

        require_extra("envs")
    selection = Selection.EVIDENT if skip_unrelated else Selection.NAMED
    if only_jobs:
        selection = Selection.JOBS
    report = check_paths(
        paths,
        fix=fix,
        selection=selection,
        resolve=resolve,
        ask=ask,
        overrides=overrides,
        exclude=exclude,
    )
    if chosen_output() is not None:  # A query, or a style such as tsv, may leave the findings out.
        print_findings(report.findings, sys.stderr)
    REPORTS[output_format](report)
    if report.found_nothing:
        echo(f"warning: {NOTHING_FOUND}", err=True)
    if report.excluded:
        echo(f"skipped as excluded: {some_of(report.excluded)}", err=True)
    for path in report.partial_jobs:
        echo(f"skipped {printable(str(path))}: {_PARTIAL_JOB}", err=True)
    for line in skipped_lines(report.skipped):
        echo(line, err=True)

    errors = sum(finding.severity is Severity.ERROR for finding in report.findings)
    warnings = len(report.findings) - errors
    summary = f"{_checked(report)}: {count(errors, 'error')}, {count(warnings, 'warning')}"
    if fix:
        summary += f"; {report.fixed} fixed"
    elif fixable := sum(finding.edit is not None for finding in report.findings):
        summary += f"; --fix can correct {fixable}"
    echo(summary, err=True)
    if errors or (strict and warnings):
        sys.exit(1)
    if report.outages:
        print_error(AzureError(f"the check is incomplete: {report.outages[0]}", "run it again"))
        sys.exit(AzureError.exit_status)


def _workspace_reader(subscription: str | None, group: str | None, name: str | None) -> Asking:
    from amlio.workspace.locating import find_workspace

    workspace = find_workspace(subscription, group, name, otherwise=", or leave out --online")
    from amlio.backends.azure.survey import survey

    return partial(survey, workspace)


def _checked(report: Report) -> str:
    """What was checked, such as `3 job files (2 command, 1 pipeline), 1 component`."""
    jobs = {kind: number for kind, number in report.kinds.items() if kind not in _NOUNS}
    others = [count(report.kinds[kind], _NOUNS[kind]) for kind in _NOUNS if report.kinds[kind]]
    if others and not jobs:
        return ", ".join(others)
    text = count(sum(jobs.values()), "job file")
    if jobs.keys() - {"command", "job"}:
        types = (
            f"{number:,} {_JOB_WORDS.get(kind, kind)}" for kind, number in sorted(jobs.items())
        )
        text += f" ({', '.join(types)})"
    return ", ".join([text, *others])
