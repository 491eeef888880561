"""`amlio schema`."""

import click

from amlio.cli.base import Command
from amlio.cli.render import print_json
from amlio.spec.schema import SCHEMA_KINDS, json_schema


@click.command("schema", cls=Command)
@click.argument("kind", type=click.Choice(SCHEMA_KINDS), default="job", metavar="[KIND]")
def command(kind: str) -> None:
    """Print the JSON Schema of a kind of file, for editors.

    KIND is job (of any type, and the default), command, sweep, pipeline, spark, component,
    environment, data or schedule.

    \b
    Example:
      amlio schema component > .amlio/component.schema.json
    """
    print_json(json_schema(kind))
