"""Sorts a job's inputs into groups that are read alike, each with its strategies to try."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from amlio.advise.tune import access_patterns
from amlio.advise.tune.access_patterns import AccessPattern, Baseline
from amlio.advise.tune.candidates import Access, Strategy, every_strategy, tuned_inputs
from amlio.advise.tune.readings import TracedReading
from amlio.spec import CommandJob
from amlio.vocabulary.settings.profiles import preferred_to

_LITTLE_WAITING = 0.05
"""A share of the time that is too small for any gain to stand out from noise."""


class Group(NamedTuple):
    """Inputs that the script reads alike, and that trials therefore change together."""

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
        if self.pattern:
            strategies = access_patterns.likeliest_first(strategies, self.pattern)
        for strategy in strategies:
            yield strategy, None if exhaustive else self._objection_to(strategy, job)

    def _objection_to(self, strategy: Strategy, job: CommandJob) -> str | None:
        if self.pattern is None:
            if strategy.is_mount and not self.is_mounted:
                return "no trace shows whether the script writes into its download"
            return None
        profile_alone = None if strategy.prefetch else strategy.profile
        if access_patterns.is_the_users(profile_alone) and strategy.is_mount == self.is_mounted:
            return None
        if self.is_copy:
            return "the input is copied on your machine, not mounted, so no setting acts on it"
        if self.causes_little_waiting:
            return "the script hardly waits for data"
        if objection := access_patterns.objection_to(strategy, self.pattern):
            return objection
        better = profile_alone and preferred_to(profile_alone.name, job.project.profiles)
        return f"{better.name} is tried in its place" if better else None

    def is_worth_a_step(self, name: str, value: str) -> bool:
        if self.pattern is None:
            return True
        if self.is_copy or self.causes_little_waiting:
            return False
        return access_patterns.is_worth_a_step(name, value, self.pattern)


def groups_of(
    job: CommandJob, readings: Mapping[str, TracedReading], baseline: Baseline
) -> list[Group]:
    """The job's groups of inputs, those that the script waits for longest first."""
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
