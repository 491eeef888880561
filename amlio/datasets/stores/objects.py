"""Object storage, the web and memory, through obstore."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import obstore
from obstore import exceptions

from amlio.datasets.errors import DatasetError, MissingFile, reason
from amlio.datasets.stores.base import Bytes, Listed, Store
from amlio.diagnostics import AmlioError, shown

_STATUS = re.compile(r"status code: (\d{3}[ A-Za-z]*)")
_REFUSED = (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError)
_RETRIES = {
    "max_retries": 8,
    "retry_timeout": timedelta(minutes=3),
    "backoff": {"init_backoff": timedelta(seconds=0.05), "max_backoff": timedelta(seconds=10)},
}
_SINGLE_REQUEST = 8 * 2**20
_first_user: dict[str, int] = {}


class ObjectStore(Store):
    failure: type[AmlioError] = DatasetError
    access_hint = "check that your credentials allow this"

    def __init__(self, label: str, connect: Callable[[], Any], *, is_shared: bool = True) -> None:
        self.label, self.is_shared, self._connect = label, is_shared, connect
        self._connected: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_connected": None}

    @property
    def _client(self) -> Any:
        # obstore's threads do not survive a fork. Using it then hangs, or crashes the parent.
        if _first_user.setdefault("pid", os.getpid()) != os.getpid():
            raise DatasetError(
                f"{shown(self.label)} cannot be read in a forked process",
                'use the dataset\'s own loader(), or start processes with "spawn"',
            )
        if self._connected is None:
            self._connected = self._connect()
        return self._connected

    def read(self, name: str, start: int = 0, length: int | None = None) -> Bytes:
        with self._explained("read", name):
            if length is None:
                return memoryview(obstore.get(self._client, name).bytes())[start:]
            try:
                if length:
                    found = obstore.get_range(self._client, name, start=start, length=length)
                    return memoryview(found)
            except exceptions.GenericError as error:
                if not re.search(r"status code: 416|Invalid range|starting at", str(error)):
                    raise
            return b""

    def stat(self, name: str) -> Listed:
        """A file's size and time, without a listing, which the web and a blob's SAS lack."""
        with self._explained("read", name):
            found = obstore.head(self._client, name)
        return Listed(name, found["size"], found["last_modified"].timestamp())

    def stream(self, name: str) -> Iterator[Bytes]:
        with self._explained("read", name):
            answer = obstore.get(self._client, name)

        def pieces() -> Iterator[Bytes]:
            with self._explained("read", name):
                yield from answer.stream(_SINGLE_REQUEST)

        return pieces()

    def write(self, name: str, data: Bytes) -> None:
        with self._explained("write", name):
            is_large = len(data) > _SINGLE_REQUEST
            obstore.put(self._client, name, data, use_multipart=is_large, max_concurrency=8)

    def create(self, name: str, data: Bytes) -> bool:
        with self._explained("write", name):
            try:
                obstore.put(self._client, name, data, mode="create")
            except (exceptions.AlreadyExistsError, exceptions.PreconditionError):
                return False
        return True

    def files(self, folder: str = "") -> Iterator[Listed]:
        with self._explained("list", folder):
            for page in obstore.list(self._client, folder or None, chunk_size=1000):
                for each in page:
                    yield Listed(each["path"], each["size"], each["last_modified"].timestamp())

    def delete(self, name: str) -> None:
        with suppress(MissingFile), self._explained("delete", name):
            obstore.delete(self._client, name)

    @contextmanager
    def _explained(self, verb: str, name: str) -> Iterator[None]:
        try:
            yield
        except (exceptions.BaseError, FileNotFoundError) as error:
            is_absent = isinstance(error, FileNotFoundError | exceptions.NotFoundError)
            if is_absent and verb in ("read", "delete"):
                raise self.missing(name) from None
            raise self._failure(verb, name, error) from None

    def _failure(self, verb: str, name: str, error: Exception) -> AmlioError:
        status = _STATUS.search(str(error))
        said = status[1].strip() if status else re.sub(r"https?://\S+", "storage", reason(error))
        hint = "check the address and the network, then try again; no commit is harmed"
        if isinstance(error, _REFUSED) or said.startswith(("401", "403")):
            hint = self.access_hint
        elif said.startswith("404"):
            hint = "check the name of the container or bucket, which must exist"
        return self.failure(f"cannot {verb} {shown(name)} in {shown(self.label)}: {said}", hint)


def with_defaults(options: dict[str, Any], endpoint: str) -> dict[str, Any]:
    client: dict[str, Any] = {"timeout": "10m", "read_timeout": "60s"}
    if urlsplit(endpoint).scheme == "http":
        client["allow_http"] = True
    if bundle := os.environ.get("REQUESTS_CA_BUNDLE"):  # What the Azure libraries trust.
        client["root_certificate"] = Path(bundle).read_bytes()
    client |= options.get("client_options", {})
    return {"retry_config": _RETRIES} | options | {"client_options": client}
