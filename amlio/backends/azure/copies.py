"""Checks, before any upload, that each copy of an input exists and that replicas agree."""

from itertools import islice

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
    """Says why a copy could not be looked at."""


def check_copies(client: MLClient, plan: CommandPlan, reporter: Reporter) -> None:
    """Every node mounts every copy, so one that is missing fails the whole job, after the queue."""
    for copies in plan.copies:
        _check(client, plan, copies, reporter)


def _check(client: MLClient, plan: CommandPlan, copies: Copies, reporter: Reporter) -> None:
    kind = copies.kind
    listings: dict[int, dict[str, Entry]] = {}
    stores: dict[str, str] = {}  # By account.
    for index, name in enumerate(copies.inputs):
        port, label = plan.job.inputs[name], f"{kind} {index} of {shown(copies.name)}"
        source = port.sources[0]
        try:
            account, entries = _list(client, plan, port)
        except _Unchecked as why:
            reporter.note(f"could not check {label}: {why}")
            continue
        if not entries:
            fix = "correct the path, or make the copy with `amlio replicate`"
            raise plan.refuse(source.route, "copies", f"{label} does not exist or is empty", fix)
        store = getattr(source.location, "name", account)
        if account and stores.setdefault(account, store) != store:
            reporter.note(f"{label} shares the account {shown(account)} with another {kind}")
        listings[index] = entries
        first = min(listings)
        if kind == "replica" and (how := _difference(listings[first], entries)):
            message = f"{label} differs from replica {first}: {how}"
            fix = "compare them with `amlio replicate --check`; if they are parts, use `shards`"
            raise plan.refuse(source.route, "copies", message, fix)

    if kind == "replica" and len(listings) > 1:
        files = len(listings[min(listings)])
        extent = (
            f"their first {files:,} files" if files == _COMPARED_FILES else count(files, "file")
        )
        reporter.note(
            f"{len(listings)} replicas of {shown(copies.name)} agree on {extent} "
            "(names, sizes and stored checksums)"
        )


def _list(client: MLClient, plan: Plan, port: Input) -> tuple[str, dict[str, Entry]]:
    """The copy's account, and its first files by name."""
    location = port.sources[0].location
    if isinstance(location, locations.Local):
        files = snapshots.for_upload(resolve_local(plan.base, location.path)).files
        first = islice(sorted(files.items()), _COMPARED_FILES)
        return "", {name: Entry(name, size) for name, size in first}
    try:
        if isinstance(location, locations.Asset):
            assets = client.models if port.type in MODEL_TYPES else client.data
            found = assets.get(location.name, version=location.version, label=location.label)
            location = locations.parse(str(found.path))
        if isinstance(location, locations.Datastore) and location.workspace in (
            "",
            client.workspace_name,
        ):
            tree = open_datastore(client, location)
        elif isinstance(location, locations.Blob):
            tree = BlobTree(location)
        else:
            raise _Unchecked("amlio cannot list this kind of path")
        return tree.blob.account, {e.name: e for e in islice(tree.entries(), _COMPARED_FILES)}
    except _Unchecked:
        raise
    except (AzureError, NotBlobStorage) as error:
        raise _Unchecked(error.message) from error
    except Exception as error:
        if status_of(error) == 404:
            client.workspaces.get(client.workspace_name)  # Raises if that is what is missing.
            return "", {}
        if (
            not isinstance(error, MlException | AttributeError | KeyError)
            and status_of(error) != 403
        ):
            raise
        # The job's identity may read what the submitter cannot.
        raise _Unchecked("its datastore or asset could not be read from here") from error


def _difference(first: dict[str, Entry], other: dict[str, Entry]) -> str | None:
    names = first.keys() ^ other.keys()
    if len(first) == len(other) == _COMPARED_FILES:
        # Both were cut short, so only what comes before the earlier cut can be compared.
        cut = min(max(first), max(other))
        names = {name for name in names if name < cut and not _orders_differently(name, cut)}
    if names:
        return f"only one of them has {shown(min(names))}"
    for name in sorted(first.keys() & other.keys()):
        a, b = first[name], other[name]
        if a.size != b.size or (a.md5 and b.md5 and a.md5 != b.md5):
            what = "size" if a.size != b.size else "checksum"
            return f"{shown(name) if name else 'the file'} has another {what}"
    return None


def _orders_differently(a: str, b: str) -> bool:
    """Data Lake accounts list a slash before any other character, and flat ones do not."""
    return (a < b) != (a.split("/") < b.split("/"))
