"""Lets a loader read through a cache on disk."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from amlio.datasets.errors import DatasetError
from amlio.datasets.format.repository import Repository
from amlio.datasets.loading.options import memory_size
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.links import local_stamp, read_link
from amlio.datasets.stores import Bytes, Location
from amlio.datasets.stores.cached import CachedStore, read_through
from amlio.datasets.stores.disk_cache import DiskCache
from amlio.diagnostics import shown


def through_cache(
    index: Index, folder: Location | None, size: int | str, commit: str = ""
) -> tuple[Index, Callable[[str], bytes]]:
    """The same rows, and how to read the files that they link to."""
    if folder is None:
        return index, read_link
    cache = DiskCache(_checked_folder(folder), memory_size("cache_size", size))
    cached = index.through(_Detour(cache))
    repository = _WithCachedLinks(cached.repository, cache, commit)
    return Index(repository, cached.columns, cached.parts), repository.read_link


def _checked_folder(folder: Location) -> Path:
    text = os.fspath(folder) if isinstance(folder, str | os.PathLike) else ""
    if not text or "://" in text:
        raise DatasetError(f"cache cannot be {shown(folder)}", "name a folder on a local disk")
    if os.name != "posix":
        raise DatasetError("the disk cache needs Linux or macOS", "leave out cache=")
    return Path(os.path.abspath(os.path.expanduser(text)))


class _Detour:
    def __init__(self, cache: DiskCache) -> None:
        self._cache = cache
        self._twins: dict[Any, Any] = {}

    def __call__(self, shared: Any, /) -> Any:
        if shared not in self._twins:
            is_made_of_others = hasattr(shared, "through")
            self._twins[shared] = (
                shared.through(self) if is_made_of_others else self._cached(shared)
            )
        return self._twins[shared]

    def _cached(self, repository: Repository) -> Repository:
        twin = Repository(CachedStore(repository.store, self._cache))
        twin.unwritten = repository.unwritten
        return twin


class _WithCachedLinks(Repository):
    """A linked file may change. Its entry holds for one commit and, if local, one size and time."""

    def __init__(self, repository: Repository, cache: DiskCache, commit: str) -> None:
        super().__init__(repository.store)
        self._repository, self._cache, self._commit = repository, cache, commit

    def __reduce__(self) -> tuple[Any, ...]:
        return _WithCachedLinks, (self._repository, self._cache, self._commit)

    def read_chunk(self, name: str, start: int, length: int) -> Bytes:
        return self._repository.read_chunk(name, start, length)

    def read_link(self, link: str) -> bytes:
        entry = self._cache.name(self.store.label, "link", self._commit, link, local_stamp(link))
        return bytes(read_through(self._cache, entry, partial(read_link, link)))
