"""How much a mount's cache holds under given settings, and how much of that `prefetch` may fill."""

from collections.abc import Mapping
from typing import NamedTuple

from amlio.vocabulary.settings.table import SETTINGS
from amlio.vocabulary.settings.units import parse_size

_PRUNE_THRESHOLD = 0.9  # The runtime's own default. The guide says 1.0.
_BELOW_PRUNING = 0.9
PART_OF_ROOM = 4
"""Of data that does not fit its room, only this part of the room is filled: one in so many.

The script's own reads then evict what was read ahead, so reading more would fetch it twice.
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
    reserve = size("reserved_free_disk_space")

    in_blocks = value("block_based_cache_enabled", False) == "true"
    if in_blocks and value("block_file_cache_enabled", True) == "false":
        memory = size("memory_cache_size")
        lacking_for = None if memory else "block_file_cache_enabled"
        return Cache(memory, 0, int(100 * _BELOW_PRUNING), lacking_for)
    if not percent:
        return Cache(0, reserve, 0, "file_cache_prune_threshold")
    if SETTINGS["cache_size"].variable not in variables:
        return Cache(None, reserve, percent)
    limit = size("cache_size")
    if limit < 0:
        return Cache(None, max(reserve, -limit), percent)
    return Cache(limit, reserve, percent, None if limit else "cache_size")
