"""Checks, before any upload, that each replica or shard exists and that replicas agree."""

from itertools import islice
from typing import NamedTuple

from azure.ai.ml import MLClient
from azure.ai.ml.exceptions import MlException

from amlio.backends.azure.datastores import NotBlobStorage, open_datastore
from amlio.backends.azure.failures import status_of
from amlio.compiler import CommandPlan, Plan
from amlio.compiler.plan import Copies
from amlio.diagnostics import AzureError, count, shown
from amlio.diagnostics.reporter import Reporter
from amlio.spec import Input
from amlio.spec.local_paths import resolve_local
from amlio.storage import snapshots
from amlio.storage.blobs import BlobTree
from amlio.storage.trees import Entry
from amlio.vocabulary import locations
from amlio.vocabulary.modes import MODEL_TYPES

_COMPARED_FILES = 5000  # One page of a listing.


class _Unchecked(Exception):
    """Says why a replica or shard could not be listed."""


class _Contents(NamedTuple):
    account: str
    """The storage account that holds the files. Empty for a local path."""
    files: dict[str, Entry]
    """The first files, by name. Empty if the path does not exist."""


def check_copies(client: MLClient, plan: CommandPlan, reporter: Reporter) -> None:
    """Refuses a job with a replica or shard that is missing, or with replicas that differ.

    Every node mounts all of them, so one that is missing fails the whole job, after the queue.
    """
    for copies in plan.copies:
        _check_input(client, plan, copies, reporter)


def _check_input(client: MLClient, plan: CommandPlan, copies: Copies, reporter: Reporter) -> None:
    kind = copies.kind
    listings: dict[int, dict[str, Entry]] = {}
    datastores_by_account: dict[str, str] = {}
    for index, name in enumerate(copies.inputs):
        port = plan.job.inputs[name]
        source = port.sources[0]
        label = f"{kind} {index} of {shown(copies.name)}"
        try:
            account, files = _contents_of(client, plan, port)
        except _Unchecked as why:
            reporter.note(f"could not check {label}: {why}")
            continue
        if not files:
            fix = "correct the path, or make the copy with `amlio replicate`"
            raise plan.refuse(source.route, "copies", f"{label} does not exist or is empty", fix)

        datastore = getattr(source.location, "name", account)
        if account and datastores_by_account.setdefault(account, datastore) != datastore:
            reporter.note(f"{label} shares the account {shown(account)} with another {kind}")

        listings[index] = files
        first = min(listings)
        if kind == "replica" and (how := _difference(listings[first], files)):
            message = f"{label} differs from replica {first}: {how}"
            fix = "compare them with `amlio replicate --check`; if they are parts, use `shards`"
            raise plan.refuse(source.route, "copies", message, fix)

    if kind == "replica" and len(listings) > 1:
        compared = len(listings[min(listings)])
        extent = count(compared, "file")
        if compared == _COMPARED_FILES:
            extent = f"their first {extent}"
        reporter.note(
            f"{len(listings)} replicas of {shown(copies.name)} agree on {extent} "
            "(names, sizes and stored checksums)"
        )


def _contents_of(client: MLClient, plan: Plan, port: Input) -> _Contents:
    """Lists the first files of one replica or shard. Raises _Unchecked if that cannot be done."""
    location = port.sources[0].location
    if isinstance(location, locations.Local):
        sizes = snapshots.for_upload(resolve_local(plan.base, location.path)).files
        first = islice(sorted(sizes.items()), _COMPARED_FILES)
        return _Contents("", {name: Entry(name, size) for name, size in first})
    try:
        tree = _open(client, port)
        entries = islice(tree.entries(), _COMPARED_FILES)
        return _Contents(tree.blob.account, {entry.name: entry for entry in entries})
    except (AzureError, NotBlobStorage) as error:
        raise _Unchecked(error.message) from error
    except Exception as error:
        if status_of(error) == 404:
            client.workspaces.get(client.workspace_name)  # Raises if that is what is missing.
            return _Contents("", {})
        # The job's identity may read what the submitter cannot.
        if status_of(error) == 403 or isinstance(error, MlException | AttributeError | KeyError):
            raise _Unchecked("amlio could not read its datastore or asset") from error
        raise


def _open(client: MLClient, port: Input) -> BlobTree:
    """The blobs that an input names, directly or through an asset or a datastore."""
    location = port.sources[0].location
    if isinstance(location, locations.Asset):
        assets = client.models if port.type in MODEL_TYPES else client.data
        found = assets.get(location.name, version=location.version, label=location.label)
        location = locations.parse(str(found.path))
    if isinstance(location, locations.Blob):
        return BlobTree(location)
    this_workspace = ("", client.workspace_name)
    if isinstance(location, locations.Datastore) and location.workspace in this_workspace:
        return open_datastore(client, location)
    raise _Unchecked("amlio cannot list this kind of path")


def _difference(first: dict[str, Entry], other: dict[str, Entry]) -> str | None:
    """Describes one way in which two listings differ, or gives None if they agree."""
    names = first.keys() ^ other.keys()
    if len(first) == len(other) == _COMPARED_FILES:
        # Both were cut short, so only what comes before the earlier cut can be compared.
        cut = min(max(first), max(other))
        names = {name for name in names if name < cut and not _orders_differently(name, cut)}
    if names:
        return f"only one of them has {shown(min(names))}"
    for name in sorted(first.keys() & other.keys()):
        ours, theirs = first[name], other[name]
        label = shown(name) if name else "the file"
        if ours.size != theirs.size:
            return f"{label} has another size"
        if ours.md5 and theirs.md5 and ours.md5 != theirs.md5:
            return f"{label} has another checksum"
    return None


def _orders_differently(a: str, b: str) -> bool:
    """Whether two names may be listed in either order. Only Data Lake sorts a slash first."""
    return (a < b) != (a.split("/") < b.split("/"))
