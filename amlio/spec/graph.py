"""The steps of a pipeline, sweep or component, joined to the files that define them."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from amlio.diagnostics import AmlioError, AzureError, InvalidJob, shown
from amlio.spec.components import Component, ComponentWithPorts, InputPort, OutputPort
from amlio.spec.local_paths import LocalPath, Role, definition_path, local_paths
from amlio.spec.records import Record, Spec, read_as
from amlio.spec.search import Search
from amlio.spec.shapes import INVALID
from amlio.spec.spots import FindComponent, Spot
from amlio.spec.steps import AutoMLStep, HasSteps, Node, OtherStep, component_class, step_class
from amlio.syntax.document import Document, parse_document
from amlio.syntax.text import read_text
from amlio.syntax.trees import updated

_MOST_STEPS = 5000  # Files that include each other several times over multiply.


@dataclass(eq=False)
class Step:
    """One step of a pipeline. The root step is the job, or a component that is checked alone."""

    name: str
    node: Node | Component
    """The step as its pipeline writes it."""
    parent: "Step | None" = None
    definition: Record | None = None
    """Its component, its trial, or its node. None if that is registered, or could not be read."""
    unreadable: InvalidJob | None = None
    steps: dict[str, "Step"] = field(default_factory=dict)
    resolved: dict[Any, Any] = field(default_factory=dict, repr=False)
    """What `bindings.py` and `registered.py` have worked out for it, to do so only once."""

    @cached_property
    def type(self) -> str:
        """The step's type. Where its component has another type, that one counts."""
        if isinstance(self.node, Search):
            return "sweep"
        if isinstance(self.definition, ComponentWithPorts):
            return self.definition.TYPE
        written = self.node.fields.get("type")
        if isinstance(written, str):
            return written
        return "pipeline" if isinstance(self.node, HasSteps) else "command"

    @cached_property
    def definition_key(self) -> str | None:
        """The key that holds its definition, unless it is its own."""
        key = "trial" if isinstance(self.node, Search) else "component"
        return key if key in self.node else None

    @property
    def names_its_component(self) -> bool:
        """Whether it gives a registered name. In a local run, a file may stand for that."""
        return str(self.node.fields.get(self.definition_key)).startswith("azureml:")

    @property
    def component(self) -> ComponentWithPorts | None:
        """The component that declares its inputs and outputs. None if amlio has read none."""
        return self.definition if isinstance(self.definition, ComponentWithPorts) else None

    @property
    def declared_inputs(self) -> dict[str, InputPort]:
        return {} if self.component is None else self.component.inputs

    @property
    def declared_outputs(self) -> dict[str, OutputPort]:
        return {} if self.component is None else self.component.outputs

    @property
    def is_unused_component(self) -> bool:
        """Whether it is a component that is checked by itself, whose inputs have no values."""
        return isinstance(self.node, Component)

    @property
    def runs_a_command(self) -> bool:
        is_opaque = isinstance(self.definition, Component) and self.component is None
        return self.type in ("command", "sweep") and not is_opaque

    @property
    def label(self) -> str:
        return ".".join(step.name for step in reversed(list(self.lineage())) if step.name)

    @property
    def root(self) -> "Step":
        """The job that it is a step of, however deep."""
        return list(self.lineage())[-1]

    def lineage(self) -> Iterator["Step"]:
        """The step, its pipeline, and so on up to the job."""
        step: Step | None = self
        while step:
            yield step
            step = step.parent

    def walk(self) -> Iterator["Step"]:
        yield self
        for child in self.steps.values():
            yield from child.walk()

    def given(self, side: str) -> dict[Any, Any]:
        """What it binds under `inputs` or `outputs`."""
        return {} if self.is_unused_component else self.node.at(side).mapping

    def port_names(self, side: str) -> set[str] | None:
        """The names of its inputs or outputs, or None where they cannot be known."""
        return self._input_names if side == "inputs" else self._output_names

    @cached_property
    def _input_names(self) -> set[str] | None:
        return self._names("inputs", self.declared_inputs)

    @cached_property
    def _output_names(self) -> set[str] | None:
        return self._names("outputs", self.declared_outputs)

    def _names(self, side: str, declared: Iterable[str]) -> set[str] | None:
        has_built_in_ports = isinstance(self.node, OtherStep | AutoMLStep)
        is_sweep_job = self.parent is None and isinstance(self.node, Search)
        is_written_out = is_sweep_job or (self.definition is self.node and not has_built_in_ports)
        if self.component is None and not is_written_out:
            return None
        if any(part and part.at(side).value is INVALID for part in (self.node, self.component)):
            return None
        return {*declared, *map(str, self.given(side))}


def read_graph(root: Node | Component) -> Step:
    own_file = Path(os.path.realpath(root.document.start.file))
    return _Reader(root.file.find_component).read(Step("", root), open_files=(own_file,))


def read_included(holder: Spot, local: LocalPath) -> Document | None:
    """A file that another names, under a name that leads to it. None if it does not exist."""
    path = local.resolve(holder.file.document.base)
    if not os.path.isfile(path):
        return None
    folder = os.path.dirname(holder.file.document.start.file)
    name = os.path.normpath(os.path.join(folder, local.path))
    return parse_document(read_text(path, name), path.parent)


class _Reader:
    """Reads each file once, however many steps use it."""

    def __init__(self, find_component: FindComponent | None) -> None:
        self._find_component = find_component
        self._components: dict[Path, Component | None] = {}
        self._count = 0

    def read(self, step: Step, open_files: tuple[Path, ...]) -> Step:
        """Fills in a step's definition and inner steps. `open_files` are those that hold it."""
        try:
            step.node = self._from_its_own_file(step.node)
            step.definition, path = self._definition(step, open_files)
        except InvalidJob as error:
            step.unreadable = error
            return step
        if isinstance(step.definition, HasSteps):
            if path:
                open_files += (path,)
            for name, node in step.definition.jobs.items():
                step.steps[name] = self.read(Step(name, node, step), open_files)
        return step

    def _from_its_own_file(self, node: Node | Component) -> Node | Component:
        local = definition_path(node.spot.route, node.spot.value)
        document = local and read_included(node.spot, local)
        if not document:
            return node
        document = _as_the_sdk_uploads(document, node.document.base)
        return read_as(step_class(document.data), document, node.project, node.target)

    def _definition(
        self, step: Step, open_files: tuple[Path, ...]
    ) -> tuple[Record | None, Path | None]:
        """A step's definition, and the path of its file if it has one of its own."""
        node, key = step.node, step.definition_key
        if key is None:
            if isinstance(node.spot.value, dict) and "component" not in node.REQUIRED:
                return node, None
            return None, None
        spot = node.at(key)
        if isinstance(spot.value, dict):
            inline = getattr(node, key, None)
            return (inline if isinstance(inline, Record) else None), None
        local = definition_path(spot.route, spot.value) or self._file_of_name(step, spot)
        if local is None:
            return None, None
        path = local.resolve(node.document.base)
        self._count += 1
        if path in open_files:
            message = "this component includes itself"
            raise InvalidJob.at(spot.position(), "pipeline-cycle", message, "remove the step")
        if self._count > _MOST_STEPS:
            message = f"the pipeline has too many steps: over {_MOST_STEPS:,} use a component file"
            fix = "split it into several pipelines"
            raise InvalidJob.at(spot.position(), "pipeline-cycle", message, fix)
        if path not in self._components:
            self._components[path] = _read_component(node, spot, local)
        return self._components[path], path

    def _file_of_name(self, step: Step, spot: Spot) -> LocalPath | None:
        """In a local run, the file that stands for a registered component."""
        if self._find_component is None or not isinstance(spot.value, str):
            return None
        try:
            path = self._find_component(spot.value)
        except (InvalidJob, AzureError):
            raise
        except AmlioError as error:
            who = f"step {shown(step.label)}" if step.label else "the job"
            message = f"{who} uses a registered component, but {error.message}"
            raise InvalidJob.at(spot.position(), "local-run", message, error.hint) from error
        if path is None:
            return None
        from_its_user = os.path.relpath(path, os.path.realpath(spot.file.document.base))
        return LocalPath(spot.route, Role.DEFINITION, from_its_user)


def _as_the_sdk_uploads(step_file: Document, pipeline_folder: Path) -> Document:
    """A step's own file, with its code and data paths leading where the SDK would look.

    The SDK starts them at the pipeline's folder. If it would not find them there, they start
    beside the step file, as in any other file.
    """
    roles = (Role.CODE, Role.DATA, Role.SELECTION)
    paths = [local for local in local_paths(step_file.data) if local.role in roles]
    places = {local: local.resolve(pipeline_folder) for local in paths}
    # A pattern is no path. Where a step has only patterns, it is not one that the SDK reads.
    known = [place for local, place in places.items() if local.role is not Role.SELECTION]
    if not known or not all(map(os.path.exists, known)):
        return step_file
    moved = {
        local.route: Path(os.path.relpath(place, step_file.base)).as_posix()
        for local, place in places.items()
        if place != local.resolve(step_file.base)
    }
    return replace(step_file, data=updated(step_file.data, moved))


def _read_component(user: Spec, spot: Spot, local: LocalPath) -> Component | None:
    document = read_included(spot, local)
    if document is None:
        return None
    return read_as(component_class(document.data), document, user.project, user.target)
