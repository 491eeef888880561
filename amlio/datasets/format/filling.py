"""Fills a writer's chunks, and writes the full ones on threads while the next are filled."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

from amlio.datasets.format import chunks
from amlio.datasets.format.chunks import Tar
from amlio.datasets.stores import Bytes
from amlio.datasets.values.encoded import Encoded

_WRITTEN_AT_ONCE = 4


class Filling:
    """The chunks that a writer has open.

    A chunk stays among `unwritten` until it is stored, so a write that fails loses nothing.
    """

    def __init__(
        self,
        unwritten: dict[str, Tar],
        new_name: Callable[[], str],
        write: Callable[[str, Bytes], None],
    ) -> None:
        self._unwritten, self._new_name, self._write = unwritten, new_name, write
        self._by_column: dict[str, Tar] = {}
        self._full: deque[Tar] = deque()
        self._writes: dict[Tar, Future[None]] = {}
        self._threads = ThreadPoolExecutor(_WRITTEN_AT_ONCE, "amlio-write")

    def add(self, key: object, column: str, value: Encoded) -> dict[str, Any]:
        """Adds a value to its column's open chunk, and returns its cell for the index.

        Each column fills chunks of its own, so that a reader can leave the others alone.
        """
        tar = self._by_column.get(column)
        if tar is None or not tar.has_room_for(value):
            if tar is not None:
                self._start_writing(self._by_column.pop(column))
            tar = Tar(self._new_name(), value)
            self._by_column[column] = self._unwritten[tar.name] = tar
        return tar.add(chunks.member_name(key, column, value.format), value)

    def flush(self) -> None:
        self._full.extend(self._by_column.values())
        self._by_column.clear()
        while self._full:
            self._finish_oldest()
        self._end_threads()

    def discard(self) -> None:
        """Forgets the chunks that are not stored yet, and waits for writes under way."""
        wait(self._writes.values())
        for tar in (*self._full, *self._by_column.values()):
            del self._unwritten[tar.name]
        self._writes.clear()
        self._full.clear()
        self._by_column.clear()
        self._end_threads()

    def _end_threads(self) -> None:
        """Lets the idle threads end. The new pool starts none until it gets a chunk."""
        self._threads.shutdown(wait=False)
        self._threads = ThreadPoolExecutor(_WRITTEN_AT_ONCE, "amlio-write")

    def _start_writing(self, tar: Tar) -> None:
        self._full.append(tar)
        # Once the main thread has ended, the pool takes no work, and this thread writes the chunk.
        with suppress(RuntimeError):
            self._writes[tar] = self._threads.submit(self._write, tar.name, tar.file())
        while self._full and self._is_oldest_due():
            self._finish_oldest()

    def _is_oldest_due(self) -> bool:
        """Whether the oldest full chunk's write has ended, or memory demands waiting for it."""
        write = self._writes.get(self._full[0])
        held = sum(tar.size for tar in self._full)
        return write is None or write.done() or held > _WRITTEN_AT_ONCE * chunks.CHUNK_BYTES

    def _finish_oldest(self) -> None:
        """Sees the oldest full chunk stored. If that fails, the next call writes it again."""
        tar = self._full[0]
        if tar in self._writes:
            wait([self._writes[tar]])
            self._writes.pop(tar).result()
        else:
            self._write(tar.name, tar.file())
        self._full.popleft()
        del self._unwritten[tar.name]
