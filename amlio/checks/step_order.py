"""A rule about steps that pass data through a datastore, where Azure ML cannot see it."""

from collections.abc import Iterator
from typing import NamedTuple

from amlio.checks.registry import WARNING, Problem, rule
from amlio.diagnostics import shown
from amlio.spec.bindings import Data, output_descriptions, resolve_input, upstream
from amlio.spec.graph import Step
from amlio.spec.steps import CONTROL_FLOW
from amlio.vocabulary import expressions, locations


class _Port(NamedTuple):
    """An input or output of a step that is a path on a datastore."""

    step: Step
    name: str
    place: locations.Datastore


@rule("unordered-steps", WARNING)
def unordered_steps(pipeline: Step) -> Iterator[Problem]:
    """A step reads a datastore path that another step writes, and no binding orders the two."""
    steps = pipeline.steps.values()
    if any(step.type in CONTROL_FLOW for step in steps):
        return  # These order steps in ways of their own.
    outputs = [port for step in steps for port in _outputs(step)]
    if not outputs:
        return
    for read in (port for step in steps for port in _inputs(step)):
        writers = [each for each in outputs if _is_within(read.place, each.place)]
        # A step that writes the path itself, or is ordered with a writer, knows what it reads.
        if not writers or any(_are_ordered(read.step, each.step) for each in writers):
            continue
        writer = writers[0]
        binding = expressions.expression("parent", f"jobs.{writer.step.name}.outputs.{writer.name}")
        message = (
            f"step {shown(read.step.name)} may read this path"
            f" before step {shown(writer.step.name)} has written it"
        )
        fix = f"bind an input to {binding}, so that the step waits"
        yield Problem(read.step.node.at("inputs", read.name), message, fix)


def _inputs(step: Step) -> Iterator[_Port]:
    for name in step.given("inputs"):
        data = resolve_input(step, name).value
        if isinstance(data, Data) and (place := _datastore_path(data.spot.value)):
            yield _Port(step, name, place)


def _outputs(step: Step) -> Iterator[_Port]:
    for name in step.given("outputs"):
        places = (_datastore_path(spot.value) for spot in output_descriptions(step, name))
        if place := next(filter(None, places), None):
            yield _Port(step, name, place)


def _datastore_path(value: object) -> locations.Datastore | None:
    text = value.get("path") if isinstance(value, dict) else value
    location = locations.parse(text) if isinstance(text, str) else None
    if not isinstance(location, locations.Datastore):
        return None
    return location._replace(path=location.path.strip("/"))


def _is_within(read: locations.Datastore, written: locations.Datastore) -> bool:
    if (read.name, read.workspace) != (written.name, written.workspace):
        return False
    # A step that is given a whole datastore seldom writes all of its folders.
    return read.path == written.path or read.path.startswith(f"{written.path}/")


def _are_ordered(first: Step, second: Step) -> bool:
    return first in _with_earlier_steps(second) or second in _with_earlier_steps(first)


def _with_earlier_steps(step: Step) -> set[Step]:
    """The step and all the steps that it waits for, however indirectly."""
    found, waiting = {step}, [step]
    while waiting:
        earlier = set(upstream(waiting.pop())) - found
        found |= earlier
        waiting += earlier
    return found
