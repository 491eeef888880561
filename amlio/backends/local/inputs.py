"""Finds the files of a local job's inputs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from amlio.backends.local.assets import Assets
from amlio.backends.local.datastores import Datastores
from amlio.backends.local.evaluation import Evaluation
from amlio.backends.local.job_artifacts import JobArtifacts, files_in
from amlio.backends.local.jobs import JobFolder
from amlio.backends.local.keeping import changed_note, has_changed
from amlio.backends.local.workspace import LocalWorkspace
from amlio.compiler import Plan
from amlio.compiler.generated import GeneratedTable, Helpers
from amlio.diagnostics import AmlioError, AzureError, InvalidJob, Route, did_you_mean, shown
from amlio.diagnostics.reporter import Reporter
from amlio.diagnostics.wording import some_of
from amlio.mounts.data_runtime import RuntimeFailure
from amlio.spec import Input
from amlio.spec.local_paths import resolve_local
from amlio.storage import snapshots
from amlio.storage.files import fetch_files, files_of
from amlio.storage.trees import File, inside
from amlio.syntax.text import nearby_name
from amlio.vocabulary import locations, modes
from amlio.vocabulary.references import DATA, MODELS, Name, asset_kind, parse_name

if TYPE_CHECKING:
    from amlio.storage.blobs import BlobTree

_RUN_AGAIN = "run the job that wrote it again"
_DEFAULT_OUTPUT = ("artifacts", "default")


class InputFiles(NamedTuple):
    files: dict[str, File]
    """By the name that each has in the input's folder."""
    is_file: bool = False
    """The job gets the one file's path, not the folder's."""


Finder = Callable[[Path, Reporter], InputFiles]
"""Given a scratch folder for what must be fetched first."""


@contextmanager
def reported_at(plan: Plan, route: Route) -> Iterator[None]:
    """Gives a mistake that shows only on this machine its line in the job file."""
    try:
        yield
    except (InvalidJob, AzureError, RuntimeFailure):
        raise
    except AmlioError as error:
        raise plan.refuse(route, "local-run", error.message, error.hint) from error


def locate(
    plan: Plan, port: Input, listed: snapshots.Snapshot | None, workspace: LocalWorkspace
) -> Finder | None:
    """Checks that an input's data exists, and returns a function that lists its files.

    Returns None if the job gets only the URI. `listed` is what the request has already found at a
    local path.
    """
    datastores = workspace.datastores
    location, generated = port.sources[0].location, plan.generated.get(port.name)
    name = _name_of(port)
    is_local = isinstance(location, locations.Local) or (
        name and workspace.catalog.given.key_for(name)
    )
    if port.mode == "direct" and not is_local:
        return None
    if isinstance(generated, GeneratedTable) and port.mode in modes.EVAL_MODES:
        return _evaluated(generated, str(port.mode), datastores)
    if isinstance(generated, GeneratedTable | Helpers):
        find = _generated(generated.texts())
    elif isinstance(location, locations.Local):
        path = resolve_local(plan.base, location.path)
        find = _local(port, path, lambda path: listed or snapshots.for_upload(path))
    elif name:
        find = _named(port, name, workspace)
    else:
        find = _at_location(port, location, datastores)
    if port.mode not in modes.EVAL_MODES:
        return find

    def evaluate(scratch: Path, reporter: Reporter) -> InputFiles:
        evaluation = Evaluation(datastores, scratch, reporter)
        return InputFiles(evaluation.files(find(scratch, reporter).files, str(port.mode)))

    return evaluate


def is_remote(port: Input, workspace: LocalWorkspace) -> bool:
    """Whether finding its files would use the network."""
    name = _name_of(port)
    data = workspace.catalog.data(name, workspace.datastores) if name else port.sources[0].location
    is_of_the_workspace = not isinstance(data, Path | locations.Location)
    return is_of_the_workspace or isinstance(data, locations.Web | locations.Blob)


def _name_of(port: Input) -> Name | None:
    """The data asset or model that the input names, if it does."""
    source = port.sources[0]
    if not isinstance(source.location, locations.Asset | locations.Other):
        return None
    name = parse_name(source.text, asset_kind(port.type))
    return name if name and name.kind in (DATA, MODELS) else None


def _named(port: Input, name: Name, workspace: LocalWorkspace) -> Finder:
    data = workspace.catalog.data(name, workspace.datastores)
    if isinstance(data, Path):
        return _local(port, data, snapshots.for_upload)
    if isinstance(data, locations.Asset):
        return _registered(port, data, Assets.of(name.kind))
    if isinstance(data, locations.Location):
        return _at_location(port, data, workspace.datastores)
    return _in_the_workspace(port, data)


def _at_location(port: Input, location: locations.Location, datastores: Datastores) -> Finder:
    if isinstance(location, locations.Blob):
        return _blobs(port, location)
    if isinstance(location, locations.Web):
        blob = locations.as_blob(location) if port.type != "uri_file" else None
        return _blobs(port, blob) if blob else _web(port, location.url)
    if isinstance(location, locations.JobOutput):
        return _of_a_job(port, location)
    return _local(port, _on_this_machine(port, location, datastores), snapshots.everything)


def _evaluated(table: GeneratedTable, mode: str, datastores: Datastores) -> Finder:
    def find(scratch: Path, reporter: Reporter) -> InputFiles:
        return InputFiles(Evaluation(datastores, scratch, reporter).generated_files(table, mode))

    return find


def _on_this_machine(port: Input, location: locations.Location, datastores: Datastores) -> Path:
    if isinstance(location, locations.Datastore):
        path = datastores.path(location)
        similar = nearby_name(path) if datastores.root(location.name).exists() else None
        hint = similar or f"put the data there, or pass --datastore {location.name}=DIR"
        return _existing(port, path, hint)
    message = "only Azure ML can read this kind of path"
    raise AmlioError(message, f"for a local run, add --set inputs.{port.name}.path=DIR")


def _of_a_job(port: Input, location: locations.JobOutput) -> Finder:
    job = JobFolder(location.job)
    output = job.output(location.output)
    if output is None:
        if location.output in _DEFAULT_OUTPUT:
            return _of_artifacts(port, job, location.path)
        message = f"job {shown(job.name)} has no output named {shown(location.output)}"
        raise AmlioError(message, "check the output's name")
    path, hint = inside(output, location.path), _RUN_AGAIN
    if output.exists():
        hint = nearby_name(path) or "check the part of the path after `paths/`"
    return _local(port, _existing(port, path, hint), snapshots.everything)


def _of_artifacts(port: Input, job: JobFolder, path: str) -> Finder:
    artifacts = JobArtifacts(job)
    parts = artifacts.at(path)
    if not parts:
        message = f"job {shown(job.name)} has nothing at {shown(path)} among its artifacts"
        raise AmlioError(message, _hint_for_artifact(artifacts, job, PurePosixPath(path)))
    is_file = parts[0].path.is_file()
    _check_kind(port, is_file=is_file, label=str(parts[0].path))

    def find(scratch: Path, reporter: Reporter) -> InputFiles:
        if artifacts.unread and not path.strip("/"):
            reporter.note_once(f"input {port.name} may lack files: {artifacts.unread.message}")
        wanted = parts[:1] if is_file else parts
        return InputFiles(files_in(wanted, f"input {port.name}", reporter), is_file)

    return find


def _hint_for_artifact(artifacts: JobArtifacts, job: JobFolder, path: PurePosixPath) -> str:
    if best := job.brief_result().best_trial:
        return f"name the trial that wrote it; the best is {best}"
    if children := job.children():
        return f"name the step or trial that wrote it, such as {children[-1].name}"
    if error := artifacts.unread:
        return f"{error.message}; {error.hint}, and give the input that path"
    for missing in (path, *path.parents):
        if names := artifacts.names_in(str(missing.parent)):
            there = str(missing.parent) if missing.parent.name else "artifacts"
            return did_you_mean(missing.name, names) or f"{shown(there)} has {some_of(names)}"
    return "check the job's name"


def _existing(port: Input, path: Path, hint: str) -> Path:
    if not path.exists():
        raise AmlioError(f"the data of input {shown(port.name)} is not at '{path}'", hint)
    return path


def _check_kind(port: Input, *, is_file: bool, label: str) -> None:
    if port.type not in modes.MODEL_TYPES and is_file != (port.type == "uri_file"):
        kind, right = ("file", "uri_file") if is_file else ("folder", "uri_folder")
        message = f"{shown(label)} is a {kind}, but the input is a {port.type}"
        raise AmlioError(message, f"write `type: {right}`")


def _of_snapshot(snapshot: snapshots.Snapshot) -> InputFiles:
    return InputFiles(files_of(snapshot), is_file="" in snapshot.files)


def _local(port: Input, path: Path, list_files: Callable[[Path], snapshots.Snapshot]) -> Finder:
    _check_kind(port, is_file=path.is_file(), label=str(path))

    def find(scratch: Path, reporter: Reporter) -> InputFiles:
        snapshot = list_files(path)
        reporter.note_each(snapshot.skipped(f"input {port.name}"), once=True)
        return _of_snapshot(snapshot)

    return find


def _registered(port: Input, asset: locations.Asset, assets: Assets) -> Finder:
    def find_now() -> Finder:
        return _local(port, _existing(port, assets.find(asset), _RUN_AGAIN), snapshots.everything)

    def find(scratch: Path, reporter: Reporter) -> InputFiles:
        if has_changed(record := assets.record_of(asset)):
            reporter.note(changed_note(f"azureml:{asset.name}:{record.stem}"))
        return find_now()(scratch, reporter)  # The data moves if this job writes to its path.

    find_now()  # Reports missing data before the job starts.
    return find


def _generated(texts: dict[str, str]) -> Finder:
    def find(scratch: Path, reporter: Reporter) -> InputFiles:
        scratch.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            (scratch / name).write_text(text, encoding="utf-8")
        return _of_snapshot(snapshots.everything(scratch))

    return find


def _web(port: Input, url: str) -> Finder:
    if port.type not in ("uri_file", *modes.MODEL_TYPES):
        raise AmlioError("a web address gives one file, not a folder", "write `type: uri_file`")

    def find(scratch: Path, reporter: Reporter) -> InputFiles:
        from amlio.storage.web import download

        return _of_snapshot(snapshots.everything(download(url, scratch, reporter)))

    return find


def _blobs(port: Input, blob: locations.Blob) -> Finder:
    def find(scratch: Path, reporter: Reporter) -> InputFiles:
        from amlio.storage.blobs import BlobTree

        return _of_blobs(port, BlobTree(blob))

    return find


def _in_the_workspace(port: Input, tree: "BlobTree") -> Finder:
    def find(scratch: Path, reporter: Reporter) -> InputFiles:
        found = _of_blobs(port, tree)
        if port.mode not in modes.EVAL_MODES:
            return found
        # An MLTable's own paths would be opened without the workspace's credential.
        size = sum(file.entry.size for file in found.files.values())
        with reporter.transfer(f"input {port.name}", size) as advance:
            fetch_files(found.files, scratch / "table", advance)
        return _of_snapshot(snapshots.everything(scratch / "table"))

    return find


def _of_blobs(port: Input, tree: "BlobTree") -> InputFiles:
    if not (entries := list(tree.entries())):
        raise AmlioError(f"there is nothing at {shown(tree.label)}", "check the path")
    is_file = not entries[0].name
    _check_kind(port, is_file=is_file, label=tree.label)
    own_name = PurePosixPath(tree.blob.path).name
    return InputFiles({each.name or own_name: File(tree, each) for each in entries}, is_file)
