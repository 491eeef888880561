"""Which of a job's processes a loader reads for."""

import sys
import traceback
from typing import NamedTuple

from amlio.datasets.errors import DatasetError
from amlio.datasets.loading.options import checked_int
from amlio.runtime import amlio_runtime

_ACCELERATES_DEALERS = {"DataLoaderDispatcher", "IterableDatasetShard"}


class Place(NamedTuple):
    rank: int
    world_size: int


ALONE = Place(0, 1)


class Placement:
    """Finds the rank and the world size. It looks at each use, since ranks may start later."""

    def __init__(self, rank: int | None, world_size: int | None) -> None:
        self._rank = rank
        self._place = _completed(rank, world_size)
        self._is_fixed = world_size is not None

    def now(self) -> Place:
        if self._is_fixed:
            return self._place
        if self._rank is None and _accelerates_readers() & _ACCELERATES_DEALERS:
            self._place, self._is_fixed = ALONE, True
            return ALONE
        # A process group that has ended does not make its members the only rank.
        if _jobs_place() != ALONE:
            self._place = _completed(self._rank, None)
        return self._place


def _completed(rank: int | None, world_size: int | None) -> Place:
    """Checks the rank and the world size, and takes whichever is None from the job."""
    if world_size == 1 and rank is None:
        return ALONE
    if rank is None or world_size is None:
        job = _jobs_place()
        if world_size not in (None, job.world_size):
            message = f"world_size={world_size} is not the job's, so the rank is unknown"
            raise DatasetError(message, "pass both rank and world_size")
        world_size = job.world_size
        if rank is None:
            rank = job.rank
    place = Place(checked_int("rank", rank, 0), checked_int("world_size", world_size, 1))
    if place.rank >= place.world_size:
        raise DatasetError(f"there is no rank {rank} among {world_size}", "ranks count from 0")
    return place


def _jobs_place() -> Place:
    """This process's rank and world size.

    PyTorch's group is asked first, since spawned processes inherit the variables of their parent.
    """
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return Place(distributed.get_rank(), distributed.get_world_size())
    try:
        return Place(amlio_runtime.rank(), amlio_runtime.world_size())
    except RuntimeError as error:
        raise DatasetError(str(error), "pass both rank and world_size") from None


def is_first_rank_under_accelerate() -> bool:
    return bool(_accelerates_readers()) and _jobs_place().rank == 0


def _accelerates_readers() -> set[str]:
    """The names of Accelerate's classes that are reading the loader at this moment.

    Accelerate, and so Hugging Face's Trainer, deals an iterable's batches to the ranks itself.
    Given one rank's share, it would never see the others'. It tells the iterable nothing, so the
    callers are the only sign.
    """
    if "accelerate" not in sys.modules:
        return set()
    return {
        type(frame.f_locals.get("self")).__name__
        for frame, _ in traceback.walk_stack(None)
        if frame.f_globals.get("__name__") == "accelerate.data_loader"
    }
