"""`amlio schema`."""

import click

from amlio.cli.base import Command
from amlio.cli.render import print_json
from amlio.spec.schema import job_schema


@click.command("schema", cls=Command)
def command() -> None:
    """Print the JSON Schema of a job file, for editors.

    \b
    Example:
      amlio schema > .amlio/job.schema.json
    """
    print_json(job_schema())
