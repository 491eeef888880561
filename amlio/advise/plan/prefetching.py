"""What `prefetch` brings to a node: which copies, and how much of them the cache has room for."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from amlio.advise.plan.counting import Size
from amlio.advise.plan.spreading import copies_by_node, copy_share
from amlio.spec import CommandJob
from amlio.spec.tuning import keeps_names, mount_cache
from amlio.vocabulary import modes
from amlio.vocabulary.settings import Cache

_DISK_BLOCK = 4096


class Prefetch(NamedTuple):
    """What `prefetch` does for one input, on the node that picks the most replicas or shards."""

    kind: str
    copies: int = 1
    """The replicas or shards that the node's ranks pick. Each is walked by itself."""
    copy_share: float = 1
    """The part of the input that one copy holds."""
    part: float = 0
    """The part of each copy whose data is read ahead."""

    @property
    def listed(self) -> float:
        """What the node lists, as a multiple of the input."""
        return self.copies * self.copy_share

    @property
    def fetched(self) -> float:
        """What the node reads ahead, as a multiple of the input."""
        return self.listed * self.part

    def beyond(self, share: float) -> float:
        """What it reads ahead that the script does not need, if that needs `share` of the input."""
        return max(0, self.listed - share) * self.part


def prefetches(
    job: CommandJob, sizes: Mapping[str, Size | None], free_disk: float
) -> dict[str, Prefetch]:
    """The inputs whose `prefetch` has an effect. `free_disk` is what the downloads leave."""
    cache, found, on_disk = mount_cache(job), {}, 0.0
    for port in job.data_inputs:
        if not port.prefetch or port.mode not in (*modes.MOUNT_MODES, None):
            continue
        if job.distribution.type == "ray" and job.nodes > 1:
            continue  # Only the head node runs the command, and the others set the pace.
        if port.prefetch == "names" and not keeps_names(job):
            continue
        # As in the compiler: where the cache is not known, no data is read.
        kind = port.prefetch if cache else "names"
        ahead = Prefetch(kind, max(copies_by_node(job, port)), copy_share(port))
        size = sizes[port.name]
        if cache and kind == "data":
            part = _part(size, ahead.copy_share, cache, free_disk) if size else 1
            ahead = ahead._replace(part=part)
            on_disk += ahead.fetched * _on_disk(size) if size else 0
        found[port.name] = ahead

    # Each takes all of the disk to be its own, and they stop together when it fills up.
    room = cache._replace(limit=None).room(free_disk) if cache else 0
    if on_disk <= room:
        return found
    return {name: each._replace(part=each.part * room / on_disk) for name, each in found.items()}


def _part(size: Size, share: float, cache: Cache, free_disk: float) -> float:
    """The part of one copy that the cache has room to read ahead, from 0 to 1."""
    whole = _on_disk(size) * share
    ahead = cache.read_ahead(whole, free_disk)
    if ahead >= whole:
        return 1
    file = _on_disk(size) / size.assumed_files
    return ahead // file * file / whole  # No file is read in part.


def _on_disk(size: Size) -> int:
    """The bytes that the files take on a disk, where each takes whole blocks."""
    return size.assumed_files * math.ceil(size.mean_file / _DISK_BLOCK) * _DISK_BLOCK
