"""`amlio dataset import`, `export` and `airbyte`."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from amlio.cli.base import Command
from amlio.cli.dataset import base
from amlio.cli.dataset.base import Session, dataset_argument, dataset_command
from amlio.cli.options import PATH
from amlio.cli.render import echo
from amlio.diagnostics import AmlioError, count
from amlio.diagnostics.extras import require_extra
from amlio.vocabulary import locations


@dataset_command("import")
@click.argument("source", metavar="SRC")
@dataset_argument
@click.option(
    "--from",
    "source_format",
    type=click.Choice(["csv", "parquet", "coco", "webdataset", "sql"]),
    help="The source's format. By default, its extension decides.",
)
@base.column_option
@base.classes_option
@click.option("--separator", metavar="CHARACTER", help="CSV: the character between fields.")
@click.option("--quote", metavar="CHARACTER", help="CSV: the quote character, or none.")
@click.option("--decimal", type=click.Choice([".", ","]), help="CSV: the decimal mark.")
@click.option("--encoding", metavar="NAME", help="CSV: the encoding, if not UTF-8 or UTF-16.")
@click.option(
    "--skip-rows", type=click.IntRange(0), metavar="N", help="CSV: skip N lines above the header."
)
@click.option("--images", metavar="DIR", help="COCO: the folder of the images, or its URL.")
@click.option("--table", metavar="NAME", help="A database: the table to read.")
@click.option("--select", metavar="SQL", help="A database: the SELECT to run in it.")
def import_command(
    session: Session, source: str, ds: str, source_format: str | None, **options: Any
) -> Any:
    """Make a dataset from a file or a database.

    SRC is CSV, Parquet, COCO annotations, WebDataset shards, or a SQLAlchemy URL. Give a URL for
    files that are in storage.

    \b
    Example:
      amlio dataset import labels.csv photos.ds --column photo=image
    """
    from amlio import datasets

    options["classes"] = session.classes(options["classes"])
    given = {name: value for name, value in options.items() if value is not None}
    if "images" in given:
        given["images"] = source_at(session, given["images"])
    found = source_at(session, source)
    return session.report_new(
        datasets.import_from(found, session.store(ds), source_format, **given)
    )


def source_at(session: Session, source: str) -> Any:
    """The source as the Python interface takes it, with a datastore path looked up."""
    from amlio.datasets.stores.remotes import Remote

    parsed = locations.parse(source)
    if not isinstance(parsed, locations.Datastore):
        return source
    store = session.store(source.removesuffix(parsed.path))
    name = parsed.path.strip("/")
    return store.folder / name if store.folder else Remote(store, store.label, name)


@dataset_command("export")
@dataset_argument
@click.argument("destination", metavar="DEST", type=PATH)
@click.option(
    "--to",
    "target_format",
    type=click.Choice(["parquet", "webdataset", "coco"]),
    help="The format to write. By default, the extension decides.",
)
@base.selection_options
def export_command(
    session: Session, ds: str, destination: Path, target_format: str | None, **selection: Any
) -> Any:
    """Write Parquet, WebDataset shards or COCO.

    \b
    Example:
      amlio dataset export images.ds images.parquet
    """
    view = session.select(ds, **selection)
    view.export(destination, target_format)
    session.say(f"{destination}: {count(len(view), 'sample')}")
    return {"path": str(destination), "samples": len(view)}


@click.command("airbyte", cls=Command)
@click.argument("action", type=click.Choice(["spec", "check", "write"]))
@click.option("--config", type=PATH, metavar="FILE", help="The connector's settings, as JSON.")
@click.option("--catalog", type=PATH, metavar="FILE", help="The configured catalog, as JSON.")
def airbyte_command(action: str, config: Path | None, catalog: Path | None) -> None:
    """Act as an Airbyte destination.

    The command speaks Airbyte's protocol on stdin and stdout. Each stream becomes a dataset.

    \b
    Example:
      amlio dataset airbyte write --config config.json --catalog catalog.json
    """
    require_extra("datasets")
    require_extra("ingest")
    from amlio.datasets.exchange import airbyte

    if action == "spec":
        messages = airbyte.spec()
    elif action == "check" and config:
        messages = airbyte.check(config)
    elif config and catalog:
        messages = airbyte.write(config, catalog, sys.stdin.buffer)
    elif action == "check":
        raise click.UsageError("check needs --config")
    else:
        raise click.UsageError("write needs --config and --catalog")
    try:
        for message in messages:
            echo(json.dumps(message))
    except AmlioError as error:
        echo(json.dumps(airbyte.failure(error)))
        raise
