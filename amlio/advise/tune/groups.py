"""Sorts a job's inputs into groups that are read alike, each with the moves worth trying on it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from amlio.advise.tune import habits
from amlio.advise.tune.candidates import Access, Move, every_move, tuned_inputs
from amlio.advise.tune.habits import Baseline, Habit
from amlio.advise.tune.readings import Reading
from amlio.spec import CommandJob
from amlio.vocabulary.settings.profiles import preferred_to

_HARDLY = 0.05
"""A share of the time that is too small for any gain to stand out from noise."""


class Group(NamedTuple):
    names: list[str]
    is_mounted: bool
    habit: Habit | None
    """None if it is not known how they are read, so that everything must be tried."""
    waiting: float
    """The share of the time that is spent waiting for them, or 1 if that is not known."""

    @property
    def is_copy(self) -> bool:
        return self.habit is not None and self.habit.is_copy

    @property
    def is_hardly_awaited(self) -> bool:
        return self.waiting < _HARDLY and not self.is_copy

    def moves(self, job: CommandJob, *, exhaustive: bool) -> Iterator[tuple[Move, str | None]]:
        """Every move, the likeliest first, each with the reason to skip it if there is one."""
        moves = every_move(job)
        for move in habits.likeliest_first(moves, self.habit) if self.habit else moves:
            keeps_the_mode = move.is_mount == self.is_mounted
            is_asked_for = (
                habits.is_the_users(move.profile) and keeps_the_mode and not move.prefetch
            )
            if self.habit is None and move.is_mount and not self.is_mounted and not exhaustive:
                yield move, "no trace shows whether the script writes into its download"
            elif self.habit is None or is_asked_for:
                yield move, None
            elif self.is_copy:
                yield move, "the input is a plain copy here, on which no setting acts"
            elif self.is_hardly_awaited:
                yield move, "the script hardly waits for data"
            elif objection := habits.objection_to(move, self.habit):
                yield move, objection
            else:
                alone = None if move.prefetch else move.profile
                better = alone and preferred_to(alone.name, job.project.profiles)
                yield move, f"{better.name} is tried in its place" if better else None

    def is_worth_a_step(self, name: str, value: str) -> bool:
        if self.habit is None:
            return True
        if self.is_copy or self.is_hardly_awaited:
            return False
        return habits.is_worth_a_step(name, value, self.habit)


def groups_of(job: CommandJob, readings: Mapping[str, Reading], baseline: Baseline) -> list[Group]:
    """Those that the script waits for longest come first."""
    names: dict[tuple[bool, Habit | None], list[str]] = {}
    for port in tuned_inputs(job):
        is_mounted, habit = Access.of(port).is_mount, None
        if reading := readings.get(port.name):
            habit = habits.habit_of(reading, baseline)
        names.setdefault((is_mounted, habit), []).append(port.name)
    groups = []
    for (is_mounted, habit), members in names.items():
        waiting = sum(readings[name].waiting for name in members) if habit else 1
        groups.append(Group(members, is_mounted, habit, waiting))
    return sorted(groups, key=lambda group: -group.waiting)
