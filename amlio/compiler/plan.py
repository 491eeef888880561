"""The compiler's result."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from amlio.compiler.generated import GeneratedFolder
from amlio.diagnostics import InvalidJob, Position, Route
from amlio.spec import CommandJob, Job
from amlio.spec.graph import Step
from amlio.spec.local_paths import LocalPath, local_paths
from amlio.spec.records import read_as
from amlio.spec.spots import Spot
from amlio.syntax.document import Document


class Origin(NamedTuple):
    """Why one value of the compiled job differs from what the user wrote."""

    route: Route
    value: str | None
    """None for something removed or left unset."""
    why: str
    source: Spot
    """What the user wrote that led to it."""


class Copies(NamedTuple):
    """An input's replicas or shards, of which each rank picks one."""

    name: str
    kind: str
    """`replica` or `shard`."""
    inputs: tuple[str, ...]
    """The name of the compiled job's input for each replica or shard."""


class Link(NamedTuple):
    """A link that the node makes for a `path_on_compute`."""

    path: str
    route: Route
    """Where the user asked for it."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A plain Azure ML job, and all that a back end needs to know to run it."""

    source: Job
    data: dict[Any, Any]
    """The compiled job. Its relative paths start at `base`, except those of generated folders."""
    origins: tuple[Origin, ...]
    generated: Mapping[str, GeneratedFolder]
    """The generated folders, by name. Those of a pipeline or sweep include its steps'."""
    moved: Mapping[Route, Route] = field(default_factory=dict)
    """For a path that the compiler moved, where the user wrote it."""
    steps: Mapping[Step, "CommandPlan"] = field(default_factory=dict)
    """For a pipeline or sweep, the plan of each step that runs a command, at any depth."""

    @property
    def base(self) -> Path:
        return self.source.document.base

    @cached_property
    def local_paths(self) -> list[LocalPath]:
        """The local paths of the compiled job, without those in its component files."""
        return list(local_paths(self.data))

    def commands(self) -> Iterator["CommandPlan"]:
        """The plan of each command that the job runs."""
        yield from self.steps.values()

    def position(self, route: Route, *, key: bool = False) -> Position:
        """Where the user wrote what became this part of the compiled job."""
        return self.source.position(self.moved.get(route, route), key=key)

    def refuse(self, route: Route, rule: str, message: str, hint: str) -> InvalidJob:
        return InvalidJob.at(self.position(route), rule, message, hint)


@dataclass(frozen=True, kw_only=True)
class CommandPlan(Plan):
    """The plan of a command job, or of a step that runs a command."""

    source: CommandJob
    copies: tuple[Copies, ...]
    links: tuple[Link, ...]

    @cached_property
    def job(self) -> CommandJob:
        """The compiled job, read as a command job."""
        document = Document(self.data, self.base, self.source.document.start)
        return read_as(CommandJob, document, self.source.project, self.source.target)

    @property
    def is_as_written(self) -> bool:
        """Whether the compiler left the command alone, and added or removed no variable."""
        written, compiled = self.source, self.job
        has_same_variables = written.variables.keys() == compiled.variables.keys()
        return written.command == compiled.command and has_same_variables

    def commands(self) -> Iterator["CommandPlan"]:
        yield self
