"""Finds the settings under which a job reads its data fastest."""

import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from amlio.advise.tune.trials import TrialFailed
from amlio.backends.local.run import Cost
from amlio.compiler import CommandPlan
from amlio.diagnostics import AmlioError, redact
from amlio.vocabulary import modes
from amlio.vocabulary.settings import BLOCK_MODE, PROFILES, SETTINGS, Profile

_MOUNT_SEARCH = {
    "read_block_size": ("256KB", "8MB"),
    "read_buffer_block_count": ("4", "80"),
    "read_threads": ("8", "128"),
}
_DOWNLOAD_SEARCH = {"thread_count": ("16", "128"), "downloader_threads": ("16", "128")}
_CLOSE_CALL = 1.25
"""A trial within this factor of the fastest is run again."""
_NOISE_SHARE, _NOISE_SECONDS = 0.1, 0.05
_MOST_RUNS = 3

Measure = Callable[[Mapping[str, str], int | None], Cost]
"""Runs the job with these variables and this time limit. Raises TrialFailed."""


@dataclass
class Runs:
    costs: list[Cost] = field(default_factory=list)
    error: str | None = None

    @property
    def times(self) -> list[float]:
        return [cost.seconds for cost in self.costs]

    @property
    def median(self) -> Cost:
        _, requests, sizes = zip(*self.costs, strict=True)
        middle = statistics.median_low
        return Cost(statistics.median(self.times), middle(requests), middle(sizes))


class Trial(NamedTuple):
    name: str
    settings: Mapping[str, str]
    profile: Profile | None
    """The one that the settings start from."""
    runs: Runs
    """Shared by trials whose settings mean the same."""
    same_as: str | None = None


class Tuned(NamedTuple):
    trials: list[Trial]
    best: Trial | None
    ties: list[Trial]
    """Others that cannot be told from the best."""
    searched_all: bool


def tuned_variables(plan: CommandPlan) -> set[str]:
    """Those that trials vary. The job's other settings, such as a cache limit, stay in force."""
    names = {SETTINGS[name].variable for name in _search_space(plan)}
    return names.union(*(profile.variables for profile in fitting_profiles(plan)))


def fitting_profiles(plan: CommandPlan) -> list[Profile]:
    mounts, downloads = _modes(plan)
    profiles = plan.source.project.profiles.values()
    return [each for each in profiles if (mounts if each.needs_mount else downloads)]


def _modes(plan: CommandPlan) -> tuple[bool, bool]:
    used = {port.mode for port in plan.source.data_inputs}
    return bool(used & {*modes.MOUNT_MODES}), bool(used & {*modes.DOWNLOAD_MODES})


def _search_space(plan: CommandPlan) -> dict[str, tuple[str, str]]:
    mounts, downloads = _modes(plan)
    return (_MOUNT_SEARCH if mounts else {}) | (_DOWNLOAD_SEARCH if downloads else {})


class Tuner:
    def __init__(
        self, plan: CommandPlan, measure: Measure, budget: float, ran: Callable[[Trial], None]
    ) -> None:
        if not any(_modes(plan)):
            message = "the job has no mounted or downloaded input, so there is nothing to tune"
            raise AmlioError(message, "give it a data input with `mode: ro_mount` or `download`")
        self._plan, self._measure, self._ran = plan, measure, ran
        varied, variables = tuned_variables(plan), plan.job.variables
        self._fixed = {name: value for name, value in variables.items() if name not in varied}
        self._current = {name: value for name, value in variables.items() if name in varied}
        self._deadline = time.monotonic() + budget
        self._trials: list[Trial] = []
        self._slowest_overhead = 0.0

    def tune(self) -> Tuned:
        """The defaults and the profiles always run; the budget limits searching and repeating."""
        self._add("default", {}, None)
        for profile in fitting_profiles(self._plan):
            self._add(profile.name, profile.variables, profile)
        if all(trial.settings != self._current for trial in self._trials):
            self._add("current", self._current, None)
        if not self._working():
            return Tuned(self._trials, None, [], searched_all=False)
        searched_all = self._search()
        self._repeat_close_calls()
        fastest = self._working()[0]
        tied = [
            trial for trial in self._trials if not trial.runs.error and _is_noise(fastest, trial)
        ]
        # Of equals, leave the job as it is, or else take the simplest, which came first.
        best = next((trial for trial in tied if trial.settings == self._current), tied[0])
        ties = [trial for trial in tied if trial.runs is not best.runs and not trial.same_as]
        return Tuned(self._trials, best, ties, searched_all)

    def _working(self) -> list[Trial]:
        """Fastest first."""
        distinct = (trial for trial in self._trials if not trial.runs.error and not trial.same_as)
        return sorted(distinct, key=lambda trial: trial.runs.median.seconds)

    def _add(self, name: str, settings: Mapping[str, str], profile: Profile | None) -> None:
        twin = next((t for t in self._trials if _meaning(t.settings) == _meaning(settings)), None)
        trial = Trial(name, settings, profile, twin.runs if twin else Runs(), twin and twin.name)
        if twin is None:
            self._run(trial)
        self._trials.append(trial)

    def _run(self, trial: Trial) -> None:
        working, start = self._working(), time.monotonic()
        # Bad settings can hang the runtime.
        limit = round(60 + 10 * working[-1].runs.median.seconds) if working else None
        try:
            cost = self._measure({**self._fixed, **trial.settings}, limit)
        except TrialFailed as error:
            trial.runs.error = redact(str(error))
        else:
            trial.runs.costs.append(cost)
            self._slowest_overhead = max(
                self._slowest_overhead, time.monotonic() - start - cost.seconds
            )
        self._ran(trial)

    def _has_time_for(self, trial: Trial, runs: int = 1) -> bool:
        needed = runs * (trial.runs.median.seconds + self._slowest_overhead)
        return time.monotonic() + needed <= self._deadline

    def _search(self) -> bool:
        """Changes one setting at a time, each time from the fastest so far."""
        for name, base, value in self._steps():
            if not self._has_time_for(base, runs=3):  # Two are kept for repeating a close call.
                return False
            variable, text = SETTINGS[name].variable, SETTINGS[name].kind.convert(value)
            settings = {**base.settings, variable: text}
            if all(trial.settings != settings for trial in self._trials):
                self._add(f"{base.name} +{name}={value}", settings, base.profile)
        return True

    def _steps(self) -> Iterator[tuple[str, Trial, str]]:
        for name, values in _search_space(self._plan).items():
            working = self._working()
            if name in _MOUNT_SEARCH:  # These matter only in block mode.
                working = [t for t in working if t.settings.get(BLOCK_MODE.variable) == "true"]
            # A step that gained no more than noise is not built on.
            base = next(
                (t for t in self._trials if t in working and _is_noise(working[0], t)), None
            )
            yield from ((name, base, value) for value in values if base)

    def _repeat_close_calls(self) -> None:
        for runs in range(1, _MOST_RUNS):
            working = self._working()
            limit = working[0].runs.median.seconds * _CLOSE_CALL + _NOISE_SECONDS if working else 0
            close = [trial for trial in working if trial.runs.median.seconds <= limit]
            for trial in close if len(close) > 1 else ():
                # A failure takes a trial out, so the last that works is not put at risk.
                if (
                    len(trial.runs.costs) == runs
                    and len(self._working()) > 1
                    and self._has_time_for(trial)
                ):
                    self._run(trial)


def _meaning(settings: Mapping[str, str]) -> dict[str, str]:
    """Whole-file mode is the runtime's default."""
    whole_files = PROFILES["random-seek"].variables.items()
    return {name: value for name, value in settings.items() if (name, value) not in whole_files}


def _is_noise(fastest: Trial, other: Trial) -> bool:
    a, b = fastest.runs, other.runs
    repeated = min(len(a.costs), len(b.costs)) > 1
    factor = 1 + _NOISE_SHARE if repeated else _CLOSE_CALL
    return b.median.seconds <= a.median.seconds * factor + _NOISE_SECONDS or min(b.times) <= max(
        a.times
    )
