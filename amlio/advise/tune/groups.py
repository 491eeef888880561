"""Sorts a job's inputs into groups that are read alike, each with its strategies to try."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from amlio.advise.tune import access_patterns
from amlio.advise.tune.access_patterns import AccessPattern, Baseline
from amlio.advise.tune.candidates import Access, Strategy, every_strategy, tuned_inputs
from amlio.advise.tune.readings import Reading
from amlio.spec import CommandJob
from amlio.vocabulary.settings.profiles import preferred_to

_LITTLE_WAITING = 0.05
"""A share of the time that is too small for any gain to stand out from noise."""


class Group(NamedTuple):
    names: list[str]
    is_mounted: bool
    pattern: AccessPattern | None
    """None if it is not known how they are read, so that everything must be tried."""
    waiting: float
    """The share of the time that is spent waiting for them, or 1 if that is not known."""

    @property
    def is_copy(self) -> bool:
        return self.pattern is not None and self.pattern.is_copy

    @property
    def causes_little_waiting(self) -> bool:
        return self.waiting < _LITTLE_WAITING and not self.is_copy

    def strategies(
        self, job: CommandJob, *, exhaustive: bool
    ) -> Iterator[tuple[Strategy, str | None]]:
        """Every strategy, the likeliest first, each with the reason to skip it if there is one."""
        strategies = every_strategy(job)
        for strategy in (
            access_patterns.likeliest_first(strategies, self.pattern)
            if self.pattern
            else strategies
        ):
            keeps_the_mode = strategy.is_mount == self.is_mounted
            is_asked_for = (
                access_patterns.is_the_users(strategy.profile)
                and keeps_the_mode
                and not strategy.prefetch
            )
            if (
                self.pattern is None
                and strategy.is_mount
                and not self.is_mounted
                and not exhaustive
            ):
                yield strategy, "no trace shows whether the script writes into its download"
            elif self.pattern is None or is_asked_for:
                yield strategy, None
            elif self.is_copy:
                yield strategy, "the input is a plain copy here, on which no setting acts"
            elif self.causes_little_waiting:
                yield strategy, "the script hardly waits for data"
            elif objection := access_patterns.objection_to(strategy, self.pattern):
                yield strategy, objection
            else:
                alone = None if strategy.prefetch else strategy.profile
                better = alone and preferred_to(alone.name, job.project.profiles)
                yield strategy, f"{better.name} is tried in its place" if better else None

    def is_worth_a_step(self, name: str, value: str) -> bool:
        if self.pattern is None:
            return True
        if self.is_copy or self.causes_little_waiting:
            return False
        return access_patterns.is_worth_a_step(name, value, self.pattern)


def groups_of(job: CommandJob, readings: Mapping[str, Reading], baseline: Baseline) -> list[Group]:
    """Those that the script waits for longest come first."""
    names: dict[tuple[bool, AccessPattern | None], list[str]] = {}
    for port in tuned_inputs(job):
        is_mounted, pattern = Access.of(port).is_mount, None
        if reading := readings.get(port.name):
            pattern = access_patterns.pattern_of(reading, baseline)
        names.setdefault((is_mounted, pattern), []).append(port.name)
    groups = []
    for (is_mounted, pattern), members in names.items():
        waiting = sum(readings[name].waiting for name in members) if pattern else 1
        groups.append(Group(members, is_mounted, pattern, waiting))
    return sorted(groups, key=lambda group: -group.waiting)
