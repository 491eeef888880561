"""`amlio validate`."""

import sys
from pathlib import Path

import click

from amlio.checks.files import Report, Selection, check_paths
from amlio.cli.base import Command
from amlio.cli.options import (
    PATH,
    format_option,
)
from amlio.cli.render import echo
from amlio.cli.reports import REPORTS
from amlio.diagnostics import Severity, count

_NOUNS = {
    "step": "step file",
    "component": "component",
    "environment": "environment",
    "data": "data asset",
    "schedule": "schedule",
    "mltable": "MLTable",
}
_JOB_WORDS = {"job": "unreadable"}
_NOTHING_FOUND = (
    "found no job, component, environment, data asset or schedule, so nothing was checked;"
    " name a file to have it checked"
)


@click.command("validate", cls=Command)
@click.argument("paths", nargs=-1, required=True, type=PATH, metavar="PATH...")
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too.")
@click.option("--fix", is_flag=True, help="Apply the safe fixes, keeping comments and layout.")
@click.option(
    "--skip-unrelated",
    is_flag=True,
    help="Skip named files that are not Azure ML's, as in folders.",
)
@click.option("--only-jobs", is_flag=True, help="Skip all files that are not jobs.")
@click.option(
    "--resolve",
    is_flag=True,
    help="Also solve each environment for Linux. This asks package registries.",
)
@format_option("sarif", "github", "azure-pipelines")
def command(
    paths: tuple[Path, ...],
    strict: bool,
    fix: bool,
    skip_unrelated: bool,
    only_jobs: bool,
    resolve: bool,
    output_format: str,
) -> None:
    """Check Azure ML files, or those in folders, offline.

    These are jobs, components, environments, data assets and schedules,
    with the local MLTables that they name.

    \b
    Example:
      amlio validate jobs/ --strict
    """
    if resolve:
        from amlio.diagnostics.extras import require_extra

        require_extra("envs")
    selection = Selection.EVIDENT if skip_unrelated else Selection.NAMED
    if only_jobs:
        selection = Selection.JOBS
    report = check_paths(paths, fix=fix, selection=selection, resolve=resolve)
    REPORTS[output_format](report)
    if not report.files and any(path.is_dir() for path in paths):
        echo(f"warning: {_NOTHING_FOUND}", err=True)
    for reason, rules in _skipped_by_reason(report).items():
        echo(f"skipped {', '.join(rules)}: {reason}", err=True)

    errors = sum(finding.severity is Severity.ERROR for finding in report.findings)
    warnings = len(report.findings) - errors
    summary = f"{_checked(report)}: {count(errors, 'error')}, {count(warnings, 'warning')}"
    if fix:
        summary += f"; {report.fixed} fixed"
    elif fixable := sum(finding.edit is not None for finding in report.findings):
        summary += f"; --fix can mend {fixable}"
    echo(summary, err=True)
    sys.exit(1 if errors or (strict and warnings) else 0)


def _checked(report: Report) -> str:
    """Such as `3 job files (2 command, 1 pipeline), 1 component`."""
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


def _skipped_by_reason(report: Report) -> dict[str, list[str]]:
    reasons: dict[str, list[str]] = {}
    for rule, reason in report.skipped:
        reasons.setdefault(reason, []).append(rule)
    return reasons
