"""`amlio logs`."""

import click

from amlio.backends.choosing import BackendChoice, jobs_for
from amlio.cli.base import Command
from amlio.cli.jobs import named_job_options, summarise
from amlio.diagnostics.reporter import Reporter


@click.command("logs", cls=Command)
@named_job_options
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the job ends.")
def command(name: str, chosen: BackendChoice, follow: bool) -> None:
    """Print a job's output.

    \b
    Example:
      amlio logs my-job --follow
    """
    result = jobs_for(name, chosen, Reporter()).show_logs(name, follow=follow)
    if follow:
        summarise(result, to_stderr=True)
