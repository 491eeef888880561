"""From a row of the index to its values, with errors that name the sample."""

import threading
from collections.abc import Sequence
from typing import Any

from amlio.datasets.format import chunks
from amlio.datasets.format.repository import Repository
from amlio.datasets.reading.links import link_reader
from amlio.datasets.threads import in_order
from amlio.datasets.values.columns import IN_CHUNKS, Column, is_in_chunks
from amlio.datasets.values.decoding import decode_cell, decode_file
from amlio.datasets.values.images import as_recorded


class Neighbours:
    """Cells of one column that are fetched together, once any of them is wanted."""

    def __init__(self, repository: Repository, column: Column, cells: Sequence[Any]) -> None:
        self._repository, self._column, self._cells = repository, column, cells
        self._fetched: list[chunks.Fetched] | None = None
        self._lock = threading.Lock()

    def file(self, place: int) -> bytes | None:
        if not is_in_chunks(self._column):
            link = self._cells[place]
            return link_reader(self._repository)(link) if link else None
        with self._lock:
            if self._fetched is None:
                self._fetched = fetch_files(
                    self._repository, list(map(chunks.pointer, self._cells))
                )
        data = chunks.checked(self._fetched[place], chunks.pointer(self._cells[place]))
        return None if data is None else bytes(data)

    def value(self, place: int) -> Any:
        """The decoded cell. Those of a computed column are for `recipes.evaluate_one`."""
        if self._column.type not in IN_CHUNKS:
            return decode_cell(self._column, self._cells[place])
        data = self.file(place)
        if data is None:
            return None
        value = decode_file(self._column.type, data)
        return value if self._column.linked else as_recorded(value, self._cells[place]["dtype"])


def fetch_files(
    repository: Repository, pointers: Sequence[chunks.Pointer | None]
) -> list[chunks.Fetched]:
    """Fetches values in as few requests as it can, without checking their checksums."""
    fetched: list[chunks.Fetched] = [None] * len(pointers)

    def fetch(places: list[int]) -> None:
        wanted = [pointer for place in places if (pointer := pointers[place])]
        values = chunks.fetch_neighbours(repository.read_chunk, wanted)
        for place, value in zip(places, values, strict=True):
            fetched[place] = value

    list(in_order(fetch, chunks.neighbours(pointers)))
    return fetched
