"""Fills in a step's compiled command with what Azure ML fills in when it starts the step."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from amlio.backends.local.invocation import Invocation
from amlio.backends.shown_inputs import is_hidden
from amlio.compiler import CommandPlan
from amlio.spec import Input, Source
from amlio.spec.bindings import Absent, Literal, StepOutput, resolve, resolve_input
from amlio.spec.graph import Step
from amlio.vocabulary import expressions


def filled_in(
    step: Step, plan: CommandPlan, parameters: Mapping[str, Any], written: Mapping[StepOutput, str]
) -> Invocation:
    """A step's invocation, with its bindings and a trial's `parameters` filled in.

    `written` has the URI of each output that exists by now. An input whose output does not exist
    yet is left out, so that a step can be checked in advance.
    """

    def fill(text: str, scope: Step = step) -> str:
        return filled_text(text, scope, parameters)

    compiled = Invocation.of(plan)
    inputs = {}
    for name, port in compiled.inputs.items():
        bound = None if name in parameters else resolve_input(step, name).value
        if isinstance(bound, StepOutput):
            if bound in written:
                inputs[name] = _reading(port, written[bound])
        elif isinstance(bound, Absent) and not port.is_data:
            continue
        elif isinstance(port.value, str):
            scope = bound.step if isinstance(bound, Literal) else step
            inputs[name] = port._replace(value=fill(port.value, scope))
        else:
            inputs[name] = port
    variables = {name: fill(value) for name, value in compiled.variables.items()}
    variables |= {f"AZUREML_SWEEP_{name}": as_text(value) for name, value in parameters.items()}
    return replace(
        compiled,
        command=fill(compiled.command),
        inputs=inputs,
        variables=variables,
        parameters=dict(parameters),
        secret_inputs=frozenset(name for name in inputs if _is_bound_to_a_secret(step, name)),
    )


def filled_text(
    text: str, scope: Step, parameters: Mapping[str, Any] = {}, passed: tuple[Literal, ...] = ()
) -> str:
    """Fills in a trial's parameters, and the literal inputs of the pipeline around `scope`."""

    def value_of(reference: expressions.Reference) -> str | None:
        if reference.scope == "search_space" and reference.name in parameters:
            return as_text(parameters[reference.name])
        bound = resolve(scope, reference.name.split(".")) if reference.scope == "parent" else None
        if not isinstance(bound, Literal) or bound in passed:  # Texts may name each other.
            return None
        return filled_text(str(bound.value), bound.step, parameters, (*passed, bound))

    return expressions.substitute(text, value_of)


def as_text(parameter: object) -> str:
    """A parameter as a trial receives it. A choice among sets of parameters is JSON."""
    return json.dumps(parameter) if isinstance(parameter, dict | list) else str(parameter)


def _is_bound_to_a_secret(step: Step, name: str) -> bool:
    bound, way = resolve_input(step, name)
    return isinstance(bound, Literal) and any(
        is_hidden(str(spot.route[-1]), bound.value) for spot in way
    )


def _reading(port: Input, uri: str) -> Input:
    source = Source.of((*port.route, "path"), uri)
    return port._replace(sources=(source,))
