"""Where a dataset's files are: a folder, object storage, or memory."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from amlio.datasets.errors import DatasetError
from amlio.datasets.stores.base import Bytes, Listed, Store
from amlio.datasets.stores.folder import Folder
from amlio.vocabulary import locations

__all__ = [
    "Bytes",
    "Listed",
    "Location",
    "Options",
    "Store",
    "local_destination",
    "local_source",
    "open_store",
]

Location = str | os.PathLike[str]
Options = Mapping[str, Any] | None
_SCHEME = re.compile(r"([a-z][a-z0-9]+):/", re.IGNORECASE)  # A Path keeps one slash of the two.


def open_store(location: Location | Store, options: Options = None) -> Store:
    if isinstance(location, Store):
        return location
    text = os.fspath(location)
    parsed = locations.parse(text) if "://" in text else locations.Local(text)
    if isinstance(parsed, locations.Local):
        return Folder(_local_path(parsed.path, "pass the URL as text, and not as a Path"))
    from amlio.datasets.stores.urls import store_at

    return store_at(text, parsed, dict(options or {}))


def _local_path(location: Location, hint: str) -> Path:
    """Refuses a URL, which would otherwise become a folder named after its scheme."""
    text = os.fspath(location)
    scheme = _SCHEME.match(text)
    if scheme and ("://" in text or not os.path.exists(text)):
        raise DatasetError(f"a local path is needed, but this starts with {scheme[1]}://", hint)
    return Path(text)


def local_source(location: Location) -> Path:
    return _local_path(location, "download the files first; only `import` and `pack` read URLs")


def local_destination(location: Location) -> Path:
    hint = "write to a local path and upload that; `materialize` can write a dataset to a URL"
    return _local_path(location, hint)
