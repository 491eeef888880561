"""Opens a path on one of a workspace's datastores."""

from contextlib import suppress
from functools import partial

from azure.ai.ml import MLClient

from amlio.backends.azure import failures, sdk
from amlio.diagnostics import AmlioError, AzureError, shown
from amlio.storage.blob_requests import RenewedSas
from amlio.storage.blobs import BlobTree
from amlio.vocabulary.locations import DEFAULT_DATASTORE, Blob, Datastore
from amlio.workspace import resources
from amlio.workspace.credentials import current_cloud, default_credential, is_sas

_CONTAINER_FIELDS = {"AzureBlob": "container_name", "AzureDataLakeGen2": "filesystem"}
_OTHER_KINDS = {
    "AzureFile": "a file share",
    "OneLake": "in OneLake",
    "AzureDataLakeGen1": "in Data Lake Gen1",
}


class NotBlobStorage(AmlioError):
    """The datastore is of a kind that amlio cannot list or copy."""


def open_datastore(client: MLClient, location: Datastore) -> BlobTree:
    """Opens the path with the credential that the workspace gives, or else the user's own."""
    datastore = failures.retry(partial(client.datastores.get, location.name))
    kind = sdk.as_text(datastore.type)
    record = resources.Datastore(
        location.name,
        kind,
        account=getattr(datastore, "account_name", None),
        container=getattr(datastore, _CONTAINER_FIELDS.get(kind, ""), None),
        endpoint=getattr(datastore, "endpoint", None),
    )
    blob = blob_of(record, location.path)
    secret = _first_secret(client, location.name) if sdk.has_secret(datastore) else None
    if secret and is_sas(secret):
        return BlobTree(blob, RenewedSas(secret, partial(_renewed, client, location.name)))
    return BlobTree(blob, secret or default_credential())


def open_uploaded(client: MLClient, blob: Blob) -> BlobTree:
    """Opens code or a build context, which may be in any container of the workspace's account.

    The default datastore's credential is tried, as in the SDK, and then the user's own.
    """
    default = open_datastore(client, Datastore(DEFAULT_DATASTORE, ""))
    if default.blob.endpoint == blob.endpoint:
        tree = BlobTree(blob, default.credential)
        with suppress(AzureError):
            if next(tree.entries(), None):
                return tree
    return BlobTree(blob)


def blob_of(datastore: resources.Datastore, path: str) -> Blob:
    kind, account = str(datastore.kind), datastore.account
    if kind not in _CONTAINER_FIELDS or not account or not datastore.container:
        what = _OTHER_KINDS.get(kind, f"of the type {kind}")
        message = f"datastore {shown(datastore.name)} is {what}, which amlio cannot list or copy"
        raise NotBlobStorage(message, "use a blob or Data Lake Gen2 datastore")
    endpoint = f"https://{account}.blob.{datastore.endpoint or current_cloud().storage}"
    return Blob("https", account, endpoint, datastore.container, path)


def _first_secret(client: MLClient, name: str) -> str | None:
    try:
        return failures.retry(partial(sdk.datastore_secret, client, name))
    except Exception as error:
        if failures.status_of(error) is None:
            raise
        return None  # The user's role may not allow it.


def _renewed(client: MLClient, name: str) -> str:
    try:
        fetch = partial(sdk.datastore_secret, client, name)
        return failures.retry(fetch, failures.OUTAGE_PAUSES) or ""
    except Exception as error:
        reason = failures.in_brief(str(error))
        message = f"could not renew access to datastore {shown(name)}: {reason}"
        raise AzureError(message, "check your sign-in, and run this again") from error
