"""Reads a store's chunks and index files through a disk cache.

Those files never change, and their names are random, so an entry cannot go stale. Not even a
dataset that is made anew in the same place has a name of the old one.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from amlio.datasets.stores.base import Bytes, Listed, Store
from amlio.datasets.stores.disk_cache import DiskCache
from amlio.datasets.stores.extents import Coverage, Extent, assemble, packed_with, unpacked

BLOCK_BYTES = 2**18 - 512
"""An entry holds what has been fetched of one such block. With its headers it fills 64 pages."""
_UNCHANGING = ("chunks/", "index/")


class Wanted(NamedTuple):
    """A part of a range that its reader will look at."""

    start: int
    stop: int
    crc32: int | None = None


class CachedStore(Store):
    def __init__(self, store: Store, cache: DiskCache, *, trusts_entries: bool = True) -> None:
        self.label, self.is_shared = store.label, store.is_shared
        self._store, self._cache, self._trusts_entries = store, cache, trusts_entries

    def afresh(self) -> "CachedStore":
        """A twin that fetches all that it is asked for, and replaces the entries."""
        return CachedStore(self._store, self._cache, trusts_entries=False)

    def read(self, name: str, start: int = 0, length: int | None = None) -> Bytes:
        if not name.startswith(_UNCHANGING) or length == 0:
            return self._store.read(name, start, length)
        if length is not None:
            return self.read_parts(name, start, start + length, [Wanted(start, start + length)])
        entry, fetch = self._cache.name(self.label, name), partial(self._store.read, name)
        if self._trusts_entries:
            return memoryview(read_through(self._cache, entry, fetch))[start:]
        data = fetch()
        self._cache.put(entry, data)
        return memoryview(data)[start:]

    def write(self, name: str, data: Bytes) -> None:
        self._store.write(name, data)

    def create(self, name: str, data: Bytes) -> bool:
        return self._store.create(name, data)

    def files(self, folder: str = "") -> Iterator[Listed]:
        return self._store.files(folder)

    def delete(self, name: str) -> None:
        self._store.delete(name)

    def read_parts(self, name: str, start: int, stop: int, wanted: Sequence[Wanted]) -> Bytes:
        """A range in which only the `wanted` parts need be right. It takes one request at most.

        Each epoch joins other samples into a request, and so reads through other gaps. Were the
        gaps wanted too, a second epoch would still have to fetch.
        """
        data, lacking = self._look_up(name, start, stop, wanted)
        if not lacking:
            return data
        with ExitStack() as claims:
            if self._cache.has_room:  # Otherwise others would wait in vain.
                # Requests overlap at their ends. A claim on every block would take too many files.
                for block in sorted({_block(lacking[0].start), _block(lacking[-1].start)}):
                    claims.enter_context(self._cache.claiming(self._entry(name, block)))
                data, lacking = self._look_up(name, start, stop, wanted)
            if lacking:
                first, end = lacking[0].start, max(each.stop for each in lacking)
                fetched = self._fetch(name, first, end)
                # If the file has ended too soon, so does the result.
                until = end if fetched.stop == end else stop
                data[first - start : until - start] = fetched.data
        return data

    def _look_up(
        self, name: str, start: int, stop: int, wanted: Sequence[Wanted]
    ) -> tuple[bytearray, list[Wanted]]:
        """What the cache has of the range, and the wanted parts that it lacks, in order."""
        blocks = range(_block(start), stop, BLOCK_BYTES) if self._trusts_entries else ()
        entries = (self._cache.get(self._entry(name, block)) for block in blocks)
        extents = [extent for entry in entries for extent in unpacked(entry)]
        data, coverage = assemble(extents, start, stop), Coverage(extents)

        def is_held(part: Wanted) -> bool:
            if not coverage.includes(part.start, part.stop):
                return False
            # An entry is what the store once gave. The file may have been damaged, and restored.
            held = memoryview(data)[part.start - start : part.stop - start]
            return part.crc32 is None or zlib.crc32(held) == part.crc32

        return data, sorted(part for part in wanted if not is_held(part))

    def _fetch(self, name: str, start: int, stop: int) -> Extent:
        fetched = Extent(start, memoryview(self._store.read(name, start, stop - start)))
        for block in range(_block(start), fetched.stop, BLOCK_BYTES):
            if self._cache.has_room or not self._trusts_entries:
                piece = fetched.within(block, block + BLOCK_BYTES)
                self._cache.update(self._entry(name, block), partial(packed_with, piece))
        return fetched

    def _entry(self, name: str, block: int) -> str:
        return self._cache.name(self.label, name, block, BLOCK_BYTES)


def _block(offset: int) -> int:
    """Where the block that holds this offset starts."""
    return offset - offset % BLOCK_BYTES


def read_through(cache: DiskCache, entry: str, fetch: Callable[[], Bytes]) -> Bytes:
    """A whole file. Of several processes that want it at once, one fetches it."""
    data: Bytes | None = cache.get(entry)
    if data is None:
        with ExitStack() as claim:
            if cache.has_room:  # Otherwise they would wait in vain.
                claim.enter_context(cache.claiming(entry))
                data = cache.get(entry)
            if data is None:
                data = fetch()
                cache.put(entry, data)
    return data
