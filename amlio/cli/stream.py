"""`amlio stream`."""

import sys

import click

from amlio.backends.choosing import BackendChoice, jobs_for
from amlio.cli.base import Command
from amlio.cli.jobs import has_failed, named_job_options, summarise
from amlio.cli.output_options import only_show_errors_option, verbose_option
from amlio.diagnostics.reporter import Reporter


@click.command("stream", cls=Command)
@named_job_options
@only_show_errors_option
@verbose_option
def command(name: str, chosen: BackendChoice) -> None:
    """Follow a job's output, and exit 1 if the job fails.

    The output is that of `amlio logs --follow`. Use this command in a script that needs to know how
    the job ended.

    \b
    Example:
      amlio stream -n my-job
    """
    result = jobs_for(name, chosen, Reporter()).show_logs(name, follow=True)
    summarise(result, to_stderr=True)
    sys.exit(1 if has_failed(result) else 0)
