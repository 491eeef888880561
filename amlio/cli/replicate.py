"""`amlio replicate`."""

import sys
from pathlib import Path

import click

from amlio.backends.choosing import BackendChoice
from amlio.backends.local.keeping import keep_versions_at
from amlio.backends.places import Place, file_place, open_place, refuse_overlap
from amlio.cli.base import Command
from amlio.cli.options import (
    format_option,
    overwrite_option,
    place_options,
    workers_option,
)
from amlio.cli.render import echo, print_error, print_json, print_utf8
from amlio.diagnostics import AmlioError, UsageError, count, printable, shown
from amlio.diagnostics.reporter import Reporter
from amlio.storage.replicate import Outcome, Replication
from amlio.storage.trees import Entry, LocalTree
from amlio.syntax.dump import dump_yaml
from amlio.system.threads import WORKERS
from amlio.vocabulary.settings import human_size

_LISTED = 10
_DIFFERENCES = {
    Outcome.MISSING: "missing",
    Outcome.DIFFERENT: "differs",
    Outcome.EXTRA: "not in the source",
}


@click.command("replicate", cls=Command)
@click.argument("source")
@click.argument("destinations", nargs=-1, required=True, metavar="DEST...")
@click.option("--check", is_flag=True, help="Only compare, and exit 1 on any difference.")
@overwrite_option
@workers_option(1, WORKERS)
@place_options
@format_option()
def command(
    source: str,
    destinations: tuple[str, ...],
    check: bool,
    overwrite: bool,
    workers: int,
    chosen: BackendChoice,
    output_format: str,
) -> None:
    """Copy data to more storage accounts, for `replicas`.

    Nothing is ever deleted. After an interruption, run the same command again to resume.

    \b
    Example:
      amlio replicate wasbs://data@east1.blob.core.windows.net/images \\
                      wasbs://data@east2.blob.core.windows.net/images
    """
    if check and overwrite:
        raise UsageError(
            "--check changes nothing, so it cannot go with --overwrite", "pass one of them"
        )
    reporter = Reporter()
    origin = open_place(source, chosen, writing=False)
    files = list(origin.tree.entries())
    skipped = origin.tree.skipped if isinstance(origin.tree, LocalTree) else []
    reporter.note_each([f"skipped {Path(origin.tree.label, name)}: {why}" for name, why in skipped])
    _check_source(origin, files)
    is_one_file = not files[0].name  # A file's entry has no name below the source.
    if is_one_file:
        destinations = tuple(file_place(text, origin) for text in destinations)
    places = [open_place(text, chosen, writing=not check) for text in destinations]
    refuse_overlap([origin, *places])

    size = sum(entry.size for entry in files)
    reporter.note(f"{origin.tree.label}: {count(len(files), 'file')}, {human_size(size)}")
    replication = Replication(origin.tree, files, check, overwrite, workers)
    results = []
    for place in places:
        if isinstance(place.tree, LocalTree) and not check:
            tops = {entry.name.partition("/")[0] for entry in files}
            keep_versions_at((place.tree.root / top for top in tops), reporter)
        with reporter.transfer(place.tree.label[-40:], size) as advance:
            result = replication.to(place.tree, advance)
        _summarise(place, result)
        results.append(result)

    failing = tuple(_DIFFERENCES) if check else (Outcome.DIFFERENT,)
    failed = any(result[outcome] for result in results for outcome in failing)
    replicas = [] if failed else _replicas(origin, places)
    if output_format == "json":
        described = [_json(place, result) for place, result in zip(places, results, strict=True)]
        totals = {"files": len(files), "bytes": size}
        left_out = [each._asdict() for each in skipped]
        print_json(totals | {"destinations": described, "replicas": replicas, "skipped": left_out})
    elif replicas:
        print_utf8(dump_yaml({"replicas": replicas}).replace("\n- ", "\n  - "))
    if failed:
        hint = "run this without --check" if check else "pass --overwrite to replace what differs"
        print_error(AmlioError("the copies are not the same", hint))
        sys.exit(1)


def _check_source(origin: Place, files: list[Entry]) -> None:
    if not files:
        raise AmlioError(f"there are no files at {shown(origin.tree.label)}", "check the path")
    if unfinished := next((entry for entry in files if entry.unfinished), None):
        message = f"{shown(unfinished.name)} in the source is itself a copy that has not finished"
        raise AmlioError(message, "wait for that copy, or make it again")


def _replicas(origin: Place, places: list[Place]) -> list[str]:
    """The paths to write under `replicas`. A job that reads storage has no use for a local one."""

    def is_path(place: Place) -> bool:
        return isinstance(place.tree, LocalTree) and "://" not in place.job_path

    copies = [place.job_path for place in places]
    if is_path(origin) and not all(map(is_path, places)):
        return copies
    return [origin.job_path, *copies]


def _summarise(place: Place, result: dict[Outcome, list[str]]) -> None:
    counts = ", ".join(f"{len(names):,} {each.value}" for each, names in result.items() if names)
    lines = [f"{place.tree.label}: {counts}"]
    for outcome, label in _DIFFERENCES.items():
        lines += [f"  {label}: {name or 'the file'}" for name in result[outcome][:_LISTED]]
        if len(result[outcome]) > _LISTED:
            lines.append(f"  {label}: and more, which --format json lists")
    echo("\n".join(map(printable, lines)), err=True)


def _json(place: Place, result: dict[Outcome, list[str]]) -> dict[str, object]:
    """Counts of what is in order, and the names of what is not."""
    fields: dict[str, object] = {"path": place.job_path}
    for outcome, names in result.items():
        fields[outcome.value] = names if outcome in _DIFFERENCES else len(names)
    return fields
