"""Ranks a sweep's trials, and says how they did."""

import math
from collections.abc import Sequence

from amlio.backends.local.steps.filling import as_text
from amlio.backends.local.sweeps.rules import Rules
from amlio.backends.local.sweeps.space import Point
from amlio.backends.local.sweeps.trials import Trial
from amlio.diagnostics import did_you_mean, shown
from amlio.diagnostics.wording import aligned


def ranked(trials: Sequence[Trial]) -> list[Trial]:
    """The trials that completed and logged the metric, best first. The earlier wins a tie."""
    scored = [trial for trial in trials if trial.has_completed and trial.score is not None]
    return sorted(scored, key=_best_first_key)


def _best_first_key(trial: Trial) -> float:
    return math.inf if trial.score is None else -trial.score


def leaderboard(trials: Sequence[Trial], rules: Rules) -> list[str]:
    """A heading, and a line for each trial. Those without a rank come last."""
    best_first = ranked(trials)
    others = sorted((trial for trial in trials if trial not in best_first), key=_best_first_key)
    rows = [("rank", "trial", rules.metric, "status", "parameters")]
    rows += [_row(str(rank), trial) for rank, trial in enumerate(best_first, 1)]
    rows += [_row("-", trial) for trial in others]
    return aligned(rows, "  ")


def _row(rank: str, trial: Trial) -> tuple[str, str, str, str, str]:
    value = "-" if trial.best_value is None else f"{trial.best_value:.6g}"
    if trial.best_value is not None and trial.values[-1] != trial.best_value:
        value += f" (last {trial.values[-1]:.6g})"
    status = trial.result.status if trial.result else ""
    if trial.early_ending and status == "Canceled":
        status = "Stopped early"
    return rank, trial.label, value, status, described(trial.point)


def described(point: Point) -> str:
    return ", ".join(f"{name}={as_text(value)}" for name, value in point.items())


def why_none_is_ranked(trials: Sequence[Trial], metric: str) -> str:
    """Explains why no trial has a rank although some completed, and what to do about it."""
    completed = [trial for trial in trials if trial.has_completed]
    if not metric:
        return "the sweep has no `objective`; add one, with `primary_metric` and `goal`"
    if any(trial.unreadable for trial in completed):
        return "their metrics could not be read"
    if any(trial.values for trial in completed):
        return f"each value of {shown(metric)} is NaN; check how the script computes it"
    names: set[str] = set()
    for trial in completed:
        if trial.result:
            names.update(trial.result.metrics)
    logged = sorted(names)
    fix = did_you_mean(metric, logged) or f"call mlflow.log_metric({metric!r}, value) in the script"
    others = f" (they logged {', '.join(map(shown, logged[:10]))})" if logged else ""
    return f"no trial that completed logged {shown(metric)}{others}; {fix}"
