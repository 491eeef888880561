"""Reads and rewrites nested data by route, never in place: YAML aliases share their values."""

from collections.abc import Container, Iterator, Mapping
from typing import Any

from amlio.diagnostics import Route

REMOVE: Any = object()


def value_at(data: Any, route: Route) -> Any:
    """The value at a route, or None if the data has none there."""
    for step in route:
        if isinstance(data, list) and isinstance(step, int) and step < len(data):
            data = data[step]
        else:
            data = data.get(step) if isinstance(data, dict) else None
    return data


def mapping_at(data: Any, *route: Any) -> dict[Any, Any]:
    value = value_at(data, route)
    return value if isinstance(value, dict) else {}


def longest_start_in(routes: Container[Route], route: Route) -> Route | None:
    """The route itself, or else its nearest ancestor below the top, that is among the routes."""
    for depth in range(len(route), 0, -1):
        if route[:depth] in routes:
            return route[:depth]
    return None


def updated(data: Any, changes: Mapping[Route, Any]) -> Any:
    """A copy with new values, or without the keys set to REMOVE. Missing mappings are made."""
    if () in changes:
        return changes[()]
    by_step: dict[Any, dict[Route, Any]] = {}
    for route, value in changes.items():
        by_step.setdefault(route[0], {})[route[1:]] = value
    copy: Any = data.copy() if isinstance(data, dict | list) else {}
    for step, below in by_step.items():
        copy[step] = updated(value_at(copy, (step,)), below)
        if copy[step] is REMOVE:
            del copy[step]
    return copy


def scalars_in(value: Any, route: Route = ()) -> Iterator[tuple[Route, Any]]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield from scalars_in(child, (*route, key))
    elif isinstance(value, list):
        for index, child in enumerate(value):
            yield from scalars_in(child, (*route, index))
    else:
        yield route, value


def texts_in(data: Any) -> Iterator[tuple[Route, str]]:
    return ((route, value) for route, value in scalars_in(data) if isinstance(value, str))
