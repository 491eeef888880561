"""The steps of a pipeline or sweep, with their component files."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from amlio.diagnostics import InvalidJob, Route
from amlio.spec.local_paths import local_paths
from amlio.syntax.document import Document, parse_document
from amlio.syntax.text import read_text
from amlio.syntax.trees import mapping_at, value_at

_MOST_STEPS = 5000  # Files that include each other several times over multiply.


class Spot(NamedTuple):
    """A place in some file."""

    document: Document
    route: Route = ()

    def at(self, *steps: Any) -> "Spot":
        return Spot(self.document, (*self.route, *steps))

    @property
    def value(self) -> Any:
        return value_at(self.document.data, self.route)

    @property
    def mapping(self) -> dict[Any, Any]:
        return mapping_at(self.document.data, *self.route)


@dataclass(eq=False)
class Step:
    """The job itself is the root step."""

    name: str
    node: Spot
    """Where it is used."""
    parent: "Step | None" = None
    definition: Spot | None = None
    """Its component, its trial, or itself. None if that is registered, or could not be read."""
    unreadable: InvalidJob | None = None
    steps: dict[str, "Step"] = field(default_factory=dict)

    @property
    def type(self) -> str:
        declared = self.definition.mapping.get("type") if self.definition else None
        return str(self.node.mapping.get("type", declared or "command"))

    @property
    def definition_key(self) -> str | None:
        """The key that holds its definition, unless it is its own."""
        key = "trial" if self.type == "sweep" else "component"
        return key if key in self.node.mapping else None

    @property
    def declares_ports(self) -> bool:
        """A component declares inputs that its step then binds. A job gives both at once."""
        is_sweep_job = self.parent is None and self.type == "sweep"
        return bool(self.definition and self.definition_key and not is_sweep_job)

    @property
    def runs_a_command(self) -> bool:
        return self.type in ("command", "sweep")

    @property
    def label(self) -> str:
        return ".".join(step.name for step in reversed(list(self.lineage())) if step.name)

    def lineage(self) -> Iterator["Step"]:
        step: Step | None = self
        while step:
            yield step
            step = step.parent

    def walk(self) -> Iterator["Step"]:
        yield self
        for child in self.steps.values():
            yield from child.walk()

    def declared(self, side: str) -> dict[Any, Any]:
        return self.definition.at(side).mapping if self.definition and self.declares_ports else {}

    def ports(self, side: str) -> set[str] | None:
        """The names of its inputs or outputs; None where they cannot be known."""
        known = self.type in ("command", "sweep", "pipeline") and self.definition is not None
        return set(map(str, (*self.declared(side), *self.node.at(side).mapping))) if known else None


def read_graph(document: Document) -> Step:
    budget = iter(range(_MOST_STEPS))

    def read(step: Step, open_files: tuple[str, ...]) -> Step:
        key = step.definition_key
        if key is None or isinstance(step.node.mapping[key], dict):
            step.definition = step.node.at(key) if key else step.node
        elif file := next(
            (p for p in local_paths({"type": "", key: step.node.mapping[key]})), None
        ):
            path = file.resolve(step.node.document.base)
            if str(path) in open_files or next(budget, None) is None:
                position = step.node.document.position((*step.node.route, key))
                message = "this component includes itself, or the pipeline has too many steps"
                step.unreadable = InvalidJob.at(
                    position, "pipeline-cycle", message, "remove the step"
                )
            elif os.path.isfile(path):
                open_files += (str(path),)
                try:
                    folder = os.path.dirname(step.node.document.start.file)
                    text = read_text(path, os.path.normpath(os.path.join(folder, file.path)))
                    step.definition = Spot(parse_document(text, path.parent))
                except InvalidJob as error:
                    step.unreadable = error
        if step.definition and step.type == "pipeline":
            for name, fields in step.definition.at("jobs").mapping.items():
                if isinstance(fields, dict):
                    child = Step(str(name), step.definition.at("jobs", name), step)
                    step.steps[child.name] = read(child, open_files)
        return step

    return read(Step("", Spot(document)), ())
