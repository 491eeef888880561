"""Brings a job's inputs to its folder as copies, so that nothing it does reaches the source."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from amlio import locations, modes
from amlio.backends.local.assets import Assets
from amlio.backends.local.datastores import Datastores
from amlio.backends.local.jobs import JobFolder
from amlio.compiler import Plan
from amlio.diagnostics import AmlioError, AzureError, InvalidJob, Route, shown
from amlio.diagnostics.reporter import Reporter
from amlio.spec import Input
from amlio.spec.local_paths import resolve_local
from amlio.spec.text import nearby_name
from amlio.storage import snapshots
from amlio.storage.files import copy_snapshot, inside, make_read_only

Fetch = Callable[[Path, Reporter], Path]
"""Fills an empty folder, and returns that folder or the one file in it."""


class Located(NamedTuple):
    port: Input
    fetch: Fetch | None
    """None where the job gets only the URI."""


@contextmanager
def reported_at(plan: Plan, route: Route) -> Iterator[None]:
    """Gives a mistake that shows only on this machine its line in the job file."""
    try:
        yield
    except (InvalidJob, AzureError):
        raise
    except AmlioError as error:
        raise plan.refuse(route, "local-run", error.message, error.hint) from error


def locate(plan: Plan, port: Input, datastores: Datastores) -> Located:
    """Finds what is on this machine now, so that a missing input stops the job before it exists."""
    source = port.sources[0]
    location = source.location
    with reported_at(plan, source.route):
        if port.mode in modes.EVAL_MODES:
            raise AmlioError(f"{port.mode} cannot run here", "use ro_mount or download locally")
        if port.name in plan.generated:
            return Located(port, _generated(plan, port))
        if isinstance(location, locations.Local):
            path = resolve_local(plan.base, location.path)
            return Located(port, _copy(port, path, snapshots.for_upload))
        if port.mode == "direct":
            return Located(port, None)
        if isinstance(location, locations.Blob):
            return Located(port, _blobs(port, location))
        if isinstance(location, locations.Web):
            blob = locations.as_blob(location) if port.type != "uri_file" else None
            return Located(port, _blobs(port, blob) if blob else _web(port, location.url))
        path = _on_this_machine(port, location, datastores)
        return Located(port, _copy(port, path, snapshots.everything))


def stage(plan: Plan, located: Located, folder: Path, reporter: Reporter) -> Path | str:
    """What the input's references stand for: a path, or the URI of a `direct` input."""
    source = located.port.sources[0]
    if located.fetch is None:
        return source.text
    folder.mkdir(parents=True)
    with reported_at(plan, source.route):
        path = located.fetch(folder, reporter)
    if located.port.mode in modes.MOUNT_MODES:
        make_read_only(folder)
    return path


def _on_this_machine(port: Input, location: locations.Location, datastores: Datastores) -> Path:
    hint = "run the job that wrote it again"
    if isinstance(location, locations.Datastore):
        path = datastores.path(location)
        hint = f"put the data there, or pass --datastore {location.name}=DIR"
        hint = (datastores.root(location.name).exists() and nearby_name(path)) or hint
    elif isinstance(location, locations.Asset):
        path = Assets(port.type).find(location)
    elif isinstance(location, locations.JobOutput):
        job = JobFolder(location.job)
        output = job.output(location.output)
        if output is None and location.output not in ("artifacts", "default"):
            message = f"job {shown(job.name)} has no output named {shown(location.output)}"
            raise AmlioError(message, "check the output's name")
        path = inside(output or job.path, location.path)
    else:
        message = "only Azure ML can read this kind of path"
        raise AmlioError(message, f"for a local run, add --set inputs.{port.name}.path=DIR")
    if not path.exists():
        raise AmlioError(f"the data of input {shown(port.name)} is not at '{path}'", hint)
    return path


def _check_kind(port: Input, *, is_file: bool, label: str) -> None:
    if port.type not in modes.MODEL_TYPES and is_file != (port.type == "uri_file"):
        kind, right = ("file", "uri_file") if is_file else ("folder", "uri_folder")
        message = f"{shown(label)} is a {kind}, but the input is a {port.type}"
        raise AmlioError(message, f"write `type: {right}`")


def _copy(port: Input, path: Path, list_files: Callable[[Path], snapshots.Snapshot]) -> Fetch:
    _check_kind(port, is_file=path.is_file(), label=str(path))

    def fetch(folder: Path, reporter: Reporter) -> Path:
        snapshot, target = list_files(path), folder / path.name if path.is_file() else folder
        with reporter.transfer(f"input {port.name}", snapshot.size) as advance:
            copy_snapshot(snapshot, target, advance)
        return target

    return fetch


def _generated(plan: Plan, port: Input) -> Fetch:
    def fetch(folder: Path, reporter: Reporter) -> Path:
        for name, content in plan.generated[port.name].items():
            (folder / name).write_text(str(content), encoding="utf-8")
        return folder

    return fetch


def _web(port: Input, url: str) -> Fetch:
    if port.type not in ("uri_file", *modes.MODEL_TYPES):
        raise AmlioError("a web address gives one file, not a folder", "write `type: uri_file`")
    name = PurePosixPath(unquote(urlsplit(url).path)).name.strip(".") or port.name

    def fetch(folder: Path, reporter: Reporter) -> Path:
        from amlio.storage.web import download

        download(url, inside(folder, name), reporter)
        return folder / name

    return fetch


def _blobs(port: Input, blob: locations.Blob) -> Fetch:
    def fetch(folder: Path, reporter: Reporter) -> Path:
        from amlio.storage.blobs import BlobTree
        from amlio.storage.replicate import Replication
        from amlio.storage.trees import LocalTree

        source = BlobTree(blob)
        if not (files := list(source.entries())):
            raise AmlioError(f"there is nothing at {shown(source.label)}", "check the path")
        is_file = not files[0].name
        _check_kind(port, is_file=is_file, label=source.label)
        target = inside(folder, PurePosixPath(blob.path).name) if is_file else folder
        with reporter.transfer(f"input {port.name}", sum(f.size for f in files)) as advance:
            Replication(source, files).to(LocalTree(target), advance)
        return target

    return fetch
