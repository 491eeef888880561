"""Keeps the outputs of a sweep's trials apart, and makes one trial's those of the sweep."""

from collections.abc import Mapping
from pathlib import Path

from amlio.backends.local import outputs
from amlio.backends.local.datastores import Datastores
from amlio.backends.local.outputs import Placed
from amlio.backends.local.publishing import Publication
from amlio.backends.local.run import Run
from amlio.diagnostics import count, shown
from amlio.diagnostics.reporter import Reporter
from amlio.spec import Output, Source
from amlio.storage.snapshots import everything
from amlio.system.signals import interrupts_held
from amlio.vocabulary import expressions


def for_a_trial(output: Output) -> Output:
    """The output in a place that is the trial's own, and registered as no asset."""
    unnamed = output._replace(asset_name=None, asset_version=None)
    stated = output.destination
    if stated is None or any(each.scope == "name" for each in expressions.references(stated.text)):
        return unnamed
    # A file keeps its name, since programs choose a format by its extension, or add one.
    file_name = stated.text.rpartition("/")[2] if output.type == "uri_file" else ""
    uri = outputs.OWN_FOLDER + file_name
    return unnamed._replace(destination=Source.of(stated.route, uri))


def publish(
    winner: Run, wanted: Mapping[str, Output], datastores: Datastores, reporter: Reporter
) -> tuple[Placed, ...]:
    """Copies what the trial wrote to the paths that the sweep names, and registers it."""
    published = []
    with Publication(reporter) as publication:
        for own in winner.outputs:
            placed = outputs.place(wanted[own.port.name], winner.folder, datastores)
            if placed.destination != own.destination:
                _note_what_stays(placed, own.destination, reporter)
                publication.stage(placed._replace(written_at=own.destination))
            published.append(placed)
        with interrupts_held():
            publication.publish()
            named = [placed for placed in published if placed.port.asset_name]
            outputs.register(named, winner.folder, reporter)
    return tuple(published)


def _note_what_stays(placed: Placed, trials_own: Path, reporter: Reporter) -> None:
    """Notes files at the output's path that the best trial did not write. They are kept."""
    if not placed.destination.is_dir():
        return
    others = sorted(
        everything(placed.destination).files.keys() - everything(trials_own).files.keys()
    )
    if others:
        reporter.note(
            f"output {placed.port.name} also holds {count(len(others), 'earlier file')}, such as "
            f"{shown(others[0])}; put ${{{{name}}}} in its `path` to keep runs apart"
        )
