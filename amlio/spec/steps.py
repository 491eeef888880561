"""Describes a step as the command job that it amounts to, so that rules and passes apply to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from amlio.diagnostics import Position, Route, Span
from amlio.spec.bindings import Origin, binding, trace_input, trace_output
from amlio.spec.graph import Spot, Step
from amlio.spec.keys import AMLIO_INPUT_KEYS, PATH_KEYS
from amlio.spec.local_paths import local_paths
from amlio.syntax.document import Document
from amlio.syntax.nodes import Node
from amlio.syntax.trees import updated
from amlio.vocabulary.modes import DATA_TYPES, DEFAULT_TYPE, LITERAL_TYPES

UNKNOWN = "${{parent}}"
"""Stands for a value that exists only once the pipeline runs."""
Produced = Mapping[tuple[Step, str], str]
"""The URI of each output that a step has written."""

_WHOLE_KEYS = ("command", "code", "environment", "distribution", "identity")
_MERGED_KEYS = ("resources", "environment_variables", "amlio")


@dataclass(frozen=True)
class StepDocument(Document):
    """Made of values from several files, each of which is still reported where it stands."""

    spots: Mapping[Route, Spot] = field(default_factory=dict)

    def spot(self, route: Route) -> Spot:
        depth = next(d for d in range(len(route), -1, -1) if route[:d] in self.spots)
        return self.spots[route[:depth]].at(*route[depth:])

    def node(self, route: Route, *, key: bool = False) -> Node | None:
        document, there = self.spot(route)
        return document.node(there, key=key)

    def written(self, route: Route) -> str | None:
        document, there = self.spot(route)
        return document.written(there)

    def position(self, route: Route, *, key: bool = False, within: Span | None = None) -> Position:
        document, there = self.spot(route)
        return document.position(there, key=key, within=within)


def step_document(step: Step, produced: Produced | None = None) -> StepDocument:
    """With `produced` it is for running, and an input that has no value is left out."""
    return _Builder(step, produced).document()


def output_type(step: Step, name: str) -> str | None:
    """If it is stated anywhere."""
    declared = step.declared("outputs").get(name)
    described = [declared, *(spot.value for spot in trace_output(step, name))]
    return next(
        (str(each["type"]) for each in described if isinstance(each, dict) and "type" in each), None
    )


def _literal(given: Spot) -> Spot | None:
    """Where the value stands, unless the input is data."""
    fields = given.mapping
    if isinstance(given.value, dict) and fields.get("type") not in LITERAL_TYPES:
        return given.at("value") if "value" in fields else None
    return next((given.at(key) for key in ("value", "default") if key in fields), given)


def _data_fields(declaration: Spot | None, origin: Origin) -> dict[str, Spot]:
    """The component's own, under those of each binding. The nearest binding has the last word."""
    fields = {}
    if declaration:
        kept = ("type", "mode") if declaration.mapping.get("type") in DATA_TYPES else ("mode",)
        declared = (key for key in (*kept, *AMLIO_INPUT_KEYS) if key in declaration.mapping)
        fields = {key: declaration.at(key) for key in declared}
    for spot in reversed(origin.spots):
        keys = (key for key in spot.mapping if key != "path" or not binding(spot.value))
        fields |= {key: spot.at(key) for key in keys if key not in ("description", "optional")}
    return fields


class _Builder:
    def __init__(self, step: Step, produced: Produced | None) -> None:
        self._step, self._produced = step, produced
        self._root = list(step.lineage())[-1].node.document
        self._values: dict[Route, Any] = {}
        self._spots: dict[Route, Spot] = {(): step.node}

    def document(self) -> StepDocument:
        step = self._step
        # Weakest first. What a pipeline says under `amlio` holds for each of its steps.
        for outer in reversed(list(step.lineage())[1:]):
            for holder in filter(None, (outer.definition, outer.node)):
                self._merge("amlio", holder)
        for holder in filter(None, (step.definition, step.node)):
            for key in _WHOLE_KEYS:
                if key in holder.mapping and self._is_known(holder.mapping[key], key):
                    self._put((key,), holder.at(key))
            for key in _MERGED_KEYS:
                self._merge(key, holder)
        if step.definition is None:  # A registered component: only its step's own keys are known.
            self._values["command",] = ":"
        timeout = step.node.at("limits", "trial_timeout" if step.type == "sweep" else "timeout")
        if isinstance(timeout.value, int):
            self._put(("limits", "timeout"), timeout)
        for name in {**step.declared("inputs"), **step.node.at("inputs").mapping}:
            self._input(name)
        for name in {**step.declared("outputs"), **step.node.at("outputs").mapping}:
            self._output(name)
        data = updated({}, self._values)
        return StepDocument(
            self._rebased(data), self._root.base, self._root.start, spots=self._spots
        )

    def _put(self, route: Route, spot: Spot) -> None:
        self._values[route], self._spots[route] = spot.value, spot

    def _is_known(self, value: Any, key: str) -> bool:
        """Counts and identities may be bound to a pipeline's inputs, which the service resolves."""
        return key == "command" or "${{" not in str(value)

    def _merge(self, key: str, holder: Spot) -> None:
        for name, value in holder.at(key).mapping.items():
            if (key, name) == ("amlio", "settings") and isinstance(value, dict):
                for setting in value:
                    self._put((key, name, setting), holder.at(key, name, setting))
            elif key == "environment_variables" or self._is_known(value, key):
                self._put((key, name), holder.at(key, name))
            elif (parts := binding(value)) and parts[0] == "inputs" and self._step.parent:
                origin = trace_input(self._step.parent, parts[-1])
                if not origin.absent and not origin.producer and origin.spots:
                    self._put((key, name), origin.spots[-1])
            self._spots.setdefault((key,), holder.at(key))

    def _input(self, name: Any) -> None:
        step, route = self._step, ("inputs", name)
        origin = trace_input(step, name)
        declaration = (
            step.definition.at(*route) if step.definition and step.declares_ports else None
        )
        self._spots[route] = origin.spots[0] if origin.spots else declaration or step.node
        if name in step.node.at("search_space").mapping:
            self._values[route] = f"${{{{search_space.{name}}}}}"
        elif origin.absent:
            if self._produced is None:
                self._values[route] = UNKNOWN
        elif not origin.producer and (literal := _literal(origin.spots[-1])):
            self._put(route, literal)
        else:
            self._data_input(route, origin, _data_fields(declaration, origin))

    def _data_input(self, route: Route, origin: Origin, fields: dict[str, Spot]) -> None:
        for key, spot in fields.items():
            self._put((*route, key), spot)
        if origin.producer:
            self._values[(*route, "path")] = (self._produced or {}).get(origin.producer, UNKNOWN)
            # A step may take a folder as a table or a model, and an unknown producer may write any.
            is_table = str(self._values.get((*route, "mode"))).startswith("eval")
            unknown = "mltable" if is_table and origin.producer[0].definition is None else None
            if "type" not in fields and (kind := output_type(*origin.producer) or unknown):
                self._values[(*route, "type")] = kind
        elif not fields.keys() & set(PATH_KEYS):
            self._values[(*route, "path")] = UNKNOWN

    def _output(self, name: Any) -> None:
        route, spots = ("outputs", name), trace_output(self._step, name)
        kind = output_type(self._step, name)
        self._spots[route] = spots[0]
        self._values[(*route, "type")] = kind if kind in DATA_TYPES else DEFAULT_TYPE
        for spot in spots:  # The outermost pipeline has the last word.
            for key in ("path", "mode", "name", "version"):
                if key in spot.mapping and self._is_known_output(spot, key):
                    self._put((*route, key), spot.at(key))

    def _is_known_output(self, spot: Spot, key: str) -> bool:
        return "parent." not in str(spot.mapping[key]) or "${{" not in str(spot.mapping[key])

    def _rebased(self, data: dict[Any, Any]) -> Any:
        """A component's paths start at its own folder."""
        draft = StepDocument(data, self._root.base, self._root.start, spots=self._spots)
        bases = ((local, draft.spot(local.route).document.base) for local in local_paths(data))
        moved = {
            p.route: p.prefix + p.resolve(base).as_posix()
            for p, base in bases
            if base != self._root.base
        }
        return updated(data, moved)
