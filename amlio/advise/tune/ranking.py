"""Trials with their runs: which is best, which tie with it, and which need another run."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from amlio.advise.tune.candidates import Candidate
from amlio.backends.local.run import Cost
from amlio.compiler import CommandPlan

_NOISE_SHARE, _NOISE_SECONDS = 0.1, 0.05
"""A tie lets the simpler trial win, so the larger of these is the most that a tie can cost."""
_CLOSE_CALL = 1.25
"""A trial within this factor of the fastest is worth another run."""
_NEAR_THE_FLOOR = 1.15
_ONE_RUN_SHARE, _ONE_RUN_SECONDS = 0.05, 0.5
"""How far single runs differ by chance. Start-up is much of that, so long runs differ less."""
_LOST, _LOST_SECONDS = 1.5, 1.0
_MOST_RUNS = 3


@dataclass
class Runs:
    costs: list[Cost] = field(default_factory=list)
    """Of those that ran to their end."""
    error: str | None = None
    cut_after: float | None = None
    """The seconds after which the first run was stopped, as it had lost."""

    @property
    def are_measured(self) -> bool:
        return self.error is None and self.cut_after is None

    @property
    def times(self) -> list[float]:
        return [cost.seconds for cost in self.costs]

    @property
    def median(self) -> Cost:
        return Cost(
            seconds=statistics.median(self.times),
            requests=statistics.median_low(cost.requests for cost in self.costs),
            bytes=statistics.median_low(cost.bytes for cost in self.costs),
        )


class Trial(NamedTuple):
    name: str
    candidate: Candidate
    plan: CommandPlan
    runs: Runs
    """Shared by trials whose settings mean the same."""
    same_as: str | None = None

    @property
    def seconds(self) -> float:
        return self.runs.median.seconds


def fastest_first(trials: Sequence[Trial]) -> list[Trial]:
    """The trials that ran to their end, by time. Of those that share runs, only the first."""
    distinct = (trial for trial in trials if trial.runs.are_measured and not trial.same_as)
    return sorted(distinct, key=lambda trial: trial.seconds)


def lost_after(fastest: Trial) -> float:
    """The seconds after which another trial can no longer win or tie."""
    return fastest.seconds * _LOST + _LOST_SECONDS


def is_close(fastest: Trial, other: Trial) -> bool:
    return _is_within(_CLOSE_CALL, fastest, other)


def is_at_the_floor(fastest: Trial, least_seconds: float) -> bool:
    """Whether even a trial that took the least possible time would gain little on it."""
    return fastest.seconds <= least_seconds * _NEAR_THE_FLOOR


def tied(trials: Sequence[Trial], present: Candidate) -> list[Trial]:
    """The trials that cannot be told from the fastest, with the one to choose first."""
    ranked = fastest_first(trials)
    return [each for each in _simplest_first(trials, present) if _is_noise(ranked[0], each)]


def to_repeat(trials: Sequence[Trial], present: Candidate) -> Trial | None:
    """A trial whose next run could change the choice, if there is one.

    That is so while a simpler trial than the fastest is close to it, but not plainly its equal.
    One short run does not make that plain.
    """
    ranked = fastest_first(trials)
    if len(ranked) < 2:  # A failure takes a trial out, so the last that works is not put at risk.
        return None
    fastest = ranked[0]
    rivals: list[Trial] = []
    for trial in _simplest_first(trials, present):
        if not is_close(fastest, trial) or _has_lost_twice(fastest, trial):
            continue
        if _is_within(1 + _NOISE_SHARE / 2, fastest, trial):
            if not rivals and _may_have_been_lucky(fastest, trial):
                return trial
            break
        rivals.append(trial)
    if not rivals:
        return None
    unsure = [each for each in (fastest, *rivals) if len(each.runs.costs) < _MOST_RUNS]
    return min(unsure, key=lambda trial: len(trial.runs.costs), default=None)


def _simplest_first(trials: Sequence[Trial], present: Candidate) -> list[Trial]:
    """Sorts measured trials by how much they change the job. Of equals, the earlier is first."""

    def extent(trial: Trial) -> tuple[int, ...]:
        new = trial.candidate
        return (
            new != present,
            sum(each.mode != present.access[name].mode for name, each in new.access.items()),
            sum(each.prefetch == "data" for each in new.access.values()),
            sum(each.prefetch is not None for each in new.access.values()),
            len(new.steps),
            any(profile not in new.profiles for profile in present.profiles),
            len(new.profiles),
        )

    return sorted((trial for trial in trials if trial.runs.are_measured), key=extent)


def _is_within(factor: float, fastest: Trial, other: Trial) -> bool:
    return other.seconds <= _upper_bound(factor, fastest.seconds)


def _upper_bound(factor: float, seconds: float) -> float:
    return max(seconds * factor, seconds + _NOISE_SECONDS)


def _are_repeated(*trials: Trial) -> bool:
    return all(len(trial.runs.costs) > 1 for trial in trials)


def _may_have_been_lucky(fastest: Trial, other: Trial) -> bool:
    """Whether it would win a tie on one run so short that chance is much of its time."""
    is_short = other.seconds * _NOISE_SHARE < _ONE_RUN_SECONDS
    return other.seconds > fastest.seconds and is_short and not _are_repeated(other)


def _has_lost_twice(fastest: Trial, other: Trial) -> bool:
    """Whether no further run could bring their medians within noise."""
    bound = _upper_bound(1 + _NOISE_SHARE, max(fastest.runs.times))
    return _are_repeated(fastest, other) and min(other.runs.times) > bound


def _is_noise(fastest: Trial, other: Trial) -> bool:
    if not _is_within(1 + _NOISE_SHARE, fastest, other):
        return False
    by_chance = fastest.seconds * (1 + _ONE_RUN_SHARE) + _ONE_RUN_SECONDS
    return _are_repeated(fastest, other) or other.seconds <= by_chance
