"""A file, folder or pattern in storage that is to be imported."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from amlio.datasets.errors import DatasetError
from amlio.datasets.stores import Options, Store, open_store
from amlio.datasets.stores.azure import blob_store, short_form
from amlio.diagnostics import shown
from amlio.vocabulary import locations
from amlio.workspace.credentials import secret_from_environment

_SCHEMES = re.compile(r"(https?|wasbs?|abfss?|az|azureml|s3|gs|memory)://", re.IGNORECASE)
_QUERY = re.compile(r"\?(?=[^/?]*=)")  # Any other question mark belongs to a pattern.


class Remote(NamedTuple):
    store: Store
    """The whole container, bucket or host, since a source may name `../images/a.jpg`."""
    root: str
    """The store's URL as a link spells it, without any secret."""
    name: str
    has_listings: bool = True

    def url_of(self, name: str) -> str:
        spelt = quote(name, safe="/=,+") if self.root.startswith("http") else name
        return f"{self.root}/{spelt}"

    @property
    def label(self) -> str:
        return f"{self.root}/{self.name}"


def is_storage_url(source: object) -> bool:
    return isinstance(source, str) and _SCHEMES.match(source) is not None


def open_remote(url: str, options: Options) -> Remote:
    scheme, _, rest = url.partition("://")
    scheme, settings = scheme.lower(), dict(options or {})
    address, query = rest, ""
    if mark := _QUERY.search(rest):
        address, query = rest[: mark.start()], rest[mark.end() :]
    authority, _, path = address.partition("/")
    root = f"{scheme}://{authority}"
    if scheme == "azureml":
        hint = "use the storage's own URL, or the command line, which finds the workspace"
        raise DatasetError(f"{shown(f'{scheme}://{address}')} needs a workspace", hint)
    if scheme in ("http", "https"):
        return _on_the_web(root, path, query, settings)
    found = short_form(authority, settings) if scheme == "az" else locations.parse(root)
    if isinstance(found, locations.Blob):
        store = blob_store(found._replace(sas=query), None, settings)
    else:
        store = open_store(root, settings)
    return Remote(store, root, path.strip("/"))


def _on_the_web(root: str, path: str, query: str, options: dict[str, object]) -> Remote:
    # `urlsplit` would cut a pattern at its question mark.
    parsed = locations.parse(f"{root}/{path.replace('?', '%3F')}")
    blob = locations.as_blob(parsed)
    if blob and (blob is parsed or _is_emulated(blob, query, options)):
        store = blob_store(blob._replace(path="", sas=query), None, options)
        return Remote(store, store.label, blob.path.strip("/"))
    store = open_store(f"{root}/?{query}" if query else root, options)
    return Remote(store, store.label, unquote(path).strip("/"), has_listings=False)


def _is_emulated(blob: locations.Blob, query: str, options: dict[str, object]) -> bool:
    """Whether a loopback address is Azurite's, rather than that of a plain web server."""
    has_credential = "sig=" in query or options or secret_from_environment(blob.account)
    return "." not in blob.container and bool(has_credential or blob.scheme == "https")
