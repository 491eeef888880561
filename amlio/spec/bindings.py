"""Follows a `${{parent...}}` binding to the value or the step that it comes to."""

from typing import Any, NamedTuple

from amlio.spec.graph import Spot, Step
from amlio.vocabulary import expressions


class Origin(NamedTuple):
    """What an input comes to, once its bindings are followed."""

    spots: list[Spot]
    """The bindings on the way, nearest first, and last the value itself."""
    producer: tuple[Step, str] | None = None
    """The step and output, if the value is another step's."""
    absent: bool = False
    """No value is given, or a binding leads nowhere."""


def binding(value: Any) -> list[str] | None:
    """For `${{parent.jobs.a.outputs.b}}`, alone or as a `path`: jobs, a, outputs, b."""
    text = value.get("path") if isinstance(value, dict) else value
    text = text.strip() if isinstance(text, str) else ""
    found = expressions.references(text)
    whole = len(found) == 1 and found[0].span == (0, len(text)) and found[0].scope == "parent"
    return found[0].name.split(".") if whole else None


def trace_input(step: Step, name: Any, *, seen: int = 0) -> Origin:
    spot = step.node.at("inputs", name)
    if spot.value is None:
        default = (
            step.definition
            and step.declares_ports
            and step.definition.at("inputs", name, "default")
        )
        return (
            Origin([default]) if default and default.value is not None else Origin([], absent=True)
        )
    parts, scope = binding(spot.value), step.parent
    if parts is None or scope is None:
        return Origin([spot])
    further = Origin([], absent=True)
    if parts[0] == "inputs" and len(parts) == 2:
        further = trace_input(scope, parts[1])
    elif parts[0] == "inputs" and len(parts) > 2 and scope.node.at(*parts).value is not None:
        further = Origin([scope.node.at(*parts)])  # A member of a group of inputs.
    elif len(parts) == 4 and parts[0] == "jobs" and (other := scope.steps.get(parts[1])):
        if parts[2] == "outputs":
            further = Origin([], producer_of(other, parts[3]))
        elif parts[2] == "inputs" and seen < len(scope.steps):
            further = trace_input(other, parts[3], seen=seen + 1)
    return further._replace(spots=[spot, *further.spots])


def producer_of(step: Step, output: str) -> tuple[Step, str]:
    """The innermost step that writes an output."""
    for child in step.steps.values():
        for name, value in child.node.at("outputs").mapping.items():
            if binding(value) == ["outputs", output]:
                return producer_of(child, str(name))
    return step, output


def trace_output(step: Step, name: Any) -> list[Spot]:
    """Where an output is described: by its step, then by each pipeline that it is passed up to."""
    spot = step.node.at("outputs", name)
    parts = binding(spot.value)
    if step.parent and parts and len(parts) == 2 and parts[0] == "outputs":
        return [spot, *trace_output(step.parent, parts[1])]
    return [spot]


def upstream(step: Step) -> list[Step]:
    """The steps beside it whose outputs it reads."""
    siblings = step.parent.steps if step.parent else {}
    bound = filter(None, map(binding, step.node.at("inputs").mapping.values()))
    names = (parts[1] for parts in bound if parts[0] == "jobs" and parts[2:3] == ["outputs"])
    return [siblings[name] for name in names if name in siblings]
