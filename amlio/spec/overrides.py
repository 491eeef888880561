"""`--values`, `--set` and `--profile`: changes to a job that come from outside its file."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from amlio.diagnostics import InvalidJob, Position, Route, UsageError, dotted, shown
from amlio.diagnostics.secrets import remember_those_in
from amlio.spec.override_values import read_value, shape_at
from amlio.syntax.document import Document, load_values
from amlio.syntax.secret_values import remember_values
from amlio.syntax.trees import updated, value_at
from amlio.vocabulary.settings import SETTINGS

_INDEXED = re.compile(r"\[(\d+)\]")


class Typed(NamedTuple):
    """An assignment whose value is taken as it is, and not read from text."""

    key: str
    value: Any

    def __str__(self) -> str:
        text = self.value if isinstance(self.value, str) else json.dumps(self.value)
        return f"{self.key}={text}"


class Overrides(NamedTuple):
    """All that a command line changes in a job."""

    assignments: Sequence[str] = ()
    profile: str | None = None
    values: Sequence[Path | Document] = ()
    """The values files, each by its path or as it was read."""

    @property
    def is_empty(self) -> bool:
        return not self.assignments and not self.values and self.profile is None

    def values_files(self) -> list[Document]:
        return [load_values(each) if isinstance(each, Path) else each for each in self.values]

    def applied_to(self, document: Document) -> Document:
        """Lays each values file over the job in turn, then each `--set`, and then the profile."""
        if self.values:
            from amlio.spec.values_merging import with_values  # Most runs have no need of it.

            document = with_values(document, self.values_files())
        return apply_overrides(document, self.assignments, self.profile)


def apply_overrides(
    document: Document, assignments: Sequence[str | Typed] = (), profile: str | None = None
) -> Document:
    data, overrides, added = document.data, dict(document.overrides), dict(document.added)
    for given in assignments:
        remember_those_in(str(given))
    for number, given in enumerate(assignments, start=1):
        assignment = str(given)
        key, equals, text = assignment.partition("=")
        if not equals or not all(key.split(".")):
            message = f"--set takes KEY=VALUE, not {shown(assignment)}"
            raise UsageError(message, "for example: --set inputs.epochs=5")
        position = Position("--set", number, 1, len(assignment), assignment)
        route = _route(data, key, position)
        old = value_at(data, route)
        value = given.value if isinstance(given, Typed) else read_value(text, route, old)
        if absent := _first_absent(document.data, route):
            added[absent] = position
        _keep_data_input(data, route, value, position)
        data, overrides[route] = updated(data, {route: value}), position
    if profile is not None:
        position = Position("--profile", 1, 1, len(profile), profile)
        route = _route(data, "amlio.profile", position)
        data, overrides[route] = updated(data, {route: profile}), position
    if assignments:
        remember_values(data)
    return replace(document, data=data, overrides=overrides, added=added)


def _route(data: Any, key: str, position: Position) -> Route:
    steps = ["amlio", "settings", key] if key in SETTINGS else _INDEXED.sub(r".\1", key).split(".")
    route: Route = ()
    for depth, step in enumerate(steps):
        parent = value_at(data, route)
        if route[-1:] in (("tags",), ("properties",)) and _holds_labels(route):
            return (*route, ".".join(steps[depth:]))  # Such as `mlflow.note.content`.
        if isinstance(parent, list) and step.isdecimal() and int(step[:9]) < len(parent):
            route += (int(step),)
        elif parent is None or isinstance(parent, dict):
            route += (step,)
        else:
            message = f"cannot set {shown(key)}: {shown(dotted(route))} has no {shown(step)}"
            raise InvalidJob.at(
                position, "invalid-override", message, "set its whole value instead"
            )
    return route


def _holds_labels(route: Route) -> bool:
    shape = shape_at(route)
    return bool(shape and shape.each and shape.each.types)


def _first_absent(data: Any, route: Route) -> Route | None:
    for depth, step in enumerate(route):
        holder = value_at(data, route[:depth])
        if holder is None or (isinstance(holder, dict) and step not in holder):
            return route[: depth + 1]
    return None


def _keep_data_input(data: Any, route: Route, value: Any, position: Position) -> None:
    old = value_at(data, route)
    if route[-2:-1] != ("inputs",) or not isinstance(old, dict):
        return
    key = next((key for key in ("replicas", "shards", "paths", "path") if key in old), None)
    has_copies = key in ("replicas", "shards")
    if isinstance(value, dict) and not (has_copies and value.keys().isdisjoint({key})):
        return
    if key is not None:
        lost = f"its {key}" if has_copies else "its data and become plain text"
        example = "PATH" if key == "path" else "[PATH,PATH]"
        raise InvalidJob.at(
            position,
            "invalid-override",
            f"input {shown(route[-1])} would lose {lost}",
            f"write --set {dotted(route)}.{key}={example}",
        )
