"""One pass over an input: the way in which the runtime fetches it, and how much at once."""

import math
from dataclasses import dataclass
from enum import Enum

from amlio.advise.plan.conditions import Conditions
from amlio.advise.plan.counting import WHOLE_FILE_REQUEST, Size
from amlio.vocabulary import modes


class Method(Enum):
    DOWNLOAD = "download"
    WHOLE_FILES = "whole files"
    """A mount on which `open` waits for all of the file."""
    BLOCKS = "blocks"
    """A mount that streams, and reads ahead of the script."""


@dataclass(frozen=True)
class Pass:
    size: Size
    mode: str
    conditions: Conditions
    is_file: bool
    profile: str | None
    """Its settings are among the conditions, but its name tells how the script reads."""
    folder_share: float = 1
    """The part of the folders that one node finds its way through. Less than all for shards."""

    @property
    def method(self) -> Method:
        if self.mode in modes.DOWNLOAD_MODES:
            return Method.DOWNLOAD
        fits_cache = self.size.mean_file <= self.conditions.cache_size
        if self.conditions.block_mode or not fits_cache:
            return Method.BLOCKS
        return Method.WHOLE_FILES

    @property
    def request_size(self) -> int:
        if self.method is Method.BLOCKS:
            return self.conditions.block_size
        return WHOLE_FILE_REQUEST

    @property
    def requests_per_file(self) -> int:
        return max(1, math.ceil(self.size.pieces(self.request_size) / self.size.assumed_files))

    @property
    def opens_by_name(self) -> bool:
        return self.conditions.by_name and self.is_mounted_folder

    @property
    def is_mounted_folder(self) -> bool:
        return self.method is not Method.DOWNLOAD and not self.is_file

    @property
    def share(self) -> float:
        """The part of the data that one node fetches."""
        if self.method is Method.DOWNLOAD:
            return 1
        if self.method is Method.WHOLE_FILES:
            # A node gets all of a file, however little of it the script reads.
            return 1 / min(self.conditions.nodes, self.size.assumed_files)
        return 1 / self.conditions.nodes

    @property
    def node_files(self) -> int:
        """How many files one node opens."""
        if self.method is Method.DOWNLOAD:
            return self.size.assumed_files
        return math.ceil(self.size.assumed_files / self.conditions.nodes)

    @property
    def cores(self) -> int:
        return self.conditions.vm.cores if self.conditions.vm else 1

    @property
    def readers(self) -> int:
        """The script's threads on a node, or those of a download."""
        if self.method is Method.DOWNLOAD:
            return self._thread_count
        return self.conditions.readers or self.cores

    @property
    def files_at_once(self) -> int:
        return min(self.readers, self.node_files)

    @property
    def threads_per_file(self) -> int:
        """How many threads read parts of one file. Only the profile can tell of several."""
        if self.profile != "multi-thread" or self.method is not Method.BLOCKS:
            return 1
        return min(self.readers // self.files_at_once, self.requests_per_file)

    @property
    def streams(self) -> int:
        """The places in files at which a node is reading at once."""
        return self.files_at_once * self.threads_per_file

    @property
    def blocks_ahead(self) -> int:
        return self.conditions.setting("read_buffer_block_count", 32)

    @property
    def in_flight(self) -> int:
        """How many reads a node has under way at once."""
        wanted = self.files_at_once * self.requests_per_file
        if self.method is Method.BLOCKS:
            wanted = min(wanted, self.streams * self.blocks_ahead)
            threads = self.conditions.setting("read_threads", max(32, 4 * self.cores))
            # A reader never waits for a thread: it fetches the block that it needs itself.
            threads = max(threads, self.streams)
        elif self.method is Method.DOWNLOAD:
            threads = self.conditions.setting("downloader_threads", 4 * self._thread_count)
        else:
            threads = 4 * self._thread_count  # A mount ignores `downloader_threads`.
        return max(1, min(wanted, threads))

    @property
    def _thread_count(self) -> int:
        return max(1, self.conditions.setting("thread_count", self.cores))
