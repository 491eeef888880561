"""Rules about a component's ports, and the values that steps give them."""

import math
from collections.abc import Iterator
from typing import Any

from amlio.checks.facts import Facts
from amlio.checks.ports import PORT_NAME
from amlio.checks.registry import ERROR, Problem, also, rule
from amlio.diagnostics import did_you_mean, one_of, shown
from amlio.spec import CommandJob
from amlio.spec.bindings import Literal, bound_to, resolve_input
from amlio.spec.components import Component, ComponentWithPorts, InputPort
from amlio.spec.graph import Step
from amlio.spec.shapes import INVALID
from amlio.spec.steps import StepNode, is_prompt_flow
from amlio.vocabulary import expressions


@also("invalid-name")
def invalid_component_port(component: ComponentWithPorts) -> Iterator[Problem]:
    for ports in (component.inputs, component.outputs):
        seen: dict[str, str] = {}
        for name, port in ports.items():
            if not isinstance(port.spot.route[-1], str):
                message = f"YAML reads this name as {shown(name)}, not as text"
                yield Problem(port.spot, message, "choose another name, or quote it", key=True)
            elif not PORT_NAME.fullmatch(name):
                fix = "use letters, digits and _, and start with no digit"
                yield Problem(port.spot, f"{shown(name)} is not a valid name", fix, key=True)
            elif (other := seen.setdefault(name.lower(), name)) != name:
                message = f"{shown(name)} and {shown(other)} are one name to Azure ML"
                yield Problem(port.spot, message, "rename one of them", key=True)


@rule("optional-outside-block", ERROR, only_on_azure=True)
def optional_outside_block(job: CommandJob) -> Iterator[Problem]:
    """A component's command uses an optional input outside `$[[...]]`, which Azure ML refuses."""
    if job.step is None:
        return
    optional = {name for name, port in job.step.declared_inputs.items() if port.optional}
    blocks = expressions.optional_blocks(job.command) if optional else []
    for found in job.command_references:
        if found.scope != "inputs" or found.name not in optional:
            continue
        if not any(block.start <= found.start < block.end for block in blocks):
            written = expressions.expression(*found.target)
            message = f"the optional input {shown(found.name)} is used outside $[[...]]"
            fix = f"write $[[ and ]] around it and its flag, as in $[[--flag {written}]]"
            yield Problem(("command",), message, fix, within=found.span)


@rule("optional-to-required", ERROR, only_on_azure=True)
def optional_to_required(step: Step) -> Iterator[Problem]:
    """An optional input of a pipeline component is bound to an input that is required."""
    for name, value in step.given("inputs").items():
        parts, own = bound_to(value), step.declared_inputs.get(name)
        if not (step.parent and parts and parts[0] == "inputs" and own and own.is_required):
            continue
        outer = step.parent.declared_inputs.get(".".join(parts[1:]))
        if outer and outer.optional and outer.default is None:
            message = (
                f"the required input {shown(name)} is bound to the optional {shown(outer.name)}"
            )
            fix = "make both optional or both required"
            yield Problem(step.node.at("inputs", name), message, fix)


@rule("value-not-allowed", ERROR, only_on_azure=True)
def value_not_allowed(port: InputPort) -> Iterator[Problem]:
    """A default, or the value that a step gives, is outside the input's type, range or `enum`."""
    if port.default is not None:
        if fix := _unfit_for_type(port, port.default):
            yield Problem(port.at("default"), f"the default cannot be {shown(port.default)}", fix)
        elif fix := _out_of_bounds(port, port.default):
            message = f"the default cannot be {shown(port.default)}"
            yield Problem(port.at("default"), message, fix, is_doubtful=True)
    if port.min is not None and port.max is not None and port.min > port.max:
        yield Problem(port.at("min"), "`min` is above `max`", "swap the two")


@also("value-not-allowed")
def given_value_not_allowed(step: Step, facts: Facts) -> Iterator[Problem]:
    registered = facts.registered(step)
    ports = registered.inputs if registered else step.declared_inputs
    for name in step.given("inputs"):
        port, given = ports.get(name), resolve_input(step, name).value
        if port is None or not isinstance(given, Literal):
            continue
        if fix := _out_of_bounds(port, given.value) or _of_another_type(port, given.value):
            message = f"input {shown(name)} cannot be {shown(given.value)}"
            yield Problem(given.spot, message, fix, is_doubtful=True)


def _unfit_for_type(port: InputPort, value: Any) -> str | None:
    """The fix, if the value is not of the port's type."""
    if port.type == "boolean" and str(value).lower() not in ("true", "false"):
        return "write true or false"
    number = as_number(value)
    if port.type in ("integer", "number") and (number is None or math.isnan(number)):
        return "write a number"
    return None


def _of_another_type(port: InputPort, value: Any) -> str | None:
    """The fix for a step's value of the wrong type. Text for a number is left to `binding-type`."""
    if port.type == "boolean" and "${{" not in str(value):
        return _unfit_for_type(port, value)
    is_fraction = isinstance(value, float) and not value.is_integer()
    return "write a whole number" if port.type == "integer" and is_fraction else None


def _out_of_bounds(port: InputPort, value: Any) -> str | None:
    """The fix, if the value is outside the port's range or `enum`."""
    if "${{" in str(value):
        return None
    choices = [] if INVALID in port.enum else port.enum
    if choices and port.type == "string" and isinstance(value, str) and value not in choices:
        return did_you_mean(value, choices) or f"use {one_of(map(shown, choices[:10]))}"
    number = as_number(value)
    if number is not None and port.min is not None and number < port.min:
        return f"use {port.min:g} or more"
    if number is not None and port.max is not None and number > port.max:
        return f"use {port.max:g} or less"
    return None


def as_number(value: Any) -> float | None:
    """The number that a value or its text stands for, or None if it is not one."""
    try:
        return float(str(value))
    except ValueError:
        return None


@rule("component-type", ERROR, only_on_azure=True)
def component_type(step: Step) -> Iterator[Problem]:
    """A step's `type` differs from its component's."""
    node, component = step.node, step.definition
    if not isinstance(component, Component) or not isinstance(node, StepNode):
        return
    if step.definition_key is None or node.file.has_fault_within(node.at("type").route):
        return
    if step.names_its_component:  # The SDK does not read it, so it cannot object.
        return
    needed, what = component.TYPE, f"{component.TYPE} component"
    if not needed and is_prompt_flow(component.document.data):
        needed, what = "parallel", "prompt flow"
    stated = node.type or "command"
    if needed and needed != ("command" if stated == "sweep" else stated):
        where = node.at("type" if node.type else step.definition_key)
        message = f"a {stated} step cannot use a {what}"
        yield Problem(where, message, f"give the step `type: {needed}`")
