"""The nodes and the settings under which data is read."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from amlio.vocabulary.settings import BLOCK_MODE, SETTINGS, parse_size
from amlio.vocabulary.vms import Vm


class Conditions(NamedTuple):
    vm: Vm | None
    nodes: int
    variables: Mapping[str, str]
    latency: float
    readers: int | None
    """Files that a node's script reads at once; one for each core if None."""
    by_name: bool = False
    """Whether the script opens files by names that it knows, without listing their folders."""

    def setting(self, name: str, default: int) -> int:
        """A numeric setting of the data runtime, or `default` if the job does not set it."""
        text = self.variables.get(SETTINGS[name].variable)
        try:
            return default if text is None else parse_size(text)
        except ValueError:  # The runtime ignores a count that is not a number.
            return default

    @property
    def block_size(self) -> int:
        return self.setting("read_block_size", 2 * 2**20)

    @property
    def block_mode(self) -> bool:
        stated = self.variables.get(BLOCK_MODE.variable, "")
        return stated.lower() == "true" or self.implies_block_mode

    @property
    def implies_block_mode(self) -> bool:
        """Whether a block size is set without a mode, which is taken for block mode.

        Microsoft's guide counts in blocks then, and a node may too.
        """
        has_block_size = SETTINGS["read_block_size"].variable in self.variables
        return has_block_size and BLOCK_MODE.variable not in self.variables

    @property
    def keeps_blocks(self) -> bool:
        """Whether block mode has its cache on disk."""
        variable = SETTINGS["block_file_cache_enabled"].variable
        return self.variables.get(variable, "").lower() != "false"

    @property
    def blocks_in_memory(self) -> int:
        """How many blocks the memory cache holds."""
        size = self.setting("memory_cache_size", 128 * 2**20) if self.block_mode else 0
        return size // self.block_size

    @property
    def cache_size(self) -> float:
        """The bytes that a mount may keep on disk. No limit if none is known."""
        disk = self.disk_for_caches if self.vm and self.vm.disk_gib else math.inf
        return min(disk, self.cache_limit)

    @property
    def cache_limit(self) -> float:
        """What the setting `cache_size` allows each mount, whatever the disk."""
        limit = self.setting("cache_size", -1)
        return math.inf if limit < 0 else limit

    @property
    def disk_for_caches(self) -> float:
        """The bytes that all caches may fill. A negative `cache_size` is space to leave free."""
        return self.free_disk + min(0, self.setting("cache_size", -1))

    @property
    def free_disk(self) -> float:
        reserved = self.setting("reserved_free_disk_space", 150 * 2**20)
        return self.vm.disk_gib * 2**30 - reserved if self.vm else 0
