"""Rules about how the steps of a pipeline fit together. Each step is also checked as a command."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from amlio.checks.registry import ERROR, WARNING, Problem, rule
from amlio.diagnostics import Span, closest, did_you_mean, shown
from amlio.spec import Job, Target
from amlio.spec.bindings import binding, trace_input, trace_output, upstream
from amlio.spec.graph import Spot, Step
from amlio.spec.keys import AMLIO_INPUT_KEYS, COMMAND_JOB, PATH_KEYS
from amlio.spec.steps import output_type
from amlio.spec.tuning import tuning
from amlio.syntax.trees import texts_in
from amlio.vocabulary import expressions
from amlio.vocabulary.modes import DATA_TYPES, LITERAL_TYPES

_STEP_KEYS = (*(COMMAND_JOB.keys or ()), "component", "comment")


def _steps(job: Job) -> list[Step]:
    return list(job.graph.walk())[1:] if job.graph else []


def _at(
    spot: Spot, message: str, fix: str, *, key: bool = False, within: Span | None = None
) -> Problem:
    return Problem(spot.document.position(spot.route, key=key, within=within), message, fix)


def _unknown_name(scope: Step, parts: list[str]) -> tuple[str, str] | None:
    """What is wrong with a binding, and the fix."""
    owner, what = scope, "the pipeline"
    if parts[0] == "jobs" and len(parts) > 3:
        if parts[1] not in scope.steps:
            return f"no step named {shown(parts[1])}", did_you_mean(
                parts[1], scope.steps
            ) or "add it under `jobs`"
        owner, what, parts = scope.steps[parts[1]], f"step {shown(parts[1])}", parts[2:]
    if parts[0] not in ("inputs", "outputs") or len(parts) < 2:
        return (
            "this is not a binding",
            "write parent.inputs.NAME or parent.jobs.STEP.outputs.NAME",
        )
    names = owner.ports(parts[0])
    if names is None or parts[1] in names or ".".join(parts[1:]) in names:
        return None
    fix = did_you_mean(parts[1], names) or f"declare it under its `{parts[0]}`"
    return f"{what} has no {parts[0][:-1]} named {shown(parts[1])}", fix


@rule("unknown-binding", ERROR, any_type=True)
def unknown_binding(job: Job) -> Iterator[Problem]:
    """A `${{parent...}}` names a step, input or output that does not exist."""
    for step in _steps(job):
        own = {
            key: value
            for key, value in step.node.mapping.items()
            if key not in ("component", "trial")
        }
        for route, text in texts_in(own):
            for found in expressions.references(text):
                if found.scope == "parent" and step.parent:
                    wrong = _unknown_name(step.parent, found.name.split("."))
                    yield from (
                        [_at(step.node.at(*route), *wrong, within=found.name_span)] if wrong else ()
                    )


@rule("pipeline-cycle", ERROR, essential=True, any_type=True)
def pipeline_cycle(job: Job) -> Iterator[Problem]:
    """Steps wait for each other's outputs, or a component includes itself."""
    for pipeline in job.graph.walk() if job.graph else ():
        try:
            TopologicalSorter({step: upstream(step) for step in pipeline.steps.values()}).prepare()
        except CycleError as error:
            cycle: list[Step] = error.args[1]
            reader, inputs = cycle[1], cycle[1].node.at("inputs")
            name = next(
                n for n, v in inputs.mapping.items() if (binding(v) or [""])[1:2] == [cycle[0].name]
            )
            message = f"the steps form a cycle: {' -> '.join(step.name for step in cycle)}"
            yield _at(reader.node.at("inputs", name), message, "remove one of these bindings")


def _strangers(step: Step, side: str) -> list[Any]:
    """What a step binds that its component does not declare."""
    declared = {str(name).partition(".")[0] for name in step.declared(side)}
    bound = step.node.at(side).mapping if step.declares_ports else ()
    return [name for name in bound if str(name).partition(".")[0] not in declared]


@rule("unknown-port", ERROR, any_type=True)
def unknown_port(job: Job) -> Iterator[Problem]:
    """A step binds an input or output that its component does not have."""
    for step in _steps(job):
        for side in ("inputs", "outputs"):
            for name in _strangers(step, side):
                fix = (
                    did_you_mean(name, list(map(str, step.declared(side))))
                    or "declare it there, or remove it"
                )
                message = f"the component has no {side[:-1]} named {shown(name)}"
                yield _at(step.node.at(side, name), message, fix, key=True)


@rule("unbound-input", ERROR, any_type=True)
def unbound_input(job: Job) -> Iterator[Problem]:
    """A component's required input has no value in its step."""
    for step in _steps(job):
        inputs = step.node.at("inputs").mapping
        given = {
            *(name for name in inputs if inputs[name] is not None),
            *step.node.at("search_space").mapping,
        }
        misspelt = {
            closest(name, list(map(str, step.declared("inputs"))))
            for name in _strangers(step, "inputs")
        }
        for name, fields in step.declared("inputs").items():
            needed = (
                isinstance(fields, dict) and not fields.get("optional") and "default" not in fields
            )
            if needed and name not in misspelt and not given & {name, str(name).partition(".")[0]}:
                message = (
                    f"step {shown(step.name)} gives no value for the required input {shown(name)}"
                )
                yield _at(step.node, message, "bind it under the step's `inputs`", key=True)


def _clash(wanted: Any, given: Any) -> bool:
    """Folders, tables and models stand in for one another, so only what is sure is a clash."""
    if wanted in DATA_TYPES and given in DATA_TYPES:
        return {wanted, given} in ({"uri_file", "uri_folder"}, {"uri_file", "mltable"})
    return (wanted in LITERAL_TYPES and given in DATA_TYPES) or (
        wanted in DATA_TYPES and given in LITERAL_TYPES
    )


def _given_type(step: Step, name: Any) -> str | None:
    origin = trace_input(step, name)
    if origin.producer or origin.absent:
        return origin.producer and output_type(*origin.producer)
    value = origin.spots[-1].value
    if isinstance(value, dict):
        return str(value.get("type", "uri_folder")) if value.keys() & set(PATH_KEYS) else None
    return "number" if isinstance(value, int | float) else None  # Text may be a path.


@rule("binding-type", ERROR, any_type=True)
def binding_type(job: Job) -> Iterator[Problem]:
    """A binding gives another type than is taken: a file for a folder, data for a number."""
    for step in _steps(job):
        for name, value in step.node.at("inputs").mapping.items():
            stated = (step.declared("inputs").get(name), value if binding(value) else None)
            wanted = next(
                (each["type"] for each in stated if isinstance(each, dict) and "type" in each), None
            )
            given = _given_type(step, name)
            # Data that is written out in the step brings its own type, as in Microsoft's samples.
            is_own_data = isinstance(value, dict) and not binding(value) and wanted in DATA_TYPES
            if _clash(wanted, given) and not is_own_data:
                message = f"input {shown(name)} takes a {wanted}, but is given a {given}"
                yield _at(step.node.at("inputs", name), message, "make the two types the same")
            elif wanted in ("integer", "number") and (text := _text_for_number(step, name)):
                message = f"input {shown(name)} takes a number, but is given {shown(text)}"
                yield _at(step.node.at("inputs", name), message, "give it a number")
        for name in step.node.at("outputs").mapping:
            own, *outer = trace_output(step, name)
            written, wanted = (
                output_type(step, name),
                outer[0].mapping.get("type") if outer else None,
            )
            if _clash(wanted, written):
                message = f"output {shown(name)} is a {written}, but the pipeline's is a {wanted}"
                yield _at(own, message, "make the two types the same")


def _text_for_number(step: Step, name: Any) -> str | None:
    origin = trace_input(step, name)
    value = None if origin.producer or origin.absent else origin.spots[-1].value
    if not isinstance(value, str) or "${{" in value:
        return None
    try:
        float(value)
    except ValueError:
        return value
    return None


@rule("binding-mode", WARNING, any_type=True)
def binding_mode(job: Job) -> Iterator[Problem]:
    """The two ends of a binding name different modes, and only one can hold."""
    for step in _steps(job):
        chains = [trace_input(step, name).spots for name in step.node.at("inputs").mapping]
        chains += [trace_output(step, name) for name in step.node.at("outputs").mapping]
        for chain in chains:
            near, far = ([spot.mapping.get("mode") for spot in chain] + [None, None])[:2]
            if near and far and near != far:
                message = f"the mode here is {shown(near)}, but the pipeline's is {shown(far)}"
                yield _at(chain[0].at("mode"), message, "remove one of them")


@rule("missing-compute", ERROR, any_type=True)
def missing_compute(job: Job) -> Iterator[Problem]:
    """A step has no compute, and its pipeline has no default."""
    for step in _steps(job) if job.target is Target.AZURE else ():
        nodes = [each.node for each in step.lineage()]
        named = any(
            n.at("compute").value or n.at("settings", "default_compute").value for n in nodes
        )
        misspelt = closest("compute", list(map(str, step.node.mapping)), 0.8)
        if step.type in ("command", "sweep", "parallel", "automl") and not named and not misspelt:
            fix = "add `compute`, or `settings: {default_compute: azureml:serverless}`"
            yield _at(step.node, f"step {shown(step.name)} has no compute", fix, key=True)


@rule("misspelt-step-key", ERROR, any_type=True)
def misspelt_step_key(job: Job) -> Iterator[Problem]:
    """A key of a step is a near miss of a known one, which the SDK would pass over."""
    for step in _steps(job):
        absent = [key for key in _STEP_KEYS if key not in step.node.mapping]
        for key in step.node.mapping if step.type == "command" else ():
            meant = None if key in _STEP_KEYS else closest(key, absent, 0.8)
            if meant and abs(len(meant) - len(str(key))) <= 2:
                yield _at(
                    step.node.at(key),
                    f"unknown key {shown(key)}",
                    f"did you mean '{meant}'?",
                    key=True,
                )


@rule("lost-key", ERROR, essential=True, any_type=True)
def lost_key(job: Job) -> Iterator[Problem]:
    """One of amlio's keys stands on a kind of job or step where it could have no effect."""
    others = (
        []
        if job.is_command
        else [Step("", Spot(job.document))]
        if job.graph is None
        else job.graph.walk()
    )
    for step in others:
        if not step.runs_a_command and not (step.type == "pipeline" and step.steps):
            for spot in _amlio_keys(step):
                message = f"`{spot.route[-1]}` has no effect on a {step.type} job or step"
                fix = "set the variables that `amlio profiles` shows under `environment_variables`"
                yield _at(spot, message, fix, key=True)
    for step, command in job.steps.items():
        own = [c for c in tuning(command).choices.values() if c.route[0] != "environment_variables"]
        if step.type == "sweep" and step.parent and own and job.target is not Target.LOCAL:
            message = "the SDK drops the variables, and so the settings, of a sweep in a pipeline"
            yield Problem(
                command.position(own[0].route), message, "submit the sweep as a job of its own"
            )
        if step.definition is None and (routes := list(_needing_prologue(command))):
            message = f"`{routes[0][-1]}` cannot change a registered component's command"
            fix = "use the component's file, or only a profile and settings"
            yield Problem(command.position(routes[0], key=True), message, fix)


def _amlio_keys(step: Step) -> Iterator[Spot]:
    yield from (
        step.node.at("amlio", key) for key in step.node.at("amlio").mapping if key != "ignore"
    )
    for name in step.node.at("inputs").mapping:
        for spot in trace_input(step, name).spots:
            if spot.mapping.keys() & {"type", "mode", *PATH_KEYS}:  # Otherwise a group of inputs.
                yield from (
                    spot.at(key)
                    for key in AMLIO_INPUT_KEYS
                    if key in spot.mapping and key != "expect"
                )


def _needing_prologue(command: Job) -> Iterator[tuple[Any, ...]]:
    yield from (("amlio", key) for key in ("preflight", "helpers") if command.flag("amlio", key))
    for port in command.data_inputs:
        yield from (
            (*port.route, k) for k in ("replicas", "shards", "path_on_compute") if k in port.fields
        )
    yield from (route for route, found in command.references if command.port(found))
