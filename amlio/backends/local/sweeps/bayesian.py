"""Bayesian sampling, by Optuna's tree-structured Parzen estimator."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import optuna

from amlio.backends.local.sweeps.space import Distribution, Point, Space

_MOST_REPEATS = 50
"""After so many suggestions in a row that were tried before, the space counts as exhausted."""


class Bayesian:
    def __init__(self, space: Space, most_trials: int, seed: int) -> None:
        self._space = space
        # Optuna's own ten random trials would be all of a short local sweep.
        random_trials = min(10, max(3, most_trials // 3))
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=random_trials)
        with _quietly():
            self._study = optuna.create_study(direction="maximize", sampler=sampler)
        self._random_sampler = optuna.samplers.RandomSampler(seed)
        self._tpe_sampler = sampler
        self._tried: list[Point] = []
        self._trials: list[optuna.Trial] = []

    def ask(self) -> Point | None:
        for repeat in range(_MOST_REPEATS):
            # Among few values, the estimator keeps to its favourite, which has had its trial.
            self._study.sampler = self._random_sampler if repeat > 2 else self._tpe_sampler
            with _quietly():
                trial = self._study.ask()
                point = _suggest_point(trial, self._space, "")
                if point not in self._tried:
                    self._tried.append(point)
                    self._trials.append(trial)
                    return point
                self._study.tell(trial, state=optuna.trial.TrialState.FAIL)
        return None

    def tell(self, point: Point, score: float | None) -> None:
        trial = self._trials[self._tried.index(point)]
        with _quietly():
            # A trial without a score counts as the worst, so that its neighbours are avoided.
            self._study.tell(trial, -math.inf if score is None else score)


def _suggest_point(trial: optuna.Trial, space: Space, prefix: str) -> Point:
    return {
        name: _suggest(trial, each, prefix + name) if isinstance(each, Distribution) else each
        for name, each in space.items()
    }


def _suggest(trial: optuna.Trial, distribution: Distribution, name: str) -> Any:
    if distribution.kind != "choice":
        low, high = distribution.numbers["min_value"], distribution.numbers["max_value"]
        return distribution.rounded(trial.suggest_float(name, low, high))
    index = trial.suggest_categorical(name, range(len(distribution.values)))
    chosen = distribution.values[index]
    return _suggest_point(trial, chosen, f"{name}.{index}.") if isinstance(chosen, dict) else chosen


@contextmanager
def _quietly() -> Iterator[None]:
    """Silences Optuna for the block only, since the calling program may use Optuna too."""
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(before)
