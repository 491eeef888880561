"""How the rest of an epoch is cut into steps, of which every rank takes as many."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, chain, islice, repeat

from amlio.datasets.loading.ranks import Place
from amlio.datasets.loading.rounding import divide_up


@dataclass(frozen=True)
class Steps(ABC):
    total: int
    """The samples of the epoch or, with `pack`, its blocks."""
    place: Place
    batch_size: int
    drop_last: bool
    may_repeat: bool
    """Whether a rank that has nothing left reads a sample again. If not, that step is dropped."""
    done: int
    """How far the epoch has come, as a saved state counts it."""

    @abstractmethod
    def __len__(self) -> int:
        """The number of steps that are left."""

    @abstractmethod
    def sizes(self) -> Iterator[int]:
        """The size of this rank's batch in each step that is left."""

    @abstractmethod
    def marks(self) -> Iterator[int]:
        """The value of `done` after each step that is left."""

    @abstractmethod
    def left_out(self) -> int:
        """How many of `total` no rank gets to."""

    @property
    def job_batch(self) -> int:
        return self.batch_size * self.place.world_size

    def _steps_for(self, samples: int) -> int:
        if self.drop_last or (self._runs_short(samples) and not self.may_repeat):
            return samples // self.job_batch
        return divide_up(samples, self.job_batch)

    def _runs_short(self, samples: int) -> bool:
        """Whether some rank would have no sample for the last step, however they are shared."""
        steps = divide_up(samples, self.job_batch)
        return samples < steps * self.place.world_size


class ShareSteps(Steps):
    """The steps when each rank has a share of the epoch to itself. `done` counts steps."""

    def __len__(self) -> int:
        return max(self._steps_for(self.total) - self.done, 0)

    def sizes(self) -> Iterator[int]:
        full, rest = self._batches()
        return islice(chain(repeat(self.batch_size, full), rest), self.done, None)

    def marks(self) -> Iterator[int]:
        return iter(range(self.done + 1, self.done + len(self) + 1))

    def left_out(self) -> int:
        return max(self.total - self._steps_for(self.total) * self.job_batch, 0)

    @property
    def share(self) -> range:
        rank, world_size = self.place
        return range(self.total * rank // world_size, self.total * (rank + 1) // world_size)

    def taken(self, steps: int) -> int:
        """This rank's samples in the epoch's first `steps`. At most one more than its share."""
        full, rest = self._batches()
        return min(steps, full) * self.batch_size + sum(rest[: max(steps - full, 0)])

    def _batches(self) -> tuple[int, list[int]]:
        """How many full batches this rank takes, and the sizes of the rest.

        A rank that is a sample short splits its last batch, so that it takes as many steps as the
        others. Only if that cannot be done do the sizes add up to more than its share.
        """
        steps, size = self._steps_for(self.total), self.batch_size
        if not steps:
            return 0, []
        last = max(len(self.share), 1) - (steps - 1) * size
        if last > 0:
            return steps - 1, [min(last, size)]
        if size == 1:
            return steps, []
        return steps - 2, [size - size // 2, size // 2]


class GlobalSteps(Steps):
    """The steps of an elastic run, where all ranks share one order. `done` counts samples."""

    def __len__(self) -> int:
        return self._steps_for(max(self.total - self.done, 0))

    def sizes(self) -> Iterator[int]:
        full, rest = self.job_batches()
        return chain(repeat(self.batch_size, full), (len(self.own_part(size)) for size in rest))

    def marks(self) -> Iterator[int]:
        full, rest = self.job_batches()
        ends = accumulate(chain(repeat(self.job_batch, full), rest))
        return (self.done + end for end in ends)

    def left_out(self) -> int:
        return max(self.total - self.done - len(self) * self.job_batch, 0)

    def job_batches(self) -> tuple[int, list[int]]:
        """How many steps are full, and how many samples all ranks together take in the rest."""
        steps, world_size = len(self), self.place.world_size
        left = self.total - self.done
        last = left - (steps - 1) * self.job_batch
        if not steps or last >= self.job_batch:
            return steps, []
        if last >= world_size or self._runs_short(left):
            return steps - 1, [last]
        # The step before gives up just enough for each rank to have a sample in the last.
        return steps - 2, [self.job_batch + last - world_size, world_size]

    def own_part(self, size: int) -> range:
        """This rank's places in a step of `size` samples. With too few, ranks share one."""
        rank, world_size = self.place
        start = size * rank // world_size
        return range(start, max(size * (rank + 1) // world_size, start + 1))
