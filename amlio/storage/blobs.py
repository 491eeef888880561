"""A blob, or a folder of blobs, as a Tree."""

import copy
import hashlib
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta, timezone
from functools import cached_property
from itertools import chain, islice
from typing import Any, TypeVar
from xml.etree import ElementTree

from azure.core import MatchConditions, exceptions
from azure.storage import blob as sdk

from amlio.diagnostics import AmlioError, AzureError, shown
from amlio.diagnostics.errors import not_signed_in
from amlio.storage.blob_requests import RenewedSas, RetryPolicy
from amlio.storage.trees import Entry
from amlio.system.threads import pause
from amlio.vocabulary.locations import Blob
from amlio.workspace.credentials import default_credential, is_sas, may_sign_in, secret_for

_Result = TypeVar("_Result")
_COPIED_FROM = "amlio_copied_from"
_SIGNATURE_LIFE = timedelta(days=2)
_SMALLEST_BLOCK, _LARGEST_BLOCK, _MOST_BLOCKS = 8 * 2**20, 4000 * 2**20, 50_000


class BlobTree:
    """Lists, reads and writes blobs. Without a credential, it follows the order of `secret_for`."""

    def __init__(self, blob: Blob, credential: Any = None, *, writing: bool = False) -> None:
        self.blob = blob
        self._root = blob.path.strip("/")
        self.credential = credential or secret_for(blob)
        if not self.credential and writing and may_sign_in(blob):
            self.credential = default_credential()
        self._connect()

    @property
    def label(self) -> str:
        return f"{self.blob.endpoint}/{self.blob.container}/{self._root}"

    def under(self, path: str) -> "BlobTree":
        """Another path in the same container, which shares this tree's connections."""
        other = copy.copy(self)
        other.blob, other._root = self.blob._replace(path=path), path.strip("/")
        return other

    def entries(self) -> Iterator[Entry]:
        with self._explained("list"), suppress(exceptions.ResourceNotFoundError):
            if single := self._signed_in(self._single_file):
                yield single
                return
            prefix = f"{self._root}/" if self._root else ""

            def started_listing() -> Iterator[sdk.BlobProperties]:
                listing = self._container.list_blobs(prefix or None, ["metadata", "copy"])
                first = list(islice(listing, 1))  # Makes the request, so a refusal comes here.
                return chain(first, listing)

            for found in self._signed_in(started_listing):
                if not _is_folder(found):
                    yield _entry(found.name[len(prefix) :], found)

    def sizes(self, page_size: int) -> Iterator[int]:
        """The size of each file. Faster than `entries`, which take milliseconds each to make."""
        replies: list[Any] = []
        with self._explained("list"), suppress(exceptions.ResourceNotFoundError):
            if single := self._single_file():
                yield single.size
                return
            names = self._container.list_blob_names(
                name_starts_with=f"{self._root}/" if self._root else None,
                results_per_page=page_size,
                raw_response_hook=replies.append,
            )
            for _ in names.by_page():
                yield from _sizes_in(replies.pop().http_response.body())

    def entry(self, name: str) -> Entry:
        with self._explained("read"):
            return _entry(name, self._client(name).get_blob_properties())

    def read(self, name: str, start: int = 0, length: int | None = None) -> Iterator[bytes]:
        def download() -> Any:
            # As stored: a blob with Content-Encoding: gzip must not be unpacked on the way.
            offset = start if start or length else None  # An empty blob has no range.
            return self._client(name).download_blob(offset, length, decompress=False)

        with self._explained("read"):
            yield from self._signed_in(download).chunks()

    def write(self, entry: Entry, chunks: Iterable[bytes], *, overwrite: bool) -> None:
        """Uploads a blob with its checksum, so that later comparisons need not download it."""
        client, size = self._client(entry.name), block_size(entry)
        digest, names = hashlib.md5(usedforsecurity=False), []
        with self._explained("write to"):
            if entry.size <= size:
                content = b"".join(chunks)
                digest.update(content)
                settings = sdk.ContentSettings(content_md5=bytearray(digest.digest()))
                client.upload_blob(content, overwrite=overwrite, content_settings=settings)
                return
            for number, block in enumerate(_regrouped(chunks, size)):
                digest.update(block)
                # As long as the library's names: a blob's uncommitted blocks must all be alike.
                names.append(f"{number:046}")
                client.stage_block(names[-1], block)
            settings = sdk.ContentSettings(content_md5=bytearray(digest.digest()))
            blocks = list(map(sdk.BlobBlock, names))
            client.commit_block_list(blocks, settings, **_condition(overwrite))

    def create_container(self) -> None:
        # A SAS or a role may allow writing blobs but not this; if it is needed, writing says so.
        with self._explained("write to"), suppress(exceptions.HttpResponseError):
            self._container.create_container()

    def start_copy(self, source: "BlobTree", entry: Entry, *, overwrite: bool) -> bool:
        """Has the service copy a blob from another tree. False if that is still under way."""
        with self._explained("copy to"):
            metadata = None  # Azure then copies the source's.
            if entry.md5 is None:
                # Without a checksum, this mark spares the next run from reading both files.
                theirs = source._client(entry.name).get_blob_properties().metadata
                metadata = {**theirs, _COPIED_FROM: entry.version}
            url, sas = source._client(entry.name).url, source._sas_for_copies

            def start(token: str | None) -> dict[str, Any]:
                signed = f"{url}?{token}" if token else url
                client = self._client(entry.name)
                return client.start_copy_from_url(signed, metadata, **_condition(overwrite))

            token = sas.token() if sas else None
            try:
                started = start(token)
            except exceptions.HttpResponseError as error:
                if not sas or _code(error) != "CannotVerifyCopySource":
                    raise
                started = start(sas.token(refused=token))
        return bool(started["copy_status"] == "success")

    def await_copy(self, name: str) -> bool:
        """Waits for a copy that the service has under way, and tells whether it succeeded."""
        seconds = 0.2
        with self._explained("read"):
            while (status := self._client(name).get_blob_properties().copy.status) == "pending":
                pause(seconds)
                seconds = min(seconds * 1.5, 5)
        return status == "success"

    def _connect(self) -> None:
        sas = self.credential if isinstance(self.credential, RenewedSas) else None
        credential = self.credential
        if sas:
            credential = None  # The retry policy adds it to each request.
        elif isinstance(credential, str) and not is_sas(credential):
            credential = {"account_name": self.blob.account, "account_key": credential}
        self._service = sdk.BlobServiceClient(
            self.blob.endpoint, credential, retry_policy=RetryPolicy(self.blob.account, sas)
        )
        self._container = self._service.get_container_client(self.blob.container)

    def _client(self, name: str) -> sdk.BlobClient:
        return self._container.get_blob_client("/".join(filter(None, (self._root, name))))

    def _single_file(self) -> Entry | None:
        if not self._root or self.blob.path.endswith("/"):
            return None
        try:
            found = self._client("").get_blob_properties()
        except exceptions.ResourceNotFoundError as error:
            if _code(error) == "BlobNotFound":
                return None
            raise
        return None if _is_folder(found) else _entry("", found)

    def _signed_in(self, request: Callable[[], _Result]) -> _Result:
        """Tries again with the user's sign-in if the data turns out not to be public."""
        try:
            return request()
        except exceptions.HttpResponseError as error:
            hidden = error.status_code in (401, 403, 404, 409) and _code(error) != "BlobNotFound"
            if self.credential or not hidden or not may_sign_in(self.blob):
                raise
        self.credential = default_credential()
        self._connect()
        return request()

    @cached_property
    def _sas_for_copies(self) -> RenewedSas | None:
        """A SAS with which another account may read this one, or None if a URL is enough."""
        if isinstance(self.credential, RenewedSas):
            return self.credential
        if not self.credential or is_sas(self.credential):
            return None
        first = self._signature()
        return RenewedSas(first, self._signature) if first else None

    def _signature(self) -> str:
        start = datetime.now(timezone.utc) - timedelta(minutes=15)
        signer: dict[str, Any] = {
            "account_key": getattr(self._service.credential, "account_key", None)
        }
        if not signer["account_key"]:
            try:
                key = self._service.get_user_delegation_key(start, start + _SIGNATURE_LIFE)
            except exceptions.HttpResponseError:
                return ""  # A copy within the account, or of public data, works without.
            signer = {"user_delegation_key": key}
        return sdk.generate_container_sas(
            self.blob.account,
            self.blob.container,
            permission="r",
            start=start,
            expiry=start + _SIGNATURE_LIFE,
            **signer,
        )

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except exceptions.AzureError as error:
            status, what = getattr(error, "status_code", None), f"{action} {shown(self.label)}"
            if status is None and isinstance(error, exceptions.ClientAuthenticationError):
                raise not_signed_in(error) from error
            if status is None:
                hint = "check the account's name, the network and HTTPS_PROXY"
                raise AzureError(f"could not {what}: no answer", hint) from error
            hint = "run this again; if it persists, see the account's health in the Azure portal"
            if _code(error) == "CannotVerifyCopySource":
                hint = "the destination must be able to read the source: check its SAS and firewall"
            elif status in (401, 403):
                hint = "you need a Storage Blob Data role on the account, or a SAS in the URI"
            elif status in (429, 503):
                hint = "the account is overloaded: run this again later, or with fewer --workers"
            elif status == 404:
                hint = "check the container's name and the path"
            raise AzureError(f"could not {what}: {status} {_code(error)}", hint) from error


def _sizes_in(page: bytes) -> Iterator[int]:
    for blob in ElementTree.fromstring(page).iterfind("Blobs/Blob"):
        is_folder = blob.findtext("Properties/ResourceType") == "directory"
        if not is_folder and not blob.findtext("Name", "").endswith("/"):
            yield int(blob.findtext("Properties/Content-Length") or 0)


def block_size(entry: Entry) -> int:
    """The size of a file's blocks. It grows with the file, since a blob has at most 50,000."""
    size = max(_SMALLEST_BLOCK, math.ceil(entry.size / _MOST_BLOCKS))
    if size > _LARGEST_BLOCK:
        message = f"{shown(entry.name or 'the file')} is larger than a blob can be, 190 TB"
        raise AmlioError(message, "split it")
    return size


def _regrouped(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    block = bytearray()
    for chunk in chunks:
        block += chunk
        while len(block) >= size:
            yield bytes(block[:size])
            del block[:size]
    if block:
        yield bytes(block)


def _condition(overwrite: bool) -> dict[str, Any]:
    return {} if overwrite else {"match_condition": MatchConditions.IfMissing}


def _code(error: Exception) -> str:
    code = getattr(error, "error_code", None) or ""
    return str(getattr(code, "value", code))


def _is_folder(found: sdk.BlobProperties) -> bool:
    marked = (found.metadata or {}).get("hdi_isfolder", "").lower() == "true"
    return marked or (found.name.endswith("/") and not found.size)


def _entry(name: str, found: sdk.BlobProperties) -> Entry:
    # Appending to a blob, or writing its pages, leaves an old checksum in place.
    md5 = found.content_settings.content_md5 if found.blob_type == "BlockBlob" else None
    return Entry(
        name,
        found.size,
        md5=bytes(md5) if md5 else None,
        version=(found.etag or "").strip('"'),
        copied_from=(found.metadata or {}).get(_COPIED_FROM, ""),
        unfinished=found.copy.status in ("pending", "failed", "aborted"),
    )
