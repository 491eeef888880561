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
from amlio.spec.ports import COPY_KEYS, is_input
from amlio.syntax.document import Document, load_values
from amlio.syntax.secret_values import remember_values
from amlio.syntax.trees import updated, value_at
from amlio.vocabulary.settings import SETTINGS

_INDEXED = re.compile(r"\[(\d+)\]")
_LONGEST_INDEX = 9  # `int` refuses a text of thousands of digits.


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
    """The document with each `--set` applied in turn, and then `--profile`."""
    data, overrides, added = document.data, dict(document.overrides), dict(document.added)
    typed = dict(document.typed)
    for given in assignments:  # All come first, since an error in one may quote another's secret.
        remember_those_in(str(given))

    for number, given in enumerate(assignments, start=1):
        assignment = str(given)
        key, text = _key_and_text(assignment)
        position = Position("--set", number, 1, len(assignment), assignment)
        route = _route(data, key, position)
        old = value_at(data, route)
        value = given.value if isinstance(given, Typed) else read_value(text, route, old)
        _refuse_losing_data(route, old, value, position)
        if absent := _first_absent(document.data, route):
            added[absent] = position
        data = updated(data, {route: value})
        overrides[route] = position
        if not isinstance(given, Typed):
            typed[route] = text

    if profile is not None:
        position = Position("--profile", 1, 1, len(profile), profile)
        route = _route(data, "amlio.profile", position)
        data = updated(data, {route: profile})
        overrides[route] = position
    if assignments:
        remember_values(data)
    changes = (*document.changes, *overrides)
    return replace(
        document, data=data, overrides=overrides, added=added, changes=changes, typed=typed
    )


def _key_and_text(assignment: str) -> tuple[str, str]:
    key, equals, text = assignment.partition("=")
    if not equals or "" in key.split("."):
        message = f"--set takes KEY=VALUE, not {shown(assignment)}"
        raise UsageError(message, "for example: --set inputs.epochs=5")
    return key, text


def _route(data: Any, key: str, position: Position) -> Route:
    """Where a key such as `inputs.data.replicas[0]`, or a setting's short name, leads."""
    if key in SETTINGS:
        key = f"amlio.settings.{key}"
    steps = _INDEXED.sub(r".\1", key).split(".")
    route: Route = ()
    for depth, step in enumerate(steps):
        if _holds_labels(route):
            return (*route, ".".join(steps[depth:]))  # A tag may be called `mlflow.note.content`.
        parent = value_at(data, route)
        if isinstance(parent, list) and _is_index_in(parent, step):
            route += (int(step),)
        elif parent is None or isinstance(parent, dict):
            route += (step,)
        else:
            message = f"cannot set {shown(key)}: {shown(dotted(route))} has no {shown(step)}"
            fix = "set its whole value instead"
            raise InvalidJob.at(position, "invalid-override", message, fix)
    return route


def _is_index_in(items: list[Any], step: str) -> bool:
    return step.isdecimal() and len(step) <= _LONGEST_INDEX and int(step) < len(items)


def _holds_labels(route: Route) -> bool:
    """Whether a route leads to `tags` or `properties` that hold no nested mappings."""
    if not route or route[-1] not in ("tags", "properties"):
        return False
    shape = shape_at(route)
    return bool(shape and shape.each and shape.each.types)


def _first_absent(data: Any, route: Route) -> Route | None:
    """The shortest start of a route that the data does not have, if there is one."""
    for depth, step in enumerate(route):
        holder = value_at(data, route[:depth])
        if holder is None or (isinstance(holder, dict) and step not in holder):
            return route[: depth + 1]
    return None


def _refuse_losing_data(route: Route, old: Any, new: Any, position: Position) -> None:
    """Raises InvalidJob if a data input would become a literal, or lose its replicas or shards."""
    if not is_input(route) or not isinstance(old, dict):
        return
    key = next((key for key in (*COPY_KEYS, "paths", "path") if key in old), None)
    if key is None:
        return
    if isinstance(new, dict) and (key in new or key not in COPY_KEYS):
        return
    lost = f"its {key}" if key in COPY_KEYS else "its data and become plain text"
    example = "PATH" if key == "path" else "[PATH,PATH]"
    message = f"input {shown(route[-1])} would lose {lost}"
    fix = f"write --set {dotted(route)}.{key}={example}"
    raise InvalidJob.at(position, "invalid-override", message, fix)
