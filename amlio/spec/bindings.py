"""Resolves each `${{parent...}}` binding to a literal, to data, or to a step's output."""

from typing import Any, NamedTuple

from amlio.spec.graph import Step
from amlio.spec.shapes import INVALID
from amlio.spec.spots import Spot
from amlio.vocabulary import expressions
from amlio.vocabulary.modes import DATA_TYPES


class Literal(NamedTuple):
    spot: Spot
    step: Step
    """The step whose input it is. A `${{parent...}}` within its text means that step's pipeline."""

    @property
    def value(self) -> Any:
        return self.spot.value


class Data(NamedTuple):
    """An input with a path, or just the text of a path."""

    spot: Spot


class StepOutput(NamedTuple):
    """An output, of the innermost step that writes it."""

    step: Step
    name: str


class Unknown(NamedTuple):
    """Only Azure ML will know it, or a mistake on the way hides it."""


class Absent(NamedTuple):
    """No value is given, as for an optional input."""


Value = Literal | Data | StepOutput | Unknown | Absent


class Binding(NamedTuple):
    value: Value
    way: tuple[Spot, ...] = ()
    """Each place that was passed, nearest first. Any of them may add a mode or amlio's keys."""


def bound_to(value: Any) -> list[str] | None:
    """The parts of a binding, which stands alone or as a `path`. None if the value is no binding.

    For `${{parent.jobs.a.outputs.b}}`, they are jobs, a, outputs and b.
    """
    text = value.get("path") if isinstance(value, dict) else value
    if not isinstance(text, str) or "${{" not in text:
        return None
    text = text.strip()
    found = expressions.references(text)
    is_whole = len(found) == 1 and found[0].span == (0, len(text)) and found[0].scope == "parent"
    return found[0].name.split(".") if is_whole else None


def resolve_input(step: Step, name: Any) -> Binding:
    """Follows one of a step's inputs through its bindings, to its value."""
    # A loop, since inputs that are bound to each other can form a chain of any length.
    passed: dict[tuple[Step, Any], Spot] = {}
    following: tuple[Step, Any] | Binding = step, name
    while not isinstance(following, Binding):
        step, name = following
        if ("input", name) in step.resolved:
            following = step.resolved["input", name]
        elif (step, name) in passed:  # The bindings form a cycle.
            following = Binding(Unknown())
        elif step.parent and (parts := bound_to(step.given("inputs").get(name))):
            passed[step, name] = step.node.at("inputs", name)
            following = _follow(step.parent, parts)
        else:
            following = step.resolved["input", name] = _given(step, name)

    # Every input on the way has that value too.
    binding = following
    for (step, name), spot in reversed(passed.items()):
        binding = step.resolved["input", name] = Binding(binding.value, (spot, *binding.way))
    return binding


def resolve(step: Step, parts: list[str]) -> Value:
    """The value of a `${{parent...}}` that stands anywhere in a step."""
    if step.parent is None:
        return Unknown()
    following = _follow(step.parent, parts)
    if isinstance(following, Binding):
        return following.value
    return resolve_input(*following).value


def bound_literal(step: Step, value: Any) -> Literal | None:
    """The literal that a value in a step is bound to. None if it is bound to none."""
    parts = bound_to(value)
    found = resolve(step, parts) if parts else None
    return found if isinstance(found, Literal) else None


def _follow(pipeline: Step, parts: list[str]) -> tuple[Step, Any] | Binding:
    """Follows a binding one step: to the input that it names, or else to its final value."""
    match parts:
        case ["inputs", *name] if name:  # The name of an input in a group has dots.
            return pipeline, ".".join(name)
        case ["jobs", step, "inputs", *name] if name and step in pipeline.steps:
            return pipeline.steps[step], ".".join(name)
        case ["jobs", step, "outputs", output, *_] if step in pipeline.steps:
            return Binding(writer_of(pipeline.steps[step], output))
    return Binding(Unknown())


def _given(step: Step, name: Any) -> Binding:
    """The value of an input that is not bound: what the step gives, or else its default."""
    spot, declared = step.node.at("inputs", name), step.declared_inputs.get(name)
    value = step.given("inputs").get(name)
    if value is INVALID or step.is_unused_component:
        return Binding(Unknown())
    if value is None:
        if declared is not None and declared.default is not None:
            return Binding(Literal(declared.at("default"), step), (declared.at("default"),))
        is_declared = name in (step.port_names("inputs") or ())
        return Binding(Absent() if is_declared else Unknown())
    if name in paths_as_text(step):
        return Binding(Data(spot), (spot,))
    if not isinstance(value, dict):
        return Binding(Literal(spot, step), (spot,))
    for key in ("value", "default"):
        if key in value:
            return Binding(Literal(spot.at(key), step), (spot,))
    return Binding(Data(spot), (spot,))


def paths_as_text(step: Step) -> dict[str, str]:
    """The data inputs that are given a text, with their types. The SDK takes that for a path."""
    if "paths as text" not in step.resolved:
        given = step.given("inputs")
        step.resolved["paths as text"] = {
            name: port.type
            for name, port in step.declared_inputs.items()
            if step.parent and port.type in DATA_TYPES and _is_plain_text(given.get(name))
        }
    types: dict[str, str] = step.resolved["paths as text"]
    return types


def _is_plain_text(value: Any) -> bool:
    return isinstance(value, str) and "{{" not in value and "parent." not in value


def writer_of(step: Step, output: str) -> StepOutput:
    """The innermost step that writes an output. A pipeline, if none of its steps does."""
    if "writers" not in step.resolved:
        step.resolved["writers"] = _writers(step)
    writer = step.resolved["writers"].get(output)
    return writer_of(writer.step, writer.name) if writer else StepOutput(step, output)


def _writers(pipeline: Step) -> dict[str, StepOutput]:
    """For each output of a pipeline, the first output of its own steps that is bound to it."""
    writers: dict[str, StepOutput] = {}
    for step in reversed(pipeline.steps.values()):
        for name, value in step.given("outputs").items():
            if (output := _pipeline_output(value)) is not None:
                writers[output] = StepOutput(step, str(name))
    return writers


def _pipeline_output(value: Any) -> str | None:
    """NAME if the value is bound to `${{parent.outputs.NAME}}`, and otherwise None."""
    match bound_to(value):
        case ["outputs", name]:
            return name
    return None


def output_descriptions(step: Step, name: Any) -> list[Spot]:
    """Where an output is described: by its step, then by each pipeline that it is passed up to."""
    if step.is_unused_component:
        return []
    spot = step.node.at("outputs", name)
    output = _pipeline_output(spot.value)
    if step.parent and output is not None:
        return [spot, *output_descriptions(step.parent, output)]
    return [spot]


def output_type(step: Step, name: str) -> str | None:
    """The type of a step's output, or None if no file states it."""
    declared = step.declared_outputs.get(name)
    if declared is not None and declared.type:
        return declared.type
    stated = (spot.mapping.get("type") for spot in output_descriptions(step, name))
    return next((each for each in stated if isinstance(each, str)), None)


def upstream(step: Step) -> list[Step]:
    """The steps of the same pipeline whose outputs a step reads."""
    siblings = step.parent.steps if step.parent else {}
    earlier = []
    for value in step.given("inputs").values():
        match bound_to(value):
            case ["jobs", name, "outputs", *_] if name in siblings:
                earlier.append(siblings[name])
    return earlier
