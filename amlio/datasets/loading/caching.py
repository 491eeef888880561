"""Lets a loader read through a cache on disk."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from amlio.datasets.errors import DatasetError
from amlio.datasets.format.chunks import Pointer
from amlio.datasets.format.commits import data_file
from amlio.datasets.format.repository import Repository
from amlio.datasets.loading.options import memory_size
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.links import local_stamp, read_link
from amlio.datasets.stores import Bytes, Location
from amlio.datasets.stores.cached import CachedStore, Wanted, read_through
from amlio.datasets.stores.disk_cache import DiskCache
from amlio.diagnostics import shown
from amlio.diagnostics.reporter import Reporter

_DEFAULT_SIZE = "10GB"  # That of `View.loader`.


def through_cache(index: Index, folder: Location | None, size: int | str, commit: str) -> Index:
    """An index of the same rows, whose stored and linked files are read through the cache."""
    if folder is None:
        if size != _DEFAULT_SIZE:
            Reporter().note("cache_size has no effect without cache; name a folder with cache=")
        return index
    cache = DiskCache(_checked_folder(folder), memory_size("cache_size", size))
    cached = index.through(_Detour(cache))
    repository = _WithCachedLinks(cached.repository, cache, commit)
    return Index(repository, cached.columns, cached.parts)


def _checked_folder(folder: Location) -> Path:
    text = os.fspath(folder) if isinstance(folder, str | os.PathLike) else ""
    if not text or "://" in text:
        raise DatasetError(f"cache cannot be {shown(folder)}", "name a folder on a local disk")
    if os.name != "posix":
        raise DatasetError("the disk cache needs Linux or macOS", "leave out cache=")
    return Path(os.path.abspath(os.path.expanduser(text)))


class _Detour:
    """Maps each repository of an index to its cached counterpart, which is made only once."""

    def __init__(self, cache: DiskCache) -> None:
        self._cache = cache
        self._twins: dict[Any, Any] = {}

    def __call__(self, shared: Any, /) -> Any:
        if shared not in self._twins:
            if hasattr(shared, "through"):
                self._twins[shared] = shared.through(self)
            else:
                self._twins[shared] = _CachedRepository(shared, self._cache)
        return self._twins[shared]


class _CachedRepository(Repository):
    """A repository that reads its chunks through the cache."""

    store: CachedStore

    def __init__(self, repository: Repository, cache: DiskCache) -> None:
        super().__init__(CachedStore(repository.store, cache))
        self._repository, self._cache = repository, cache

    def __reduce__(self) -> tuple[Any, ...]:
        return _CachedRepository, (self._repository, self._cache)

    def read_chunk(
        self, name: str, start: int, length: int, values: Sequence[Pointer] = ()
    ) -> Bytes:
        if name in self._repository.unwritten:
            return self._repository.read_chunk(name, start, length)
        wanted = [Wanted(offset, offset + size, crc32) for _, offset, size, crc32 in values]
        stop = start + length
        return self.store.read_parts(data_file(name), start, stop, wanted or [Wanted(start, stop)])


class _WithCachedLinks(Repository):
    """A repository that reads linked files through the cache.

    A linked file may change, so its entry holds for one commit and, if the file is local, for one
    size and modification time.
    """

    def __init__(self, repository: Repository, cache: DiskCache, commit: str) -> None:
        super().__init__(repository.store)
        self._repository, self._cache, self._commit = repository, cache, commit

    def __reduce__(self) -> tuple[Any, ...]:
        return _WithCachedLinks, (self._repository, self._cache, self._commit)

    def read_chunk(
        self, name: str, start: int, length: int, values: Sequence[Pointer] = ()
    ) -> Bytes:
        return self._repository.read_chunk(name, start, length, values)

    def read_link(self, link: str) -> bytes:
        entry = self._cache.name(self.store.label, "link", self._commit, link, local_stamp(link))
        return bytes(read_through(self._cache, entry, partial(read_link, link)))
