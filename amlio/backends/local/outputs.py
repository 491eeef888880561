"""Where a local job writes its outputs, and what becomes of them when it ends."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from amlio.backends.local.assets import Assets
from amlio.backends.local.datastores import Datastores
from amlio.backends.local.jobs import JobFolder
from amlio.backends.local.keeping import keep_versions_at
from amlio.backends.local.node import job_macros
from amlio.diagnostics import AmlioError, shown
from amlio.diagnostics.reporter import Reporter
from amlio.spec import Output
from amlio.system.writing import set_aside
from amlio.vocabulary import expressions, locations

OWN_FOLDER = "azureml://datastores/${{default_datastore}}/paths/azureml/${{name}}/${{output_name}}/"
"""Where an output without a `path` goes."""


class Placed(NamedTuple):
    """An output, with its URI and the path on this machine where it ends up."""

    port: Output
    uri: str
    destination: Path
    written_at: Path
    """For an `upload` output this is on the node's own disk, until the job has completed."""

    @property
    def is_uploaded(self) -> bool:
        return self.written_at != self.destination

    @property
    def folder(self) -> Path:
        """The folder that the job writes in."""
        return self.written_at.parent if self.port.type == "uri_file" else self.written_at

    @property
    def value(self) -> Path | str:
        return self.uri if self.port.mode == "direct" else self.written_at


def place(port: Output, job: JobFolder, datastores: Datastores) -> Placed:
    """Works out an output's paths and checks that it can be registered. Nothing is written."""
    is_file = port.type == "uri_file"
    macros = job_macros(job.name) | {"output_name": port.name}
    text = port.destination.text if port.destination else OWN_FOLDER
    uri = expressions.substitute(text, lambda reference: macros.get(reference.scope))
    if is_file and uri.endswith("/"):
        uri += port.name
    location = locations.parse(uri)
    if not isinstance(location, locations.Datastore):
        raise AmlioError(
            "a local run writes only to datastores", f"write {locations.DATASTORE_FORM}"
        )
    destination = datastores.path(location)
    if destination.exists() and destination.is_file() != is_file:
        message = f"{shown(destination)} exists, and is not a {'file' if is_file else 'folder'}"
        raise AmlioError(message, "change the output's `path` or `type`")
    assets = Assets(port.type)
    if port.asset_name and port.asset_version in assets.versions(port.asset_name):
        raise assets.version_taken(port.asset_name, str(port.asset_version))
    if port.mode != "upload":
        return Placed(port, uri, destination, written_at=destination)
    on_node = job.scratch / "outputs" / port.name
    return Placed(port, uri, destination, on_node / destination.name if is_file else on_node)


def clear_the_way(placed: Placed, reporter: Reporter) -> None:
    """Protects the assets and earlier files at an output's path, before the job writes there."""
    destination = placed.destination
    # On Azure no name is used twice, so an output without a `path` starts empty.
    stated = placed.port.destination
    is_stale = (stated is None or stated.text.startswith(OWN_FOLDER)) and _has_files(destination)
    if is_stale or not placed.is_uploaded:
        keep_versions_at([destination], reporter)
    if is_stale:
        kept = set_aside(destination.parent, destination)
        reporter.note(f"output {placed.port.name} of an earlier job of this name is now in {kept}")


def _has_files(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.exists()


def register(outputs: Sequence[Placed], job: JobFolder, reporter: Reporter) -> None:
    """Registers the named outputs of a job that has completed, and notes the empty outputs."""
    for placed in outputs:
        if placed.destination.exists():
            continue
        message = f"the job wrote nothing to output {shown(placed.port.name)}"
        if placed.port.asset_name:
            raise AmlioError(
                f"{message}, so it has no asset", "write the file at the output's path"
            )
        reporter.note(message)
    for placed in outputs:
        if name := placed.port.asset_name:
            assets, wanted = Assets(placed.port.type), placed.port.asset_version
            version = assets.register(name, wanted, placed.destination, job.name)
            reporter.note(f"registered azureml:{name}:{version}")
