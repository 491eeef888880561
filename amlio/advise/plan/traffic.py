"""Counts the requests that the data runtime makes in one pass."""

import math
from typing import NamedTuple

from amlio.advise.plan.passes import Method, Pass

PAGE = 5000
"""Entries in one page of a listing."""
_TO_MOUNT = 3
_TO_FIND_A_FOLDER = 2
"""The runtime asks for a blob of that name, and then for one entry under it."""
_REFETCH_PER_READER = 0.1
"""Measured with 1 to 8 readers on a core. Each after the first adds this share of the blocks."""
_MOST_READERS_MEASURED = 8


class Traffic(NamedTuple):
    """The requests for all of the data, as if one node read it."""

    needed: int
    """Reads that bring something new."""
    wasted: int
    """Reads of a block that was, or will be, fetched by another."""
    lists: int
    start_lookups: int
    folder_lookups: int
    file_lookups: int

    @property
    def reads(self) -> int:
        return self.needed + self.wasted

    @property
    def lookups(self) -> int:
        return self.start_lookups + self.folder_lookups + self.file_lookups

    @property
    def fetched_share(self) -> float:
        """The bytes that are fetched for each byte of the data."""
        return self.reads / self.needed if self.needed else 1

    def of_one_node(self, share: float, folder_share: float) -> float:
        """The requests that one node makes.

        Nodes share out the files, but each finds its own way through the folders.
        """
        for_files = self.reads + self.file_lookups
        for_folders = self.lists + self.folder_lookups
        return for_files * share + for_folders * folder_share + self.start_lookups


def traffic_of(reading: Pass) -> Traffic:
    size = reading.size
    return Traffic(
        needed=size.pieces(reading.request_size),
        wasted=_wasted(reading),
        lists=_lists(reading),
        start_lookups=_start_lookups(reading),
        folder_lookups=_TO_FIND_A_FOLDER * size.folders if reading.is_mounted_folder else 0,
        file_lookups=size.assumed_files if reading.opens_by_name else 0,
    )


def _start_lookups(reading: Pass) -> int:
    """The look-ups that begin a mount or download.

    The runtime first asks whether the container is public, and what the path is.
    """
    if reading.method is not Method.DOWNLOAD:
        return _TO_MOUNT
    return 2 if reading.is_file else 1


def _lists(reading: Pass) -> int:
    if reading.is_file or reading.opens_by_name:
        return 0
    files, folders = reading.size.assumed_files, reading.size.folders
    if reading.method is Method.DOWNLOAD or not folders:
        return math.ceil(files / PAGE)  # A download lists all folders as one.
    # A mount lists folder by folder. Files are taken to be spread evenly over them.
    return math.ceil(folders / PAGE) + folders * math.ceil(files / folders / PAGE)


def _wasted(reading: Pass) -> int:
    """How many reads fetch a block again.

    A block that the disk cache has, or is getting, is never fetched twice.
    """
    conditions = reading.conditions
    is_cached = conditions.block_mode and conditions.keeps_blocks
    if reading.method is not Method.BLOCKS or is_cached:
        return 0
    # The memory cache keeps the first blocks that it sees, such as the starts of threads' parts.
    again = _read_past_each_part(reading) + _fetched_again(reading)
    return max(0, again - conditions.blocks_in_memory)


def _read_past_each_part(reading: Pass) -> int:
    """How many blocks a thread's read-ahead fetches from the parts of the next threads."""
    threads = reading.threads_per_file
    blocks_per_part = reading.requests_per_file / threads
    in_one_file = sum(
        min(reading.blocks_ahead, later_parts * blocks_per_part) for later_parts in range(threads)
    )
    return round(in_one_file * reading.size.assumed_files)


def _fetched_again(reading: Pass) -> int:
    """How many blocks the runtime asks for again because readers compete for a core."""
    if reading.size.mean_file <= reading.request_size or reading.conditions.vm is None:
        return 0
    readers_per_core = min(reading.streams / reading.cores, _MOST_READERS_MEASURED)
    share = _REFETCH_PER_READER * max(0, readers_per_core - 1)
    return round(share * reading.size.pieces(reading.request_size))
