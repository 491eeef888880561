"""Finds the inputs, outputs and parameters of a pipeline or sweep that are changed in vain."""

import re
from collections.abc import Iterator
from typing import Any

from amlio.checks.registry import Problem
from amlio.diagnostics import Position, dotted, one_of, shown
from amlio.spec import CompositeJob
from amlio.spec.bindings import Data, StepOutput, bound_to, resolve_input
from amlio.spec.graph import Step
from amlio.spec.spots import Spot
from amlio.syntax.trees import texts_in
from amlio.vocabulary.expressions import expression

_MOST_KEYS_NAMED = 3


def steps_in_the_file(job: CompositeJob) -> list[Step]:
    """The job itself, and those of its steps that an override can change."""
    return [step for step in job.graph.walk() if step.node.document is job.document]


def change_at(spot: Spot) -> Position | None:
    return spot.file.document.change_at(spot.route)


def key_of(spot: Spot) -> str:
    return shown(dotted(spot.route))


def set_instead(spots: list[Spot], changed: Spot) -> str:
    """The fix for a change that these values hide. An override cannot reach into another file."""
    keys = [
        key_of(spot) if spot.file is changed.file else f"{key_of(spot)} in {spot.position().file}"
        for spot in dict.fromkeys(spots)
    ]
    if len(keys) > _MOST_KEYS_NAMED:
        keys[_MOST_KEYS_NAMED:] = ["the same key of another step"]
    return f"change {one_of(keys)} instead"


def hidden_inputs(step: Step) -> Iterator[Problem]:
    """The changed inputs in whose place a sweep draws a value, or a step has its own."""
    for name, position in _changed_and_unread(step):
        if name in step.node.at("search_space").mapping:
            message = f"the sweep draws {shown(name)} from its search space, so this has no effect"
            parameter = key_of(step.node.at("search_space", name))
            fix = f"to try one value, set {parameter} to `{{type: choice, values: [VALUE]}}`"
            yield Problem(position, message, fix)
        elif namesakes := _namesakes(step, name):
            message = f"no step reads the pipeline's input {shown(name)}, so this has no effect"
            yield Problem(position, message, set_instead(namesakes, step.node.spot))


def unread_inputs(step: Step) -> Iterator[Problem]:
    for name, position in _changed_and_unread(step):
        has_own_command = step.runs_a_command and step.component is None
        if has_own_command and isinstance(resolve_input(step, name).value, Data | StepOutput):
            continue  # `unused-input` reports such data whether or not it was changed.
        fix = f"pass {expression('inputs', name)} to the script, or remove it"
        if step.type == "pipeline":
            binding = expression("parent", f"inputs.{name}")
            fix = f"pass {binding} to a step that uses it, or change a step's own input"
        yield Problem(position, f"nothing refers to input {shown(name)}", fix)


def unread_parameters(step: Step) -> Iterator[Problem]:
    for name in step.node.at("search_space").mapping:
        position = change_at(step.node.at("search_space", name))
        if position and step.definition is not None and not _command_reads(step, name):
            message = f"nothing refers to parameter {shown(name)}, so it changes no trial"
            scope = "search_space" if step.component is None else "inputs"
            yield Problem(position, message, f"pass {expression(scope, name)} to the script")


def unwritten_outputs(pipeline: Step) -> Iterator[Problem]:
    if not pipeline.steps or pipeline.component is not None or _has_unread_files(pipeline):
        return
    written = [step.node.spot.written for step in pipeline.steps.values()]
    for name in pipeline.given("outputs"):
        position = change_at(pipeline.node.at("outputs", name))
        if position is None or mentions(written, rf"parent\.outputs\.{_word(name)}"):
            continue
        binding = expression("parent", f"outputs.{name}")
        fix = f"bind a step's output to {binding}, or remove it"
        for step in pipeline.steps.values():
            if name in (step.port_names("outputs") or ()):
                fix = f"set {shown(f'jobs.{step.name}.outputs.{name}')} to {binding}"
        yield Problem(position, f"no step writes output {shown(name)}", fix)


def _changed_and_unread(step: Step) -> Iterator[tuple[str, Position]]:
    for name in step.given("inputs"):
        position = change_at(step.node.at("inputs", name))
        if position and not _is_read(step, str(name)):
            yield str(name), position


def _namesakes(pipeline: Step, name: str) -> list[Spot]:
    """Where the pipeline's steps get the value of an input or a parameter with this name."""
    spots = []
    for step in pipeline.steps.values():
        if name in step.node.at("search_space").mapping:
            spots.append(step.node.at("search_space", name))
        elif name in (step.port_names("inputs") or step.given("inputs")) and _is_read(step, name):
            match bound_to(step.given("inputs").get(name)):
                case ["inputs", other]:
                    spots.append(pipeline.node.at("inputs", other))
                case _:
                    spots.append(step.node.at("inputs", name))
    return spots


def _is_read(step: Step, name: str) -> bool:
    """Whether the value of a step's input reaches anything. True if that is not known."""
    siblings = step.parent.steps.values() if step.parent else ()
    by_a_sibling = rf"jobs\.{re.escape(step.name)}\.inputs\.{_word(name)}"
    if mentions([each.node.spot.written for each in siblings], by_a_sibling):
        return True
    if name in step.node.at("search_space").mapping:
        return False
    if step.component is not None and name not in step.declared_inputs:
        return True  # That is an `unknown-port`.
    if step.steps:
        return _pipeline_reads(step, name)
    if step.definition is None or not (step.runs_a_command or step.type == "spark"):
        return True
    return _command_reads(step, name) or _is_used_without_a_reference(step, name)


def _pipeline_reads(pipeline: Step, name: str) -> bool:
    reference = rf"parent\.inputs\.{_word(name)}"
    beside_the_steps = [
        value for key, value in pipeline.node.fields.items() if key not in ("jobs", "inputs")
    ]
    if _has_unread_files(pipeline) or mentions(beside_the_steps, reference):
        return True
    for step in pipeline.steps.values():
        for route, text in texts_in(step.node.spot.written):
            if not re.search(reference, text):
                continue
            is_passed_to_an_input = len(route) > 1 and route[0] == "inputs"
            if not is_passed_to_an_input or _is_read(step, str(route[1])):
                return True
        if step.component and not step.steps and mentions(step.component.fields, reference):
            return True
    return False


def _has_unread_files(pipeline: Step) -> bool:
    """Whether a step is in a file of its own that is missing or broken."""
    return any(not step.node.fields for step in pipeline.steps.values())


def _command_reads(step: Step, name: Any) -> bool:
    assert step.definition is not None
    word = _word(name)
    reference = rf"(?<!\.)\b(?:inputs|search_space)\.{word}"
    variable = rf"(?i:_(?:INPUT|PARAMETER|SWEEP)_{word})"
    return mentions([step.node.fields, step.definition.fields], f"{reference}|{variable}")


def _is_used_without_a_reference(step: Step, name: str) -> bool:
    """Whether the script may find a data input at a fixed path, or with amlio's helpers."""
    binding = resolve_input(step, name)
    if not isinstance(binding.value, Data | StepOutput):
        return False
    holders = [part for each in step.lineage() for part in (each.node, each.definition) if part]
    if any(holder.at("amlio", "helpers").value for holder in holders):
        return True
    places = [*binding.way, *(holder.at("inputs", name) for holder in holders)]
    return any("path_on_compute" in place.mapping for place in places)


def _word(name: Any) -> str:
    return re.escape(str(name)) + r"(?![\w-])"


def mentions(data: Any, pattern: str) -> bool:
    """Whether any text in nested data matches the pattern."""
    return any(re.search(pattern, text) for _, text in texts_in(data))
