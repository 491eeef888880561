"""Lets a loader read through a cache on disk."""

from collections.abc import Callable

from amlio.datasets.reading.index import Index
from amlio.datasets.reading.links import read_link
from amlio.datasets.stores import Location


def through_cache(
    index: Index, folder: Location | None, size: int | str
) -> tuple[Index, Callable[[str], bytes]]:
    """The same rows, and how to read the files that they link to."""
    if folder is None:
        return index, read_link
    raise NotImplementedError
