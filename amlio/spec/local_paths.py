"""Finds each value that names a file or folder on this machine, in a job of any type."""

import os
import re
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple

from amlio.diagnostics import Route
from amlio.syntax.trees import mapping_at
from amlio.system.caching import while_files_stay
from amlio.vocabulary import locations
from amlio.vocabulary.patterns import split_pattern

AUTOML_DATA = ("training_data", "validation_data", "test_data")
_REMOTE = re.compile(r"azureml:|git\+|[a-z][a-z0-9+.-]+://|\$\{\{|/subscriptions/", re.I)


class Role(Enum):
    CODE = "code"
    DATA = "data"
    BUILD = "build context"
    INCLUDE = "include"
    """An entry of a component's `additional_includes`, which is uploaded with its code."""
    DEFINITION = "file"
    """A component, step, environment or conda file, which the SDK reads but does not upload."""
    SELECTION = "path"
    """An entry of `paths`, which may be a pattern."""


class LocalPath(NamedTuple):
    route: Route
    role: Role
    path: str
    prefix: str = ""
    """`file:`, where the SDK needs that in front."""

    def resolve(self, base: Path) -> Path:
        return resolve_local(base, self.path)

    def without_pattern(self) -> "LocalPath":
        """The part that must exist. For a pattern, that is the folder before its first wildcard."""
        is_pattern = self.role is Role.SELECTION and re.search(r"[*?\[]", self.path)
        return self._replace(path=split_pattern(self.path)[0]) if is_pattern else self


@while_files_stay
def resolve_local(base: Path, path: str) -> Path:
    """Makes a path absolute and follows its links, as the SDK does."""
    try:
        return Path(os.path.realpath(base / path))
    except ValueError:  # A NUL, which is reported as a missing file.
        return base / path


def local_paths(step: Any, route: Route = ()) -> Iterator[LocalPath]:
    """Each local path in a job, step or component that stands at a route."""
    if not isinstance(step, dict):
        return
    yield from _named((*route, "code"), step.get("code"), Role.CODE)
    includes = step.get("additional_includes")
    if isinstance(includes, list):
        for index, include in enumerate(includes):
            yield from _named((*route, "additional_includes", index), include, Role.INCLUDE)
    yield from environment_paths((*route, "environment"), step.get("environment"))
    for key in ("inputs", "items", *AUTOML_DATA):
        yield from data_paths((*route, key), step.get(key), named=key == "inputs")
    is_plain_command_job = not route and "type" not in step and "command" in step
    if not is_plain_command_job:
        yield from _definitions(step, route)
    for name, child in mapping_at(step, "jobs").items():
        if isinstance(child, str) and child.startswith("file:"):
            yield from _named((*route, "jobs", name), child, Role.DEFINITION)
        yield from local_paths(child, (*route, "jobs", name))


def _definitions(step: dict[Any, Any], route: Route) -> Iterator[LocalPath]:
    for key in ("component", "trial", "task"):
        if isinstance(step.get(key), dict):
            yield from local_paths(step[key], (*route, key))
        elif key != "task":  # As text, that is AutoML's kind of task.
            yield from _named((*route, key), step.get(key), Role.DEFINITION)


def definition_path(route: Route, value: Any) -> LocalPath | None:
    """The file that a reference to a component, a step or a job names, unless it is remote."""
    return next(_named(route, value, Role.DEFINITION), None)


def _named(route: Route, value: Any, role: Role) -> Iterator[LocalPath]:
    if isinstance(value, str) and not _REMOTE.match(value):
        prefix = "file:" if role is Role.DEFINITION and value.startswith("file:") else ""
        yield LocalPath(route, role, value.removeprefix("file:"), prefix)


def environment_paths(route: Route, value: Any) -> Iterator[LocalPath]:
    if isinstance(value, dict):
        yield from _named((*route, "conda_file"), value.get("conda_file"), Role.DEFINITION)
        context = mapping_at(value, "build").get("path")
        yield from _named((*route, "build", "path"), context, Role.BUILD)
    elif isinstance(value, str) and value.startswith("file:"):
        yield from _named(route, value, Role.DEFINITION)


def data_paths(route: Route, value: Any, *, named: bool = False) -> Iterator[LocalPath]:
    """The local paths in an input, or in a list or mapping of inputs.

    With `named`, the keys are the user's own, and one of them may be called `path`.
    """
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from data_paths((*route, index), item)
    elif isinstance(value, dict):
        for key, child in value.items():
            if not named and key in ("path", "replicas", "shards", "paths"):
                role = Role.SELECTION if key == "paths" else Role.DATA
                yield from _locations((*route, key), child, role)
            elif isinstance(child, dict):
                yield from data_paths((*route, key), child)


def _locations(route: Route, value: Any, role: Role) -> Iterator[LocalPath]:
    if isinstance(value, list | dict):
        entries = value.items() if isinstance(value, dict) else enumerate(value)
        for step, item in entries:
            yield from _locations((*route, step), item, role)
    elif isinstance(value, str) and "${{" not in value:
        location = locations.parse(value)
        if isinstance(location, locations.Local):
            yield LocalPath(route, role, location.path)
