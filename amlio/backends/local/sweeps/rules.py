"""What a sweep aims for and when it ends, with the bindings of a sweep step filled in."""

import math
from typing import Any, NamedTuple

from amlio.backends.local.refusals import known_count, refusal
from amlio.backends.local.sweeps.policies import Policy
from amlio.diagnostics import shown
from amlio.spec.bindings import bound_literal
from amlio.spec.graph import Step
from amlio.spec.search import MOST_TRIALS, Search
from amlio.spec.shapes import is_bound
from amlio.spec.spots import Spot


class Rules(NamedTuple):
    metric: str
    is_minimizing: bool
    policy: Policy | None
    most_trials: int
    most_at_once: int
    timeout: int | None

    def score(self, value: float) -> float:
        """A metric's value as a score, for which higher is always better. NaN is the worst."""
        if math.isnan(value):
            return -math.inf
        return -value if self.is_minimizing else value


def read_rules(step: Step, search: Search) -> Rules:
    limits = search.limits
    is_minimizing = str(_value(step, search.objective.at("goal"))).lower() == "minimize"
    return Rules(
        metric=str(_value(step, search.objective.at("primary_metric")) or ""),
        is_minimizing=is_minimizing,
        policy=_policy(step, search.early_termination.spot, is_minimizing),
        most_trials=known_count(step, limits.at("max_total_trials")) or MOST_TRIALS,
        most_at_once=known_count(step, limits.at("max_concurrent_trials")) or MOST_TRIALS,
        timeout=known_count(step, limits.at("timeout")),
    )


def _policy(step: Step, policy: Spot, is_minimizing: bool) -> Policy | None:
    if not policy.mapping:
        return None
    return Policy(
        kind=str(_value(step, policy.at("type"))).lower(),
        evaluation_interval=known_count(step, policy.at("evaluation_interval")) or 1,
        delay_evaluation=known_count(step, policy.at("delay_evaluation")) or 0,
        slack_factor=_number(step, policy.at("slack_factor")),
        slack_amount=_number(step, policy.at("slack_amount")),
        truncation_percentage=_number(step, policy.at("truncation_percentage")),
        is_minimizing=is_minimizing,
    )


def _number(step: Step, spot: Spot) -> float:
    value = _value(step, spot)
    try:
        return float(value or 0)
    except ValueError as error:
        message = f"`{spot.route[-1]}` cannot be {shown(value)}"
        raise refusal(spot, message, "give it a number") from error


def _value(step: Step, spot: Spot) -> Any:
    if not is_bound(spot.value):
        return spot.value
    if literal := bound_literal(step, spot.value):
        return literal.value
    message = f"`{spot.route[-1]}` is bound to {shown(spot.value)}, which has no value yet"
    raise refusal(spot, message, "write the value, or bind it to a pipeline input that has one")
