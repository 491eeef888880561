"""Where a dataset's files are: a folder, object storage, or memory."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from amlio import locations
from amlio.datasets.stores.base import Bytes, Listed, Store
from amlio.datasets.stores.folder import Folder

__all__ = ["Bytes", "Listed", "Location", "Options", "Store", "open_store"]

Location = str | os.PathLike[str]
Options = Mapping[str, Any] | None


def open_store(location: Location | Store, options: Options = None) -> Store:
    if isinstance(location, Store):
        return location
    text = os.fspath(location)
    parsed = locations.parse(text) if "://" in text else locations.Local(text)
    if isinstance(parsed, locations.Local):
        return Folder(Path(parsed.path))
    from amlio.datasets.stores.urls import store_at

    return store_at(text, parsed, dict(options or {}))
