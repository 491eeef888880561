"""The early-termination policies, as Azure ML documents them.

Each report of the primary metric is an interval. At an interval, a trial is compared with all
that have come as far, by what they had reported until then. Here, higher scores are always better.
"""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

Scores = Sequence[float]


class Policy(NamedTuple):
    kind: str
    evaluation_interval: int = 1
    delay_evaluation: int = 0
    slack_factor: float = 0
    slack_amount: float = 0
    truncation_percentage: float = 0
    is_minimizing: bool = False
    """The scores are then the metric's values with their signs turned."""

    def first_stop(self, own: Scores, others: Sequence[Scores], since: int = 1) -> int | None:
        """The first interval, from `since` on, at which the policy stops the trial."""
        for interval in range(max(since, self.delay_evaluation, 1), len(own) + 1):
            if interval % self.evaluation_interval:
                continue
            rivals = [each[:interval] for each in others if len(each) >= interval]
            if rivals and self._stops(own[:interval], rivals):
                return interval
        return None

    def _stops(self, own: Scores, rivals: list[Scores]) -> bool:
        if self.kind == "bandit":
            return self._is_beyond_the_slack(max(own), max(map(max, rivals)))
        if self.kind == "median_stopping":
            return _is_below_the_median(own, rivals)
        return self._is_truncated(own, rivals)

    def _is_truncated(self, own: Scores, rivals: list[Scores]) -> bool:
        """Whether the trial, with all that are no better, fits in the share that is stopped."""
        to_stop = (len(rivals) + 1) * self.truncation_percentage // 100
        no_better = 1 + sum(each[-1] <= own[-1] for each in rivals)
        return no_better <= to_stop

    def _is_beyond_the_slack(self, own: float, best: float) -> bool:
        if not self.slack_factor or not math.isfinite(own):
            return _is_below(own + self.slack_amount, best)
        # The factor is the ratio of the larger value of the metric to the smaller.
        smaller = best if self.is_minimizing else own
        return _is_below(own + abs(smaller) * self.slack_factor, best)


def _is_below_the_median(own: Scores, rivals: list[Scores]) -> bool:
    """Whether the trial's best score is below the median of every trial's average."""
    averages = []
    for scores in (own, *rivals):
        if finite := [score for score in scores if math.isfinite(score)]:
            averages.append(statistics.fmean(finite))
    return bool(averages) and _is_below(max(own), statistics.median(averages))


def _is_below(score: float, limit: float) -> bool:
    """Whether the score is below the limit by more than a rounding error."""
    return score < limit and not math.isclose(score, limit)
