"""`amlio status`."""

import click

from amlio.backends.choosing import BackendChoice, jobs_for
from amlio.cli.base import Command
from amlio.cli.jobs import report, reporting_job_options
from amlio.diagnostics.reporter import Reporter


@click.command("status", cls=Command)
@reporting_job_options
def command(name: str, chosen: BackendChoice, output_format: str) -> None:
    """Say how a job stands, here or on Azure.

    It shows the job's literal inputs, and the last value of each metric that it logged to MLflow.

    \b
    Example:
      amlio status my-job --format json
    """
    report(jobs_for(name, chosen, Reporter()).describe(name), output_format)
