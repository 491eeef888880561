"""Describes a step as a command job, so that the rules and passes for jobs apply to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from amlio.diagnostics import Position, Route, Span
from amlio.spec import bindings
from amlio.spec.bindings import Binding, Data, Literal, StepOutput, bound_to
from amlio.spec.command import CommandJob
from amlio.spec.components import ComponentWithPorts, InputPort
from amlio.spec.graph import Step
from amlio.spec.local_paths import local_paths
from amlio.spec.ports import AMLIO_INPUT_KEYS, PATH_KEYS
from amlio.spec.records import Record, read_as
from amlio.spec.shapes import INVALID, is_bound
from amlio.spec.spots import Spot
from amlio.syntax.document import Document
from amlio.syntax.nodes import Node
from amlio.syntax.trees import longest_start_in, scalars_in, updated
from amlio.vocabulary.expressions import expression
from amlio.vocabulary.modes import DATA_TYPES, DEFAULT_TYPE, LITERAL_TYPES

UNKNOWN = "${{parent}}"
"""Stands for a value that exists only once the pipeline runs."""

# A step replaces these keys of its component whole, and merges the next entry by entry.
_WHOLE_KEYS = ("command", "code", "environment", "distribution", "identity")
_MERGED_KEYS = ("resources", "environment_variables", "amlio")
_MAY_BE_BOUND = ("environment", "distribution", "identity", "resources", "limits")


class _StepJob(CommandJob):
    REQUIRED = []  # The files that it is made from say what they lack.
    TAKES_BINDINGS = True


@dataclass(frozen=True)
class StepDocument(Document):
    """A step's command job. Its values come from several files, and are reported there."""

    spots: Mapping[Route, Spot] = field(default_factory=dict)

    def spot(self, route: Route) -> Spot:
        """Where the value at a route was written."""
        known = longest_start_in(self.spots, route) or ()
        return self.spots[known].at(*route[len(known) :])

    def node(self, route: Route, *, key: bool = False) -> Node | None:
        file, there = self.spot(route)
        return file.document.node(file.as_written(there), key=key)

    def written(self, route: Route) -> str | None:
        file, there = self.spot(route)
        return file.document.written(file.as_written(there))

    def position(self, route: Route, *, key: bool = False, within: Span | None = None) -> Position:
        return self.spot(route).position(key=key, within=within)


def command_jobs(graph: Step) -> dict[Step, CommandJob]:
    """Each step that runs a command, as a command job."""
    return {step: command_job(step) for step in graph.walk() if step.runs_a_command}


def command_job(step: Step, registered: ComponentWithPorts | None = None) -> CommandJob:
    """A step as a command job. `registered` is its component, if only the workspace has that."""
    document = _Assembly(step, registered).document()
    job = read_as(_StepJob, document, step.root.node.project, step.root.node.target)
    job.step = step
    job.lacks_its_component = step.definition is None and registered is None
    return job


def _data_fields(declared: InputPort | None, binding: Binding) -> dict[str, Spot]:
    """Where each key of a data input is written. The nearest binding wins, the component last."""
    fields = {}
    if declared is not None:
        kept = ("type", "mode") if declared.type in DATA_TYPES else ("mode",)
        fields = {key: declared.at(key) for key in (*kept, *AMLIO_INPUT_KEYS) if key in declared}
        if declared.mode in ("mount", "link", "rw_mount", "upload"):  # A job has no such input.
            del fields["mode"]
    for spot in reversed(binding.way):
        is_passed_on = bound_to(spot.value) is not None
        if isinstance(spot.value, str) and not is_passed_on:
            fields["path"] = spot
        for key in spot.mapping:
            is_the_binding = key == "path" and is_passed_on
            if not is_the_binding:
                fields[key] = spot.at(key)
    return fields


class _Assembly:
    """Collects the values of a step's command job, and where each of them was written."""

    def __init__(self, step: Step, registered: ComponentWithPorts | None) -> None:
        self._step, self._root, self._registered = step, step.root.node.document, registered
        self._declared_inputs = registered.inputs if registered else step.declared_inputs
        self._values: dict[Route, Any] = {}
        self._spots: dict[Route, Spot] = {(): step.node.spot}

    def document(self) -> StepDocument:
        step = self._step
        # Weakest first. What a pipeline says under `amlio` holds for each of its steps.
        _, *pipelines = step.lineage()
        for pipeline in reversed(pipelines):
            for holder in _holders(pipeline):
                self._merge("amlio", holder)
        holders = [self._registered, step.node] if self._registered else _holders(step)
        for holder in holders:
            for key in _WHOLE_KEYS:
                if key in holder:
                    self._put((key,), holder.at(key))
            for key in _MERGED_KEYS:
                self._merge(key, holder)
        if step.definition is None:  # A registered component: its command is not looked at.
            self._values["command",] = ":"
        timeout = step.node.at("limits", "trial_timeout" if step.type == "sweep" else "timeout")
        if timeout.value is not None:
            self._put(("limits", "timeout"), timeout)
        for name in {**step.declared_inputs, **step.given("inputs")}:
            self._input(name)
        for name in {**step.declared_outputs, **step.given("outputs")}:
            self._output(name)
        data = self._with_bound_values(updated({}, self._values))
        return self._document(self._rebased(data))

    def _document(self, data: dict[Any, Any]) -> StepDocument:
        return StepDocument(data, self._root.base, self._root.start, spots=self._spots)

    def _put(self, route: Route, spot: Spot) -> None:
        self._values[route], self._spots[route] = spot.value, spot

    def _merge(self, key: str, holder: Record) -> None:
        """Lays the holder's mapping under a key over the entries that were collected so far."""
        whole = holder.at(key)
        if whole.value is INVALID or is_bound(whole.value):
            self._values = {route: v for route, v in self._values.items() if route[0] != key}
            self._put((key,), whole)
        for name, value in whole.mapping.items():
            self._values.pop((key,), None)
            if (key, name) == ("amlio", "settings") and isinstance(value, dict):
                for setting in value:
                    self._put((key, name, setting), whole.at(name, setting))
            else:
                self._put((key, name), whole.at(name))
            self._spots.setdefault((key,), whole)

    def _with_bound_values(self, data: dict[Any, Any]) -> Any:
        """Puts in the counts and names that are bound to a literal. Others stay bindings."""
        literals = {}
        for key in _MAY_BE_BOUND:
            for route, value in scalars_in(data.get(key), (key,)):
                if found := bindings.bound_literal(self._step, value):
                    literals[route], self._spots[route] = found.value, found.spot
        return updated(data, literals)

    def _input(self, name: Any) -> None:
        step, route = self._step, ("inputs", name)
        binding, declared = bindings.resolve_input(step, name), self._declared_inputs.get(name)
        if binding.way:
            self._spots[route] = binding.way[0]
        else:
            self._spots[route] = step.node.spot if declared is None else declared.spot

        is_declared_data = declared is not None and declared.type not in (*LITERAL_TYPES, None)
        is_unknown_data = is_declared_data and isinstance(binding.value, bindings.Unknown)
        if name in step.node.at("search_space").mapping:
            self._values[route] = expression("search_space", name)
        elif isinstance(binding.value, Literal):
            self._put(route, binding.value.spot)
        elif isinstance(binding.value, Data | StepOutput) or is_unknown_data:
            self._data_input(route, binding, _data_fields(declared, binding))
        else:
            self._values[route] = UNKNOWN

    def _data_input(self, route: Route, binding: Binding, fields: dict[str, Spot]) -> None:
        for key, spot in fields.items():
            self._put((*route, key), spot)
        if isinstance(binding.value, StepOutput):
            self._values[(*route, "path")] = UNKNOWN
            if "type" not in fields and (kind := self._type_of(binding.value, route)):
                self._values[(*route, "type")] = kind
        elif not fields.keys() & set(PATH_KEYS):
            self._values[(*route, "path")] = UNKNOWN

    def _type_of(self, output: StepOutput, route: Route) -> str | None:
        stated = bindings.output_type(*output)
        if stated in DATA_TYPES:
            return stated
        # A step whose component is not known may write a table.
        is_read_as_table = str(self._values.get((*route, "mode"))).startswith("eval")
        return "mltable" if is_read_as_table and output.step.definition is None else None

    def _output(self, name: Any) -> None:
        route = ("outputs", name)
        spots = bindings.output_descriptions(self._step, name)
        kind = bindings.output_type(self._step, name)
        declared = self._step.declared_outputs.get(name)
        is_given = name in self._step.given("outputs")
        self._spots[route] = spots[0] if is_given or declared is None else declared.spot
        self._values[(*route, "type")] = kind if kind in DATA_TYPES else DEFAULT_TYPE
        for spot in spots:  # The outermost pipeline has the last word.
            for key in ("path", "mode", "name", "version"):
                if key in spot.mapping and not is_bound(spot.mapping[key]):
                    self._put((*route, key), spot.at(key))

    def _rebased(self, data: dict[Any, Any]) -> Any:
        """Makes absolute each local path that comes from a file in another folder."""
        draft, moved = self._document(data), {}
        for local in local_paths(data):
            base = draft.spot(local.route).file.document.base
            if base != self._root.base:
                moved[local.route] = local.prefix + local.resolve(base).as_posix()
        return updated(data, moved)


def _holders(step: Step) -> list[Record]:
    """The records that hold a step's keys: its definition, and then its node, which wins."""
    if step.definition is None or step.definition is step.node:
        return [step.node]
    return [step.definition, step.node]
