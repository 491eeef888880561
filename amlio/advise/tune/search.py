"""Finds the way in which a job reads its data fastest."""

import math
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from amlio.advise.tune import ranking
from amlio.advise.tune.access_patterns import Baseline
from amlio.advise.tune.candidates import (
    DOWNLOAD_STEPS,
    MOUNT_STEPS,
    Candidate,
    default_candidate,
    name_of,
)
from amlio.advise.tune.groups import Group, groups_of
from amlio.advise.tune.ranking import Runs, Trial
from amlio.advise.tune.readings import TracedReading
from amlio.advise.tune.real_data import RealData
from amlio.advise.tune.runner import TrialRunner
from amlio.advise.tune.same_work import SameWork
from amlio.advise.tune.trials import TrialCut, TrialFailed
from amlio.advise.tune.variants import Refused, Variants
from amlio.diagnostics import AmlioError, redact

_CANNOT_MATTER = "no gain is expected for the way the script reads"


class Tuned(NamedTuple):
    """The result of a search."""

    trials: list[Trial]
    """In the order of their first runs. The first is `default`."""
    best: Trial | None
    ties: list[Trial]
    """Others that cannot be told from the best."""
    skipped: dict[str, str]
    """Why, by the name of each trial that was not run."""
    readings: Mapping[str, TracedReading]
    cautions: list[str]
    """Why the best may not hold for the real job."""
    hardly_waits: bool
    searched_all: bool


class Tuner:
    def __init__(
        self,
        variants: Variants,
        runner: TrialRunner,
        budget: float,
        ran: Callable[[Trial], None],
        *,
        exhaustive: bool = False,
    ) -> None:
        """An `exhaustive` search traces nothing, and runs every candidate to its end."""
        self._variants = variants
        self._runner = runner
        self._ran = ran
        self._exhaustive = exhaustive
        self._job, self._default = variants.job, default_candidate(variants.job)
        if not self._default.access:
            message = "the job has no mounted or downloaded input, so there is nothing to tune"
            raise AmlioError(message, "give it a data input with `mode: ro_mount` or `download`")
        self._deadline = time.monotonic() + budget
        self._trials: list[Trial] = []
        self._skipped: dict[str, str] = {}
        self._unlikely: list[Candidate] = []
        self._readings: dict[str, TracedReading] = {}  # Filled by the first run.
        self._same_work = SameWork(variants, runner, self._readings)
        self._real = RealData(self._job, self._readings)
        self._slowest_overhead = 0.0

    def tune(self) -> Tuned:
        """Runs the search.

        The likely candidates always run; the budget limits searching and repeating.
        """
        self._run_default()
        groups = groups_of(self._job, self._readings, self._baseline())
        if self._trials[0].runs.error:
            self._add(self._variants.present)
        if self._tied():  # No setting helps a script that fails both with and without its own.
            for group in groups:
                self._try_strategies(group, is_alone=len(groups) == 1)
        self._add(self._variants.present)
        hardly_waits = all(group.causes_little_waiting for group in groups)
        searched_all = hardly_waits or self._search(groups)
        self._repeat_close_calls()
        self._add_what_costs_no_run()

        tied = self._tied()
        best = tied[0] if tied else None
        ties = [each for each in tied if each.runs is not tied[0].runs and not each.same_as]
        names = {trial.name for trial in self._trials}
        skipped = {name: why for name, why in self._skipped.items() if name not in names}
        fallback = next(iter(ranking.tied(self._sure_to_fit(), self._variants.present)), None)
        cautions = self._real.cautions(best, fallback) if best else []
        return Tuned(
            trials=self._trials,
            best=best,
            ties=ties,
            skipped=skipped,
            readings=self._readings,
            cautions=cautions,
            hardly_waits=hardly_waits,
            searched_all=searched_all,
        )

    def _run_default(self) -> None:
        """Runs `default`, which is never cut short, and learns from it how the script reads."""
        plan = self._variants.plan_of(self._default, despite_warnings=True)
        default = Trial("default", self._default, plan, Runs())
        traced = None if self._exhaustive else self._runner.trace(plan)
        if traced:
            for name, reading in traced.inputs.items():
                if name in self._default.access:
                    self._readings[name] = reading
        if traced and traced.is_comparable:
            default.runs.costs.append(traced.cost)
            self._ran(default)
        else:
            self._run(default)
        self._trials.append(default)

    def _baseline(self) -> Baseline:
        default = self._trials[0]
        seconds = default.seconds if default.runs.costs else math.inf
        return Baseline(seconds, self._runner.shaping, self._real.cache_room(default.plan.source))

    def _try_strategies(self, group: Group, *, is_alone: bool) -> None:
        """Tries each strategy on one group, starting from the best trial so far."""
        tied = self._tied()
        base = tied[0].candidate if tied else self._default
        about = "" if is_alone else f"for {', '.join(group.names)}, "
        for strategy, objection in group.strategies(self._job, exhaustive=self._exhaustive):
            candidate = base.with_strategy(strategy, group.names)
            if why := self._real.objection_to(candidate) or self._same_work.objection_to(candidate):
                self._skipped[name_of(candidate, self._job)] = why
            elif objection:
                self._skipped.setdefault(name_of(candidate, self._job), about + objection)
                self._unlikely.append(candidate)
            else:
                self._add(candidate)

    def _search(self, groups: list[Group]) -> bool:
        """Changes one setting at a time, each time from the best so far. False if time ran out."""
        for name, values in (MOUNT_STEPS | DOWNLOAD_STEPS).items():
            base = self._base_for(name)
            if base is None:
                continue
            if why := self._objection_to_searching(base, name, values, groups):
                self._skipped[name] = why
                continue
            for value in values:
                candidate = base.candidate.with_step(name, value)
                if not any(group.is_worth_a_step(name, value) for group in groups):
                    self._skipped[name_of(candidate, self._job)] = _CANNOT_MATTER
                elif not self._has_time_for(base, runs=3):  # Two are kept for a close call.
                    return False
                elif candidate.settings != base.candidate.settings:
                    self._add(candidate)
        return True

    def _base_for(self, setting: str) -> Trial | None:
        """The best trial that a setting applies to. A gain that is only noise is not built on."""
        ranked = ranking.fastest_first(self._trials)
        applies = [trial for trial in ranked if trial.candidate.is_affected_by(setting)]
        return ranking.tied(applies, self._variants.present)[0] if applies else None

    def _objection_to_searching(
        self, base: Trial, name: str, values: tuple[str, ...], groups: list[Group]
    ) -> str | None:
        if any(group.pattern is None for group in groups):
            return None
        if not any(group.is_worth_a_step(name, value) for group in groups for value in values):
            return _CANNOT_MATTER
        fastest = ranking.fastest_first(self._trials)[0]
        needed = sum(reading.bytes_read for reading in self._readings.values())
        least_seconds = needed / (self._runner.shaping.bytes_per_second or math.inf)
        if ranking.is_at_the_floor(fastest, least_seconds):
            return "the best trial already reads as fast as the store allows"
        if not ranking.is_close(fastest, base):
            return "the trials that it applies to are far behind"
        return None

    def _repeat_close_calls(self) -> None:
        while trial := ranking.to_repeat(self._trials, self._variants.present):
            if not self._has_time_for(trial):
                return
            self._run(trial)

    def _add_what_costs_no_run(self) -> None:
        for candidate in self._unlikely:
            if (twin := self._twin_of(candidate)) and twin.runs.are_measured:
                self._add(candidate)

    def _tied(self) -> list[Trial]:
        return ranking.tied(self._trials, self._variants.present)

    def _twin_of(self, candidate: Candidate) -> Trial | None:
        return next((t for t in self._trials if t.candidate.means_the_same_as(candidate)), None)

    def _add(self, candidate: Candidate) -> None:
        if any(trial.candidate == candidate for trial in self._trials):
            return
        name, twin = name_of(candidate, self._job), self._twin_of(candidate)
        try:
            plan = self._variants.plan_of(candidate)
        except Refused as refusal:
            self._skipped[name] = refusal.message
            return
        trial = Trial(name, candidate, plan, twin.runs if twin else Runs(), twin and twin.name)
        if twin is None:
            self._run(trial)
        self._trials.append(trial)

    def _run(self, trial: Trial) -> None:
        ranked, start = ranking.fastest_first(self._trials), time.monotonic()
        # Bad settings can hang the runtime.
        limit = round(60 + 10 * ranked[-1].seconds) if ranked else None
        is_first_run = not trial.runs.costs
        cut_after = self._lost_after(trial) if is_first_run and not self._exhaustive else None
        try:
            cost = self._runner.measure(trial.plan, limit, cut_after)
            overhead = time.monotonic() - start - cost.seconds
            self._same_work.check_cost(cost)
            if is_first_run:
                self._same_work.check_layout(trial.candidate)
        except TrialCut as cut:
            trial.runs.cut_after = cut.cost.seconds
        except TrialFailed as error:
            trial.runs.error = redact(str(error))
        else:
            trial.runs.costs.append(cost)
            self._slowest_overhead = max(self._slowest_overhead, overhead)
        self._ran(trial)

    def _lost_after(self, trial: Trial) -> float | None:
        """The seconds after which to stop a trial, or None if it has no rival yet.

        A mount is not cut short by a download that may not fit, as it may be needed instead.
        """
        rivals = self._trials if self._real.may_not_fit(trial.candidate) else self._sure_to_fit()
        ranked = ranking.fastest_first(rivals)
        return ranking.lost_after(ranked[0]) if ranked else None

    def _sure_to_fit(self) -> list[Trial]:
        return [trial for trial in self._trials if not self._real.may_not_fit(trial.candidate)]

    def _has_time_for(self, trial: Trial, runs: int = 1) -> bool:
        needed = runs * (trial.seconds + self._slowest_overhead)
        return time.monotonic() + needed <= self._deadline
