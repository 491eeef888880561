"""A cell's file, of which only the parts that are read are fetched."""

import io
from functools import lru_cache
from typing import IO, Any

from amlio.datasets.errors import DatasetError
from amlio.datasets.format.repository import Repository
from amlio.datasets.reading.links import read_link
from amlio.datasets.stores.ranged_file import RangedFile

_LEAST_FETCHED = 2**16  # Readers of ZIP and audio files ask for a few bytes at a time.


class Files:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self.linked = lru_cache(maxsize=2)(read_link)
        """A linked file is fetched whole, and kept for the requests that follow."""

    def open(self, cell: Any) -> IO[bytes]:
        if isinstance(cell, str):
            return io.BytesIO(self.linked(cell))
        file = RangedFile(lambda at, length: self.read(cell, at, at + length), self.size(cell))
        return io.BufferedReader(file, _LEAST_FETCHED)

    def size(self, cell: Any) -> int:
        return len(self.linked(cell)) if isinstance(cell, str) else int(cell["length"])

    def read(self, cell: Any, start: int, end: int) -> bytes:
        if isinstance(cell, str):
            return self.linked(cell)[start:end]
        data = self._repository.read_chunk(cell["chunk"], cell["offset"] + start, end - start)
        if len(data) != end - start:
            raise DatasetError("the chunk is cut short", "run `amlio dataset verify`")
        return bytes(data)
