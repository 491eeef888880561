"""Reads the files that linked columns point to."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from amlio.datasets.errors import BadValue, DatasetError, MissingFile
from amlio.datasets.format.repository import Repository
from amlio.datasets.stores import Store, open_store
from amlio.diagnostics import shown
from amlio.vocabulary import locations
from amlio.workspace.credentials import secret_from_environment


def read_link(link: str) -> bytes:
    try:
        store, name = _split(link)
        if store.folder and not (store.folder / name).is_file():
            raise store.missing(name)
        return bytes(store.read(name))
    except MissingFile:
        message = f"the linked file {shown(link)} is missing"
        raise BadValue(message, "restore it, or update the link") from None
    except ValueError:
        raise DatasetError(f"{shown(link)} is no valid link", "update the link") from None


def local_stamp(link: str) -> tuple[int, int] | None:
    """The size and time of the file, if the link is a path that leads to one."""
    with suppress(OSError, ValueError):
        parsed = _parsed(link)
        if isinstance(parsed, locations.Local):
            status = Path(parsed.path).expanduser().stat()
            return status.st_size, status.st_mtime_ns
    return None


def link_reader(repository: Repository) -> Callable[[str], bytes]:
    """The function that reads links, which for a loader may go through its cache."""
    return getattr(repository, "read_link", read_link)


def _parsed(link: str) -> locations.Location:
    return locations.parse(link) if "://" in link else locations.Local(link)


def _split(link: str) -> tuple[Store, str]:
    """A link's store and its name there. One store serves a host, and keeps its connections."""
    parsed = _parsed(link)
    if isinstance(parsed, locations.Local):
        return open_store(Path(parsed.path).parent), Path(parsed.path).name
    blob = locations.as_blob(parsed)
    # Azure, or its emulator.
    if blob and (blob is parsed or secret_from_environment(blob.account)):
        return _container(blob._replace(path="")), blob.path
    scheme, _, rest = link.partition("://")
    host, _, path = rest.partition("/")
    if scheme == "memory":
        host, _, path = rest.rpartition("/")
    return _host(f"{scheme}://{host}"), unquote(path) if scheme.startswith("http") else path


@lru_cache(maxsize=64)
def _container(blob: locations.Blob) -> Store:
    from amlio.datasets.stores.azure import blob_store

    return blob_store(blob, None, {})


@lru_cache(maxsize=64)
def _host(url: str) -> Store:
    return open_store(url)
