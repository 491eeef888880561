"""`amlio validate`."""

import sys
from pathlib import Path

import click

from amlio.checks.files import check_paths
from amlio.cli.base import Command
from amlio.cli.options import (
    PATH,
    format_option,
)
from amlio.cli.render import echo
from amlio.cli.reports import REPORTS
from amlio.diagnostics import Severity, count


@click.command("validate", cls=Command)
@click.argument("paths", nargs=-1, required=True, type=PATH, metavar="PATH...")
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too.")
@click.option("--fix", is_flag=True, help="Apply the safe fixes, keeping comments and layout.")
@click.option(
    "--only-jobs", is_flag=True, help="Skip named files that are not jobs, as in folders."
)
@format_option("sarif", "github", "azure-pipelines")
def command(
    paths: tuple[Path, ...], strict: bool, fix: bool, only_jobs: bool, output_format: str
) -> None:
    """Check job files, or those in folders, offline.

    \b
    Example:
      amlio validate jobs/ --strict
    """
    report = check_paths(paths, fix=fix, only_jobs=only_jobs)
    REPORTS[output_format](report)
    errors = sum(finding.severity is Severity.ERROR for finding in report.findings)
    warnings = len(report.findings) - errors
    summary = (
        f"{count(report.files, 'job file')}: {count(errors, 'error')}, {count(warnings, 'warning')}"
    )
    if fix:
        summary += f"; {report.fixed} fixed"
    elif fixable := sum(finding.edit is not None for finding in report.findings):
        summary += f"; --fix can mend {fixable}"
    echo(summary, err=True)
    sys.exit(1 if errors or (strict and warnings) else 0)
