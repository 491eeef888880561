"""Chooses the parameters of a sweep's trials. The same sweep always gets the same ones."""

import itertools
import math
import random
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from amlio.backends.local.refusals import known_count, refusal
from amlio.backends.local.sweeps.space import Point, Space, axes_of, draw_point, kinds_in
from amlio.diagnostics import shown
from amlio.diagnostics.extras import missing_extra
from amlio.spec.bindings import bound_literal
from amlio.spec.graph import Step
from amlio.spec.search import ALGORITHMS, SAMPLED_BY, Search

_DEFAULT_SEED = 0
_LARGEST_SHUFFLED_GRID = 100_000


class Sampler(Protocol):
    def ask(self) -> Point | None:
        """The next trial's parameters. None once there is nothing left to try."""

    def tell(self, point: Point, score: float | None) -> None:
        """Reports a trial's score. It is None if the trial failed or logged no value."""


class _FixedOrder:
    """A sampler whose points do not depend on the trials' scores."""

    def __init__(self, points: Iterator[Point]) -> None:
        self._points = points

    def ask(self) -> Point | None:
        return next(self._points, None)

    def tell(self, point: Point, score: float | None) -> None:
        pass


def sampler_for(step: Step, search: Search, space: Space, most_trials: int) -> Sampler:
    sampling, axes = search.sampling_algorithm, axes_of(space)
    algorithm = _algorithm(step, search)
    if algorithm == "bayesian":
        if others := sorted(kinds_in(space) - set(SAMPLED_BY["bayesian"])):
            message = f"bayesian sampling cannot draw from {others[0]}"
            raise refusal(sampling.spot, message, "use random sampling")
        if error := missing_extra("tracking"):
            raise refusal(sampling.spot, error.message, error.hint)
        from amlio.backends.local.sweeps.bayesian import Bayesian

        return Bayesian(space, most_trials, _DEFAULT_SEED)
    if algorithm == "grid":
        if axes is None:
            message = "grid sampling takes only `choice` parameters"
            raise refusal(sampling.spot, message, "use random sampling")
        return _FixedOrder(_named(space, itertools.product(*axes)))
    seed = known_count(step, sampling.at("seed"))
    generator = random.Random(str(_DEFAULT_SEED if seed is None else seed))
    if axes is None or math.prod(map(len, axes)) > _LARGEST_SHUFFLED_GRID:
        return _FixedOrder(draw_point(space, generator) for _ in itertools.count())
    grid = list(itertools.product(*axes))
    generator.shuffle(grid)  # So that no point is tried twice.
    return _FixedOrder(_named(space, grid))


def _algorithm(step: Step, search: Search) -> str:
    sampling = search.sampling_algorithm
    if not sampling:
        return "random"
    bound = bound_literal(step, sampling.spot.value)
    algorithm = bound.value if bound else sampling.algorithm
    if algorithm not in ALGORITHMS:
        message = f"a local run cannot sample by {shown(algorithm or sampling.spot.value)}"
        raise refusal(sampling.spot, message, "write grid, random or bayesian")
    return str(algorithm)


def _named(space: Space, points: Iterable[tuple[Any, ...]]) -> Iterator[Point]:
    return (dict(zip(space, point, strict=True)) for point in points)
