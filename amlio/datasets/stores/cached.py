"""Reads a store's chunks and index files through a disk cache.

Those files never change, and their names are random, so an entry cannot go stale. Not even a
dataset that is made anew in the same place has a name of the old one.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial

from amlio.datasets.stores.base import Bytes, Listed, Store
from amlio.datasets.stores.disk_cache import DiskCache

BLOCK_BYTES = 2**18 + 4000
"""A little more than the longest gap that a request for several samples reads through. However the
next epoch joins the same samples into requests, it then needs no block that this one did not."""
_UNCHANGING = ("chunks/", "index/")


class CachedBytes(bytearray):
    """A range of a file. The cache knows that it is what the store once gave, but not that it was
    right. Whoever finds it damaged can `refetch` it, since the file may have been restored."""

    refetch: Callable[[], Bytes]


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
            return self._range(name, start, start + length)
        entry, fetch = self._cache.name(self.label, name), partial(self._store.read, name)
        if self._trusts_entries:
            return memoryview(read_through(self._cache, entry, fetch))[start:]
        self._cache.put(entry, data := fetch())
        return memoryview(data)[start:]

    def write(self, name: str, data: Bytes) -> None:
        self._store.write(name, data)

    def create(self, name: str, data: Bytes) -> bool:
        return self._store.create(name, data)

    def files(self, folder: str = "") -> Iterator[Listed]:
        return self._store.files(folder)

    def delete(self, name: str) -> None:
        self._store.delete(name)

    def _range(self, name: str, start: int, stop: int) -> Bytes:
        """With one request at most, for the blocks from the first to the last that are missing."""
        offsets = range(start - start % BLOCK_BYTES, stop, BLOCK_BYTES)
        blocks: dict[int, memoryview] = {}
        missing = self._look_up(name, list(offsets), stop, blocks)
        if missing and self._trusts_entries and not self._cache.has_room:
            first, end = max(missing[0], start), min(missing[-1] + BLOCK_BYTES, stop)
            blocks = {at: block for at, block in blocks.items() if not first <= at < end}
            blocks[first] = memoryview(self._store.read(name, first, end - first))
        elif missing:
            with ExitStack() as claims:
                # Requests overlap at their ends. A claim on every block would take too many files.
                for offset in sorted({missing[0], missing[-1]}):
                    claims.enter_context(self._cache.claiming(self._entry(name, offset)))
                if missing := self._look_up(name, missing, stop, blocks):
                    self._fetch(name, missing, blocks)
        data = CachedBytes()
        for offset, block in sorted(blocks.items()):
            data += block[max(start - offset, 0) : stop - offset]
        data.refetch = partial(self.afresh().read, name, start, stop - start)
        return data

    def _look_up(
        self, name: str, offsets: list[int], stop: int, blocks: dict[int, memoryview]
    ) -> list[int]:
        """Adds the blocks that the cache has, and gives the offsets of the others."""
        for offset in offsets if self._trusts_entries else ():
            block = self._cache.get(self._entry(name, offset))
            # One that is too short came from a file that was cut off, and may be whole by now.
            if block is not None and len(block) >= min(BLOCK_BYTES, stop - offset):
                blocks[offset] = block
        return [offset for offset in offsets if offset not in blocks]

    def _fetch(self, name: str, missing: list[int], blocks: dict[int, memoryview]) -> None:
        first, end = missing[0], missing[-1] + BLOCK_BYTES
        data = memoryview(self._store.read(name, first, end - first))
        for offset in missing:
            block = blocks[offset] = data[offset - first : offset - first + BLOCK_BYTES]
            if block:
                self._cache.put(self._entry(name, offset), block)

    def _entry(self, name: str, offset: int) -> str:
        return self._cache.name(self.label, name, offset, BLOCK_BYTES)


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
