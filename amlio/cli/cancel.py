"""`amlio cancel`."""

import click

from amlio.backends.choosing import BackendChoice, jobs_for
from amlio.cli.base import Command
from amlio.cli.jobs import report, reporting_job_options
from amlio.diagnostics.reporter import Reporter


@click.command("cancel", cls=Command)
@reporting_job_options
def command(name: str, chosen: BackendChoice, output_format: str) -> None:
    """Cancel a job.

    A job that has already ended keeps its status.

    \b
    Example:
      amlio cancel my-job
    """
    jobs = jobs_for(name, chosen, Reporter())
    report(jobs.cancel(name), jobs, output_format)
