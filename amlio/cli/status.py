"""`amlio status`."""

import click

from amlio.backends.choosing import BackendChoice, jobs_for
from amlio.cli.base import Command
from amlio.cli.jobs import report, reporting_job_options
from amlio.cli.studio import open_in_studio, web_option
from amlio.diagnostics.reporter import Reporter


@click.command("status", cls=Command)
@reporting_job_options
@web_option
def command(name: str, chosen: BackendChoice, web: bool, output_format: str) -> None:
    """Show the status of a job, on Azure or your machine.

    The job's literal inputs are shown too, with the last value of each metric that it logged to
    MLflow.

    \b
    Examples:
      amlio status my-job --format json
      amlio show -n my-job --query status -o tsv
    """
    reporter = Reporter()
    jobs = jobs_for(name, chosen, reporter)
    job = jobs.describe(name)
    report(job, jobs, output_format)
    if web:
        open_in_studio(job, reporter)
