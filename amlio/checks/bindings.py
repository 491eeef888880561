"""Rules about the `${{parent...}}` bindings of a step: their names, types and modes."""

import os
import re
from collections.abc import Iterator
from typing import Any

from amlio.checks.components import as_number
from amlio.checks.facts import Facts
from amlio.checks.registry import ERROR, WARNING, Problem, also, rule
from amlio.diagnostics import did_you_mean, shown
from amlio.spec import bindings
from amlio.spec.bindings import Data, Literal, StepOutput, bound_to
from amlio.spec.components import PORT_DATA_TYPES
from amlio.spec.graph import Step
from amlio.spec.local_paths import resolve_local
from amlio.spec.ports import PATH_KEYS
from amlio.syntax.text import nearby_name
from amlio.syntax.trees import texts_in
from amlio.vocabulary import expressions, locations
from amlio.vocabulary.modes import DEFAULT_TYPE, LITERAL_TYPES

_ATTEMPT = re.compile(
    r"(?P<open>\$?\{{1,3}|) *(?P<parent>parent\.)?"
    r"(?P<name>(?:inputs|outputs|jobs)\.[\w.]+) *(?P<close>\}{0,3})"
)


@rule("unknown-binding", ERROR, refused=True)
def unknown_binding(step: Step, facts: Facts) -> Iterator[Problem]:
    """A `${{parent...}}` names a step, input or output that does not exist."""
    if step.parent is None:
        return
    own = {key: value for key, value in step.node.fields.items() if key != step.definition_key}
    for route, text in texts_in(own):
        for found in expressions.references(text):
            if found.scope != "parent":
                continue
            if mistake := _unknown_name(step.parent, found.name, facts):
                message, fix = mistake
                yield Problem(step.node.at(*route), message, fix, within=found.name_span)


def _unknown_name(pipeline: Step, name: str, facts: Facts) -> tuple[str, str] | None:
    """What is wrong with a binding, and the fix."""
    owner, what, parts = pipeline, "the pipeline", name.split(".")
    if parts[0] == "jobs" and len(parts) > 1:
        if parts[1] not in pipeline.steps:
            fix = did_you_mean(parts[1], pipeline.steps) or "add it under `jobs`"
            return f"no step named {shown(parts[1])}", fix
        if len(parts) == 2:
            return None  # A branch or a loop names a whole step.
        owner, what, parts = pipeline.steps[parts[1]], f"step {shown(parts[1])}", parts[2:]
    if parts[0] not in ("inputs", "outputs") or len(parts) < 2:
        return "this is not a binding", "write parent.inputs.NAME or parent.jobs.STEP.outputs.NAME"
    names = owner.port_names(parts[0])
    if names is None and (registered := facts.registered(owner)):
        names = {*registered.at(parts[0]).mapping, *map(str, owner.given(parts[0]))}
    if names is None or parts[1] in names or ".".join(parts[1:]) in names:
        return None
    fix = did_you_mean(parts[1], names) or f"declare it under its `{parts[0]}`"
    return f"{what} has no {parts[0][:-1]} named {shown(parts[1])}", fix


@rule("binding-type", ERROR)
def binding_type(step: Step, facts: Facts) -> Iterator[Problem]:
    """An input or output is bound to a value of another type, such as data for a number."""
    if step.is_unused_component:
        return
    for name in step.given("inputs"):
        yield from _input_type(step, name, facts)
    for name in step.given("outputs"):
        own, *outer = bindings.output_descriptions(step, name)
        written = _output_type(step, name, facts)
        wanted = outer[0].mapping.get("type") if outer else None
        message = f"output {shown(name)} is a {written}, but the pipeline's is a {wanted}"
        yield from _clash(wanted, written, Problem(own, message, "make the two types the same"))


def _output_type(step: Step, name: str, facts: Facts) -> str | None:
    registered = facts.registered(step)
    port = registered.outputs.get(name) if registered else None
    return bindings.output_type(step, name) if port is None else port.type


def _input_type(step: Step, name: Any, facts: Facts) -> Iterator[Problem]:
    component = step.component or facts.registered(step)
    spot = step.node.at("inputs", name)
    declared = component.inputs.get(name) if component else None
    is_passed_on = bound_to(spot.value) is not None
    if declared is not None:
        wanted = declared.type
    else:
        wanted = spot.mapping.get("type") if is_passed_on else None
    value = bindings.resolve_input(step, name).value
    # Data that is written out in the step brings its own type, as in Microsoft's samples.
    if isinstance(value, Data) and not is_passed_on and wanted in PORT_DATA_TYPES:
        return
    given = _type_of(value, facts)
    if declared is None and wanted in PORT_DATA_TYPES and given in PORT_DATA_TYPES:
        return  # The step only restates a type, and a registered component may take any.
    message = f"input {shown(name)} takes a {wanted}, but is given a {given}"
    yield from _clash(wanted, given, Problem(spot, message, "make the two types the same"))
    takes_a_number = wanted in ("integer", "number")
    if takes_a_number and isinstance(value, Literal) and _is_no_number(value.value):
        message = f"input {shown(name)} takes a number, but is given {shown(value.value)}"
        yield Problem(spot, message, "give it a number")


def _type_of(value: bindings.Value, facts: Facts) -> Any:
    if isinstance(value, StepOutput):
        return _output_type(value.step, value.name, facts)
    if isinstance(value, Data) and value.spot.mapping.keys() & set(PATH_KEYS):
        return value.spot.mapping.get("type", DEFAULT_TYPE)
    if isinstance(value, Literal) and isinstance(value.value, int | float):
        return "number"
    return None  # Text may be a path.


def _clash(wanted: Any, given: Any, problem: Problem) -> Iterator[Problem]:
    """Yields the problem if the types do not fit. Folders, tables and models fit one another."""
    if wanted in PORT_DATA_TYPES and given in PORT_DATA_TYPES:
        if {wanted, given} in ({"uri_file", "uri_folder"}, {"uri_file", "mltable"}):
            yield problem._replace(is_doubtful=True)  # Microsoft's own samples mix them.
    elif _is_data_and_literal(wanted, given) or _is_data_and_literal(given, wanted):
        yield problem


def _is_data_and_literal(first: Any, second: Any) -> bool:
    return first in PORT_DATA_TYPES and second in LITERAL_TYPES


def _is_no_number(value: Any) -> bool:
    """Whether it is text that cannot become a number, even once Azure ML has filled it in."""
    return isinstance(value, str) and "${{" not in value and as_number(value) is None


@rule("binding-mode", WARNING)
def binding_mode(step: Step) -> Iterator[Problem]:
    """A step and its pipeline give different modes to the same input or output."""
    chains = [list(bindings.resolve_input(step, name).way) for name in step.given("inputs")]
    chains += [bindings.output_descriptions(step, name) for name in step.given("outputs")]
    for chain in chains:
        if len(chain) < 2:
            continue  # It is not bound.
        own, outer = (spot.mapping.get("mode") for spot in chain[:2])
        if isinstance(own, str) and isinstance(outer, str) and own != outer:
            message = f"the mode here is {shown(own)}, but the pipeline's is {shown(outer)}"
            yield Problem(chain[0].at("mode"), message, "remove one of them")


@also("missing-file")
def missing_path_as_text(step: Step) -> Iterator[Problem]:
    for name in bindings.paths_as_text(step):
        spot = step.node.at("inputs", name)
        location = locations.parse(spot.value)
        if isinstance(location, locations.Local):
            path = resolve_local(step.node.document.base, location.path)
            if not os.path.exists(path):
                message = f"the data for {shown(name)}, {shown(spot.value)}, does not exist"
                yield Problem(spot, message, nearby_name(path) or "give a path, a URI or a binding")


@also("malformed-reference")
def malformed_binding(step: Step) -> Iterator[Problem]:
    if step.parent is None:
        return
    for side in ("inputs", "outputs"):
        for name in step.given(side):
            yield from _malformed_binding(step, side, name)


def _malformed_binding(step: Step, side: str, name: Any) -> Iterator[Problem]:
    spot = step.node.at(side, name)
    is_a_mapping = isinstance(spot.value, dict)
    if is_a_mapping:
        spot = spot.at("path")
    if not isinstance(spot.value, str):
        return
    attempt = _ATTEMPT.fullmatch(spot.value.strip())
    if attempt is None or bound_to(spot.value):
        return

    is_retired_form = attempt["parent"] is None
    port = step.declared_inputs.get(name)
    is_data = is_a_mapping or (port is not None and port.type in PORT_DATA_TYPES)
    # Without `parent`, or without any brace, it may be text that is meant for the script.
    if is_retired_form and (attempt["open"], attempt["close"]) != ("${{", "}}"):
        return
    if not (attempt["open"] or is_data):
        return
    right = expressions.expression("parent", attempt["name"])
    message = f"{shown(spot.value)} is not a binding"
    if is_retired_form:
        message = "a binding without `parent.` is retired"
    whole = (0, len(spot.value))
    yield Problem(spot, message, f"write {right}", within=whole, replacement=right)


@also("binding-type")
def path_within_bound_data(step: Step) -> Iterator[Problem]:
    for name, value in step.given("inputs").items():
        text = value.get("path") if isinstance(value, dict) else value
        if not isinstance(text, str) or bound_to(text):
            continue
        for found in expressions.references(text):
            if found.scope != "parent" or not text[found.end :].startswith("/"):
                continue
            if isinstance(bindings.resolve(step, found.name.split(".")), Data | StepOutput):
                spot = step.node.at("inputs", name)
                message = "data is bound whole, and not by a path within it"
                fix = "bind all of it, and add the rest of the path in the command"
                yield Problem(spot, message, fix, is_doubtful=True)
