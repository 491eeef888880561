"""One trial of a sweep, and what it has reported."""

import math
import time
from collections.abc import Sequence

from amlio.backends import JobResult
from amlio.backends.local.processes import Ending
from amlio.backends.local.run import Run
from amlio.backends.local.sweeps.rules import Rules
from amlio.backends.local.sweeps.space import Point
from amlio.diagnostics import AmlioError

_SECONDS_BETWEEN_READINGS = 0.25


class Trial:
    def __init__(self, label: str, point: Point, run: Run, rules: Rules) -> None:
        self.label, self.point, self.run, self._rules = label, point, run, rules
        self.values: list[float] = []
        """The primary metric's values. Other threads read the list, so it is replaced whole."""
        self.result: JobResult | None = None
        self.unreadable: AmlioError | None = None
        """Why the latest reading of the metric failed."""
        self._stopped_at: int | None = None
        self._next_reading = 0.0
        self._judged_until = 1

    @property
    def scores(self) -> list[float]:
        return [self._rules.score(value) for value in self.values]

    @property
    def best_value(self) -> float | None:
        """The best value that the trial ever logged, by which Azure ML ranks it."""
        numbers = [value for value in self.values if not math.isnan(value)]
        return max(numbers, key=self._rules.score, default=None)

    @property
    def score(self) -> float | None:
        value = self.best_value
        return None if value is None else self._rules.score(value)

    @property
    def has_completed(self) -> bool:
        return self.result is not None and self.result.status == "Completed"

    @property
    def early_ending(self) -> Ending | None:
        """How it ends, once the policy has stopped it."""
        policy = self._rules.policy
        if policy is None or self._stopped_at is None:
            return None
        why = f"the {policy.kind} policy stopped it at report {self._stopped_at}"
        return Ending("Canceled", error=f"{why} of {self._rules.metric}")

    def read_metric(self) -> None:
        """Reads the primary metric's values, up to the report at which the policy stopped it."""
        try:
            self.values = self.run.history(self._rules.metric)[: self._stopped_at]
            self.unreadable = None
        except AmlioError as error:
            self.values, self.unreadable = [], error

    def check_policy(self, trials: Sequence["Trial"]) -> Ending | None:
        """How the trial ends, if the policy stops it now."""
        policy = self._rules.policy
        if policy and not self.early_ending and time.monotonic() >= self._next_reading:
            self.read_metric()
            others = [each.scores for each in list(trials) if each is not self]
            if interval := policy.first_stop(self.scores, others, self._judged_until):
                self._stopped_at, self.values = interval, self.values[:interval]
            # The latest is judged again, since trials that run beside it may yet come as far.
            self._judged_until = len(self.values)
            self._next_reading = time.monotonic() + _SECONDS_BETWEEN_READINGS
        return self.early_ending
