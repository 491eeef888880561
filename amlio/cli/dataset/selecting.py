"""`amlio dataset query`, `materialize` and `transform`."""

import json
import runpy
import sys
from pathlib import Path
from typing import Any

import click

from amlio.cli.dataset import base
from amlio.cli.dataset.base import Session, dataset_argument, dataset_command, selection_options
from amlio.cli.options import workers_option
from amlio.cli.render import columns
from amlio.diagnostics import AmlioError, UsageError, count, did_you_mean, shown
from amlio.diagnostics.reporter import Reporter
from amlio.vocabulary.settings import human_size

_SHOWN_ROWS, _WIDEST_CELL = 40, 40


@dataset_command("query")
@dataset_argument
@click.argument("sql")
@base.at_option
@click.option("--save", metavar="NAME", help="Keep the result in the dataset, as a view.")
@click.option("--seed", type=int, default=0, help="The seed for RANDOM() and WEIGHTED().")
def query_command(
    session: Session, ds: str, sql: str, at: str | None, save: str | None, seed: int
) -> Any:
    """Run SQL on the table `dataset`.

    Arrays are indexed as in NumPy.

    \b
    Example:
      amlio dataset query images.ds \\
        "SELECT path, MEAN(image[:, :, 0]) FROM dataset WHERE label = 'cat'"
    """
    from amlio.datasets.reading.describing import describe_value

    view = session.open(ds, at).query(sql, seed=seed)
    listed = view if session.wants_json else view[:_SHOWN_ROWS]
    kinds = view.columns
    rows = []
    for sample in listed:
        rows.append({name: describe_value(sample, name, kind) for name, kind in kinds.items()})
    if save:
        view.save(save)
    if not session.wants_json:
        cells = [list(map(_cell, row.values())) for row in rows]
        session.say(columns([list(kinds), *cells]))
        note = count(len(view), "row")
        if len(rows) < len(view):
            note += f", of which {len(rows)} are shown; --format json gives all"
        if save:
            note += f"; saved as {save}"
        Reporter().note(note)
    return {"commit": view.lineage["commit"], "columns": list(kinds), "rows": rows}


@dataset_command("materialize")
@dataset_argument
@click.argument("destination", metavar="DEST")
@selection_options
def materialize_command(session: Session, ds: str, destination: str, **selection: Any) -> Any:
    """Repack samples into a new dataset.

    Linked files are copied in, and the first commit records where the samples came from.

    \b
    Example:
      amlio dataset materialize images.ds cats.ds \\
        --query "SELECT * FROM dataset WHERE label = 'cat'"
    """
    return session.report_new(
        session.select(ds, **selection).materialize(session.store(destination))
    )


@dataset_command("transform")
@dataset_argument
@click.argument("functions", nargs=-1, required=True, metavar="FILE.py:FUNCTION...")
@click.option("--into", metavar="DEST", help="Make a new dataset, and leave this one as it is.")
@selection_options
@base.column_option
@click.option(
    "--drop", multiple=True, metavar="COLUMN", help="Leave a column out. May be repeated."
)
@click.option(
    "--engine",
    type=click.Choice(["processes", "ray"]),
    default="processes",
    help="Where the functions run.",
)
@workers_option(0, None)
@click.option("--resume", metavar="NAME", help="Name the run, to resume it after editing the code.")
@base.message_option
def transform_command(
    session: Session,
    ds: str,
    functions: tuple[str, ...],
    into: str | None,
    at: str | None,
    query: str | None,
    view: str | None,
    **options: Any,
) -> Any:
    """Run functions on each sample, in one commit.

    Each function takes a sample, and returns a dict of the values that change, several such dicts,
    or None to leave the sample out. After a failure, run the same command again to resume.

    \b
    Example:
      amlio dataset transform images.ds prepare.py:resize --into small.ds
    """
    if (query or view) and not into:
        raise UsageError("only a whole dataset can be changed in place", "add --into DEST")
    source = session.select(ds, at, query, view)
    loaded_files: dict[str, Any] = {}
    chain = [_load(each, loaded_files) for each in functions]
    result = source.transform(*chain, into=session.store(into) if into else None, **options)
    if into:
        return session.report_new(result)
    session.say(f"{result.branch} at {result.head[:8]}, {count(len(result), 'sample')}")
    return {"dataset": result.lineage["dataset"], "commit": result.head, "samples": len(result)}


def _load(text: str, files: dict[str, Any]) -> Any:
    """The function that FILE.py:FUNCTION names. `files` keeps the globals of each file run."""
    file, _, name = text.rpartition(":")
    if not file.endswith(".py"):
        raise UsageError(f"{shown(text)} names no function", "write FILE.py:FUNCTION")
    if file not in files:
        sys.path.insert(0, str(Path(file).absolute().parent))  # As for a script.
        try:
            files[file] = runpy.run_path(file)
        except Exception as error:
            message = f"cannot load {shown(file)}: {type(error).__name__}: {error}"
            raise AmlioError(message, "correct the file; --debug shows where") from error
    defined = [key for key, value in files[file].items() if callable(value)]
    if name not in defined:
        hint = did_you_mean(name, defined) or "check the name"
        raise AmlioError(f"{shown(file)} has no function {shown(name)}", hint)
    return files[file][name]


def _cell(value: Any) -> str:
    """A value as short text for a table."""
    if isinstance(value, dict) and value.keys() == {"format", "shape", "bytes"}:
        shape = "x".join(map(str, value["shape"] or ()))
        return f"<{value['format']} {shape or human_size(value['bytes'])}>"
    if isinstance(value, float):
        return f"{value:.6g}"
    if value is None:
        return "NULL"
    text = value if isinstance(value, str) else json.dumps(value)
    return text if len(text) <= _WIDEST_CELL else f"{text[: _WIDEST_CELL - 3]}..."
