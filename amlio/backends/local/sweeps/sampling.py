"""The parameters of a sweep's trials."""

import itertools
import math
import random
from collections.abc import Iterator
from typing import Any

from amlio.backends.local.refusals import refusal
from amlio.diagnostics import shown
from amlio.spec.search import Parameter, Search

_LARGEST_SHUFFLED_GRID = 100_000


def trial_parameters(search: Search) -> Iterator[dict[str, Any]]:
    """Checks the whole search space before it gives the first. They may never end."""
    sampling, space = search.sampling_algorithm, search.search_space
    algorithm = sampling.algorithm if sampling else "random"
    if algorithm not in ("grid", "random"):
        name = shown(algorithm or sampling.spot.value)
        message = f"{name} sampling needs the trials' metrics, which only Azure ML collects"
        fix = "for a local run, add --set sampling_algorithm=random"
        raise refusal(sampling.spot, message, fix)
    if not space:
        raise refusal(search.at("search_space"), "the sweep has no `search_space`", "add one")
    for parameter in space.values():
        _check(parameter, algorithm)

    generator = random.Random(None if sampling.seed is None else str(sampling.seed))
    choices = [each.values for each in space.values() if each.type == "choice"]
    is_small_grid = (
        len(choices) == len(space) and math.prod(map(len, choices)) <= _LARGEST_SHUFFLED_GRID
    )
    points: Iterator[tuple[Any, ...]]
    if algorithm == "grid":
        points = itertools.product(*choices)
    elif is_small_grid:  # Shuffled, so that no point is tried twice.
        grid = list(itertools.product(*choices))
        generator.shuffle(grid)
        points = iter(grid)
    else:
        points = (
            tuple(_draw(each, generator) for each in space.values()) for _ in itertools.count()
        )
    return (dict(zip(space, point, strict=True)) for point in points)


def _check(parameter: Parameter, algorithm: str) -> None:
    if algorithm == "grid" and parameter.type != "choice":
        message = "grid sampling takes only `choice` parameters"
        raise refusal(parameter.spot, message, "use random sampling")
    try:
        _draw(parameter, random.Random())
    except (LookupError, ValueError, ArithmeticError) as error:
        message = f"no value can be drawn from the search space of {shown(parameter.name)}"
        fix = "give its `type`, and write out its `values` or its bounds"
        raise refusal(parameter.spot, message, fix) from error


def _draw(parameter: Parameter, generator: random.Random) -> Any:
    kind = parameter.type or ""
    if kind == "choice":
        return generator.choice(parameter.values)
    if kind == "randint":
        return generator.randrange(parameter.upper or 0)
    if kind.endswith("uniform"):
        value = generator.uniform(_given(parameter.min_value), _given(parameter.max_value))
    else:
        value = generator.gauss(_given(parameter.mu), _given(parameter.sigma))
    if "log" in kind:
        value = math.exp(value)
    if kind.startswith("q"):
        step = _given(parameter.q)
        value = round(value / step) * step
    return value


def _given(number: float | None) -> float:
    if number is None:
        raise ValueError("the number is missing, or bound to a pipeline's input")
    return number
