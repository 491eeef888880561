"""How many of a sweep's trials read the data at the same time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from amlio.diagnostics import count
from amlio.spec import CommandJob, bindings
from amlio.spec.graph import Step
from amlio.spec.search import Search


class Trials(NamedTuple):
    at_once: int
    why: str


def concurrent_trials(job: CommandJob, most_nodes: int | None) -> Trials | None:
    """The tightest limit on a sweep's concurrent trials, or None if the job is no trial."""
    step = job.step
    if step is None or not isinstance(step.node, Search):
        return None
    bounds = []
    if concurrent := _limit(step, "max_concurrent_trials"):
        bounds.append(Trials(concurrent, "max_concurrent_trials"))
    if total := _limit(step, "max_total_trials"):
        bounds.append(Trials(total, "all of max_total_trials"))
    if points := _grid_points(step.node):
        bounds.append(Trials(points, "the whole grid"))
    if most_nodes:
        why = f"the compute has at most {count(most_nodes, 'node')}"
        bounds.append(Trials(max(1, most_nodes // job.nodes), why))
    unknown = Trials(1, "its limits are not known before it runs, so there may be more")
    return min(bounds, key=lambda each: each.at_once, default=unknown)


def _limit(step: Step, key: str) -> int | None:
    value = step.node.at("limits", key).value
    if literal := bindings.bound_literal(step, value):
        value = literal.value
    return value if isinstance(value, int) else None


def _grid_points(search: Search) -> int | None:
    if search.sampling_algorithm.algorithm != "grid":
        return None
    return _points([parameter.values for parameter in search.search_space.values()])


def _points(choices: list[Sequence[Any]]) -> int | None:
    """The combinations of one value from each choice. None if they cannot be counted."""
    total = 1
    for values in choices:
        points = [_points_of(value) for value in values]
        if None in points:
            return None
        total *= sum(filter(None, points))
    return total


def _points_of(value: Any) -> int | None:
    """How many points of the grid one value makes.

    A mapping is one point, unless it holds parameters of its own.
    """
    members = value.values() if isinstance(value, dict) else ()
    parameters = [each for each in members if isinstance(each, dict) and "type" in each]
    choices: list[Any] = [each.get("values") for each in parameters]
    return _points(choices) if all(isinstance(each, list) for each in choices) else None
