"""A cell's file, of which only the parts that are read are fetched."""

import io
import os
from functools import lru_cache
from typing import IO, Any

from amlio.datasets.errors import DatasetError
from amlio.datasets.format.repository import Repository
from amlio.datasets.reading.links import read_link

_LEAST_FETCHED = 2**16  # Readers of ZIP and audio files ask for a few bytes at a time.


class Files:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self.linked = lru_cache(maxsize=2)(read_link)
        """A linked file is fetched whole, and kept for the requests that follow."""

    def open(self, cell: Any) -> IO[bytes]:
        if isinstance(cell, str):
            return io.BytesIO(self.linked(cell))
        return io.BufferedReader(_InChunk(self, cell), _LEAST_FETCHED)

    def size(self, cell: Any) -> int:
        return len(self.linked(cell)) if isinstance(cell, str) else int(cell["length"])

    def read(self, cell: Any, start: int, end: int) -> bytes:
        if isinstance(cell, str):
            return self.linked(cell)[start:end]
        data = self._repository.read_chunk(cell["chunk"], cell["offset"] + start, end - start)
        if len(data) != end - start:
            raise DatasetError("the chunk is cut short", "run `amlio dataset verify`")
        return bytes(data)


class _InChunk(io.RawIOBase):
    def __init__(self, files: Files, cell: Any) -> None:
        self._files, self._cell = files, cell
        self._size, self._position = files.size(cell), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        self._position = max(origin + offset, 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        start, end = self._position, min(self._position + len(buffer), self._size)
        if start >= end:
            return 0
        buffer[: end - start] = self._files.read(self._cell, start, end)
        self._position = end
        return end - start
