"""How much a mount's cache holds under given settings, and how much of that `prefetch` may fill."""

from collections.abc import Mapping
from typing import NamedTuple

from amlio.vocabulary.settings.table import SETTINGS
from amlio.vocabulary.settings.units import parse_size

_PRUNE_THRESHOLD = 0.9  # The runtime's own default. Microsoft's documentation says 1.0.
_BELOW_PRUNING = 0.9
PART_OF_ROOM = 4
"""Of data that does not fit its room, only this part of the room is filled: one in so many.

More would be evicted before it is used or, in block mode, leave no room for what is read again.
"""


class Cache(NamedTuple):
    limit: int | None
    """In bytes. None if only the disk limits it."""
    leaves_free: int
    """Bytes of the disk that it never takes."""
    percent: int
    """How much of it `prefetch` may fill without making the runtime prune it."""
    lacking_for: str | None = None
    """The setting that leaves no cache at all, if one does."""

    def room(self, free_disk: float) -> float:
        """The bytes that can be read ahead whole. `runtime/read-ahead.sh` does the same sum."""
        size = max(0, free_disk - self.leaves_free)
        if self.limit is not None:
            size = min(size, self.limit)
        return size * self.percent / 100

    def read_ahead(self, size: float, free_disk: float) -> float:
        """How many bytes `prefetch: data` reads, of data of this size."""
        room = self.room(free_disk)
        return size if size <= room else room / PART_OF_ROOM


def cache_under(variables: Mapping[str, object]) -> Cache:
    """The cache of each mount of a job. Raises ValueError if a setting is invalid or bound."""

    def value(name: str, default: object) -> str:
        setting = SETTINGS[name]
        return setting.kind.convert(variables.get(setting.variable, default))

    def size(name: str) -> int:
        return parse_size(value(name, SETTINGS[name].default))

    threshold = min(float(value("file_cache_prune_threshold", _PRUNE_THRESHOLD)), _PRUNE_THRESHOLD)
    percent = int(100 * threshold * _BELOW_PRUNING)
    limit = size("cache_size") if SETTINGS["cache_size"].variable in variables else None
    leaves_free = size("reserved_free_disk_space")
    if limit is not None and limit < 0:
        leaves_free = max(leaves_free, -limit)
        limit = None

    in_blocks = value("block_based_cache_enabled", False) == "true"
    if in_blocks and value("block_file_cache_enabled", True) == "false":
        turned_off_by = "block_file_cache_enabled"
    elif limit == 0:
        turned_off_by = "cache_size"
    elif percent == 0:
        turned_off_by = "file_cache_prune_threshold"
    else:
        return Cache(limit, leaves_free, percent)
    # Without a cache on disk, block mode still has one in memory.
    memory = size("memory_cache_size") if in_blocks else 0
    return Cache(memory, 0, int(100 * _BELOW_PRUNING), None if memory else turned_off_by)
