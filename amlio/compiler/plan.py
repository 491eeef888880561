"""The compiler's result, and the draft of it that passes hand on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from amlio.compiler.generated import GeneratedFolder
from amlio.diagnostics import InvalidJob, Position, Route
from amlio.spec import CommandJob, Job
from amlio.spec.records import read_as
from amlio.syntax.document import Document
from amlio.syntax.trees import REMOVE, updated


class Origin(NamedTuple):
    """Why the stock job differs from what the user wrote."""

    route: Route
    value: str | None
    """None for something removed or left unset."""
    why: str
    source: Route | Position


class Change(NamedTuple):
    route: Route
    value: Any
    why: str
    source: Route


@dataclass(frozen=True)
class Draft:
    data: dict[Any, Any]
    origins: tuple[Origin, ...] = ()
    generated: Mapping[str, GeneratedFolder] = field(default_factory=dict)
    moved: Mapping[Route, Route] = field(default_factory=dict)
    statements: tuple[str, ...] = ()
    """Shell for the prologue."""

    def changed(self, changes: list[Change]) -> "Draft":
        if not changes:
            return self
        data = updated(self.data, {change.route: change.value for change in changes})
        origins = (Origin(r, _summary(value), why, source) for r, value, why, source in changes)
        return replace(self, data=data, origins=(*self.origins, *origins))

    def noted(self, origins: list[Origin], statements: tuple[str, ...] = ()) -> "Draft":
        return replace(
            self, origins=(*self.origins, *origins), statements=self.statements + statements
        )


def _summary(value: Any) -> str | None:
    if value is REMOVE:
        return None
    return str(value.get("path", "") if isinstance(value, dict) else value)


@dataclass(frozen=True)
class Plan:
    source: Job
    data: dict[Any, Any]
    """The stock job. Its relative paths start at `base`, but for those of generated folders."""
    origins: tuple[Origin, ...]
    generated: Mapping[str, GeneratedFolder]
    """By name. The job refers to each as amlio-files/NAME."""
    moved: Mapping[Route, Route]
    """For a path that the compiler moved, where the user wrote it."""

    @property
    def base(self) -> Path:
        return self.source.document.base

    @cached_property
    def job(self) -> CommandJob:
        """The stock job, typed. Only for the plan of a command."""
        document = Document(self.data, self.base, self.source.document.start)
        return read_as(CommandJob, document, self.source.project, self.source.target)

    def position(self, route: Route, *, key: bool = False) -> Position:
        """Where the user wrote what became this part of the stock job."""
        return self.source.position(self.moved.get(route, route), key=key)

    def position_of(self, origin: Origin) -> Position:
        at = origin.source
        return at if isinstance(at, Position) else self.source.position(at)

    def refuse(self, route: Route, rule: str, message: str, hint: str) -> InvalidJob:
        return InvalidJob.at(self.position(route), rule, message, hint)
