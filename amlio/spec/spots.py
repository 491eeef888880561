"""A file that has been read against a shape, and places in it."""

from collections.abc import Callable
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from amlio.diagnostics import Position, Route, Span
from amlio.spec.project import Project
from amlio.spec.shapes import Fault, Mismatch, Shape, conform
from amlio.syntax.document import Document
from amlio.syntax.trees import mapping_at, value_at


class Target(Enum):
    """What a job is being prepared for, which decides what it must already have."""

    AZURE = auto()
    LOCAL = auto()
    TEMPLATE = auto()
    """It is completed later: a Python `command()`, a component, or a schedule's job."""


FindComponent = Callable[[str], Path | None]
"""The file that stands for a registered component's name. It may raise AmlioError."""


class SpecFile:
    """A document that has been read against a shape.

    Reading never fails: `mismatches` lists what did not fit, and `values` has the rest.
    """

    def __init__(
        self,
        kind: str,
        document: Document,
        shape: Shape,
        project: Project,
        target: Target,
        find_component: FindComponent | None = None,
    ) -> None:
        self.find_component = find_component
        self.kind, self.document, self.project, self.target = kind, document, project, target
        self.mismatches: list[Mismatch] = []
        self.values: dict[Any, Any] = conform(document.data, shape, (), self.mismatches)

    def position(self, route: Route, *, key: bool = False, within: Span | None = None) -> Position:
        return self.document.position(self.as_written(route), key=key, within=within)

    def as_written(self, route: Route) -> Route:
        """The route with any misspelt keys spelt as they are in the file."""
        if not self._misspellings:
            return route
        written: Route = ()
        for step in route:
            written = self._misspellings.get((*written, step), (*written, step))
        return written

    def has_fault_within(self, route: Route) -> bool:
        """Whether the value there is known to differ from what was meant."""
        return self.as_written(route) in self._faulty_routes

    @cached_property
    def _misspellings(self) -> dict[Route, Route]:
        misspelt = (each for each in self.mismatches if each.fault is Fault.MISSPELT_KEY)
        return {(*each.route[:-1], each.meant): each.route for each in misspelt}

    @cached_property
    def _faulty_routes(self) -> set[Route]:
        routes = [each.route for each in self.document.duplicates]
        unread = (Fault.UNKNOWN_KEY, Fault.PASSED_OVER_KEY)
        routes += [each.route for each in self.mismatches if each.fault not in unread]
        faulty: set[Route] = set()
        for route in routes:  # Each mapping that holds a fault is faulty too.
            faulty.update(route[:depth] for depth in range(len(route) + 1))
        return faulty


class Spot(NamedTuple):
    """A place in some file, whether or not the file has a value there."""

    file: SpecFile
    route: Route = ()

    def at(self, *steps: Any) -> "Spot":
        return Spot(self.file, (*self.route, *steps))

    @property
    def value(self) -> Any:
        """The value as it was meant: converted, with misspelt keys corrected, or else INVALID."""
        return value_at(self.file.values, self.route)

    @property
    def written(self) -> Any:
        """The value as YAML reads it from the file."""
        return value_at(self.file.document.data, self.file.as_written(self.route))

    @property
    def mapping(self) -> dict[Any, Any]:
        return mapping_at(self.file.values, *self.route)

    def position(self, *, key: bool = False, within: Span | None = None) -> Position:
        return self.file.position(self.route, key=key, within=within)
