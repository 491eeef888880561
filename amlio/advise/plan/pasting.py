"""Where a change to a job belongs in the user's files, and the YAML to put there.

A step's input may be written on the step, on a pipeline around it, or partly on each.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from amlio.spec import CommandJob, CompositeJob, Input, Source, bindings
from amlio.spec.assembly import StepDocument
from amlio.spec.graph import Step
from amlio.spec.ports import PATH_KEYS
from amlio.spec.spots import Spot
from amlio.syntax.document import Document
from amlio.syntax.dump import dump_yaml
from amlio.syntax.trees import REMOVE, updated


class Paste(NamedTuple):
    text: str = ""
    """YAML to merge into `file`, from its top level down.

    Without a `file`, it is a command to run, or YAML for the source of a compiled job.
    """
    file: str | None = None
    line: int | None = None
    also_changes: tuple[str, ...] = ()
    """Other steps that read the same input."""


def paste_of(edits: Mapping[Spot, Any]) -> Paste | None:
    """The YAML that makes these edits, or None if they are not all in one file."""
    first = next(iter(edits))
    if any(spot.file is not first.file for spot in edits):
        return None
    data = updated({}, {spot.route: value for spot, value in edits.items()})
    file, position = _file_for(first.file.document, edits), first.position(key=True)
    line = position.line if position.file == file else None  # Otherwise, it is from elsewhere.
    return Paste(dump_yaml(data).rstrip("\n"), file, line)


def _file_for(job: Document, spots: Iterable[Spot]) -> str:
    """The last values file that gives one of these keys, or else the job's own file.

    In any earlier file, the pasted value would be overridden again.
    """
    giving = {job.source(spot.route).start.file for spot in spots}
    return [each.start.file for each in job.files if each.start.file in giving][-1]


def input_paste(job: CommandJob, port: Input, fields: Mapping[str, Any]) -> Paste | None:
    """The YAML that gives an input these keys, or None if no one file can take them."""
    edits, source = _input_edits(job, port, fields), _places_of(job, port)[-1]
    paste = paste_of(edits)
    if paste and any(source.at(key) in edits for key in fields):
        others = (step.label for step, _ in other_readers(job, port) if step is not job.step)
        return paste._replace(also_changes=tuple(dict.fromkeys(others)))
    return paste


def _input_edits(job: CommandJob, port: Input, fields: Mapping[str, Any]) -> dict[Spot, Any]:
    """The values to write, by their places, so that the input has these keys."""
    source, edits = _places_of(job, port)[-1], {}
    for key, value in fields.items():
        if value is REMOVE:
            continue
        for holder in _holders_of(job, port, key):
            is_short_form = isinstance(holder.value, str)
            loses_its_path = holder == source and fields.get("path") is REMOVE
            if is_short_form and not loses_its_path:
                edits[holder.at("path")] = holder.value
            if is_short_form and not bindings.bound_to(holder.value):
                edits[holder.at("type")] = port.type
            edits[holder.at(key)] = value
    return edits


def _holders_of(job: CommandJob, port: Input, key: str) -> list[Spot]:
    """The places where one key of an input must be written."""
    places = _places_of(job, port)
    on_the_step, beside_the_path = places[0], places[-1]
    if key in PATH_KEYS:
        return [beside_the_path]
    if present := [spot for spot in places if key in spot.mapping]:
        return present
    # Beside the path, a new key would also reach any other step that reads the input.
    return [on_the_step if other_readers(job, port) else beside_the_path]


def own_spot(job: CommandJob, *route: str) -> Spot:
    """A place on the job, or on the step, whose keys win over those of its component."""
    if job.step is None:
        return job.at(*route)
    node, written = job.step.node, _written_spot(job, route)
    is_in_the_step = written.route[: len(node.spot.route)] == node.spot.route
    if written.file is node.file and is_in_the_step and written.value is not None:
        return written  # Such as in a sweep's `trial`.
    return node.at(*route)


def source_as_written(job: CommandJob, source: Source) -> str:
    """A path as its own file has it, without any SAS."""
    written = _written_spot(job, source.route).value
    return str(written).partition("?")[0]


def other_readers(job: CommandJob, port: Input) -> list[tuple[Step, str]]:
    """Each other input of any step that is bound to the same input of a pipeline."""
    if job.step is None:
        return []
    source = _places_of(job, port)[-1]
    return [
        (step, name)
        for step in job.step.root.walk()
        if not step.steps
        for name in step.given("inputs")
        if (step, name) != (job.step, port.name)
        and source in bindings.resolve_input(step, name).way
    ]


def command_of(step: Step) -> CommandJob | None:
    """The command job that a step amounts to, if it runs a command."""
    pipeline = step.root.node
    return pipeline.steps.get(step) if isinstance(pipeline, CompositeJob) else None


def _places_of(job: CommandJob, port: Input) -> tuple[Spot, ...]:
    """The places that describe an input, from the step's own to the one that has its path."""
    if job.step is None:
        return (job.at(*port.route),)
    return bindings.resolve_input(job.step, port.name).way or (job.step.node.at(*port.route),)


def _written_spot(job: CommandJob, route: tuple[Any, ...]) -> Spot:
    return job.document.spot(route) if isinstance(job.document, StepDocument) else job.at(*route)
