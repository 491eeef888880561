"""Opens the files at a path or URI that a user names."""

import os
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

from amlio.backends.choosing import BackendChoice
from amlio.backends.local.datastores import Datastores
from amlio.diagnostics import AmlioError, UsageError, shown
from amlio.storage.trees import LocalTree
from amlio.vocabulary import locations
from amlio.workspace.locating import NoWorkspace

if TYPE_CHECKING:
    from amlio.storage.blobs import BlobTree

_FORMS = "name a local path, a blob URL, a wasbs:// or abfss:// URI, or a datastore path"


class Place(NamedTuple):
    tree: "LocalTree | BlobTree"
    job_path: str
    """How a job file names it. Holds no SAS."""


def open_place(text: str, chosen: BackendChoice, *, writing: bool) -> Place:
    location = locations.parse(text)
    if isinstance(location, locations.Asset) and not text.startswith("azureml:"):
        location = locations.Local(text)  # On the command line, `data@2` is a folder.
    if isinstance(location, locations.Local):
        return Place(LocalTree(Path(location.path)), text)
    if isinstance(location, locations.Datastore):
        if chosen.local or location.name in chosen.datastores:
            return Place(LocalTree(Datastores(chosen.datastores).path(location)), text)
        return Place(_in_workspace(location, chosen), text)
    if (blob := locations.as_blob(location)) is None:
        action = "copy to" if writing else "read"
        raise UsageError(f"cannot {action} {shown(text)}: {_why_no_blobs(text, location)}", _FORMS)
    from amlio.storage.blobs import BlobTree

    by_url = isinstance(location, locations.Blob) and blob.scheme.startswith("http")
    job_path = locations.wasbs_uri(blob) if by_url else text.removesuffix(f"?{blob.sas}")
    return Place(BlobTree(blob, writing=writing), job_path)


def _why_no_blobs(text: str, location: locations.Location) -> str:
    if isinstance(location, locations.Malformed):
        return location.reason
    if ".fabric.microsoft.com" in text:
        return "it is in OneLake"
    return "it is a file share" if ".file.core." in text else "it is not blob storage"


def open_for_listing(text: str, chosen: BackendChoice) -> "LocalTree | BlobTree":
    """The files at a path or URI. If no workspace is chosen, a datastore is a local one."""
    is_local = chosen.find_if_chosen() is None
    return open_place(text, chosen._replace(local=is_local), writing=False).tree


def file_place(destination: str, source: Place) -> str:
    """Where a single file is copied to. As with `cp`, it goes into a folder under its own name."""
    path, mark, query = destination, "", ""
    if "://" in destination:
        path, mark, query = destination.partition("?")
    if not path.endswith("/") and not os.path.isdir(path):
        return destination
    name = PurePosixPath(source.tree.label).name
    if path.startswith("http"):
        name = quote(name)
    return f"{path.rstrip('/')}/{name}{mark}{query}"


def refuse_overlap(places: list[Place]) -> None:
    labels = [_as_folder(place) for place in places]
    for index, label in enumerate(labels):
        for other in labels[:index]:
            if label.startswith(other) or other.startswith(label):
                message = f"{shown(label)} and {shown(other)} overlap"
                raise AmlioError(message, "choose places that are not inside one another")


def _as_folder(place: Place) -> str:
    """The place's full path, which ends in a slash so that `a/` is no prefix of `ab/`."""
    tree = place.tree
    path = os.path.realpath(tree.root) if isinstance(tree, LocalTree) else tree.label
    return path.rstrip("/") + "/"


def _in_workspace(location: locations.Datastore, chosen: BackendChoice) -> "BlobTree":
    try:
        workspace = chosen.find()
    except NoWorkspace as error:
        hint = "pass -g, -w and --subscription, or --local for this machine's datastores"
        raise UsageError(f"datastore {shown(location.name)} needs a workspace", hint) from error
    if location.workspace not in ("", workspace.name):
        message = (
            f"the URI is in workspace {shown(location.workspace)}, not in {shown(workspace.name)}"
        )
        raise UsageError(message, "name the storage by its wasbs:// URI")
    from amlio.backends.azure.datastores import open_datastore
    from amlio.backends.azure.session import session

    with session(workspace) as client:
        return open_datastore(client, location)
