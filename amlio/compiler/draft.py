"""A plan in the making, which each pass takes and returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from amlio.compiler.generated import GeneratedFolder
from amlio.compiler.plan import Copies, Link, Origin
from amlio.diagnostics import Route
from amlio.spec.spots import Spot
from amlio.syntax.trees import REMOVE, updated


class Change(NamedTuple):
    """A new value for the compiled job, or REMOVE, with the reason that `--explain` gives."""

    route: Route
    value: Any
    why: str
    source: Spot

    @property
    def origin(self) -> Origin:
        if self.value is REMOVE:
            summary = None
        elif isinstance(self.value, dict):
            summary = str(self.value.get("path", ""))
        else:
            summary = str(self.value)
        return Origin(self.route, summary, self.why, self.source)


@dataclass(frozen=True)
class Draft:
    data: dict[Any, Any]
    origins: tuple[Origin, ...] = ()
    generated: Mapping[str, GeneratedFolder] = field(default_factory=dict)
    moved: Mapping[Route, Route] = field(default_factory=dict)
    copies: tuple[Copies, ...] = ()
    links: tuple[Link, ...] = ()
    statements: tuple[str, ...] = ()
    """The shell statements that will go before the user's command."""

    def with_changes(self, changes: Sequence[Change]) -> "Draft":
        if not changes:
            return self
        data = updated(self.data, {change.route: change.value for change in changes})
        return replace(self, data=data).with_origins(*(change.origin for change in changes))

    def with_origins(self, *origins: Origin) -> "Draft":
        return replace(self, origins=self.origins + origins)

    def with_statements(self, *statements: str) -> "Draft":
        return replace(self, statements=self.statements + statements)

    def with_folder(self, name: str, folder: GeneratedFolder) -> "Draft":
        return replace(self, generated={**self.generated, name: folder})
