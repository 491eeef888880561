"""The command as the node's shell gets it: Azure ML pastes each value in, and quotes none."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

from amlio import shell
from amlio.diagnostics import Span
from amlio.spec import CommandJob, Input, Target
from amlio.spec.bindings import Absent, Unknown, resolve_input
from amlio.spec.search import Parameter, Search
from amlio.spec.spots import Spot
from amlio.vocabulary import expressions
from amlio.vocabulary.expressions import Reference

_MOST_VARIANTS = 200
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}

ReferenceKey = tuple[str, str]
"""A reference's scope and name, such as `("inputs", "epochs")`."""


class Value(NamedTuple):
    """What a reference stands for."""

    text: str | None = None
    """None if it is known only once the job runs."""
    type: str | None = None
    """`path` for data, else `integer`, `number`, `boolean` or `string`, as far as it is known."""
    spot: Spot | None = None
    """Where the user wrote it."""
    parameter: Parameter | None = None
    """The sweep's parameter that it is drawn from."""


class Pasted(NamedTuple):
    """One reference of the command, with its value and where that stands in the rendered text."""

    reference: Reference
    value: Value
    start: int
    end: int
    """In the rendered text, where a value that is not known is one `shell.HOLE`."""


class Rendering:
    """The command with one set of values pasted in.

    `absent` names the optional inputs that have no value, whose `$[[...]]` blocks are dropped.
    """

    def __init__(
        self,
        command: str,
        values: Mapping[ReferenceKey, Value],
        absent: set[ReferenceKey],
        varied: ReferenceKey | None = None,
    ) -> None:
        self.varied = varied
        """The reference in which it differs from the job's first rendering. None for that one."""
        self.pasted: list[Pasted] = []
        command = _without_blocks(command.replace(shell.HOLE, shell.FILLER), absent)
        replacements, shift = [], 0
        for reference in expressions.references(command):
            value = values.get(reference.target, Value())
            text = shell.HOLE if value.text is None else value.text
            start = reference.start + shift
            self.pasted.append(Pasted(reference, value, start, start + len(text)))
            replacements.append((reference.span, text))
            shift = start + len(text) - reference.end
        self.text = expressions.splice(command, replacements)
        self._starts = [each.start for each in self.pasted]

    @cached_property
    def script(self) -> shell.Script:
        return shell.scan(self.text)

    def pasted_in(self, start: int, end: int) -> tuple[Pasted, ...]:
        """The values that make up some of this span of the text, empty ones included."""
        found = []
        for index in reversed(range(bisect_right(self._starts, end))):
            each = self.pasted[index]
            if each.end < start:
                break
            if each.start == each.end or (each.start < end and each.end > start):
                found.append(each)
        return tuple(reversed(found))

    def span_in_command(self, start: int, end: int) -> Span:
        """Maps a span of the rendered text back to the command as the user wrote it.

        Any part of a pasted value maps to its whole reference.
        """
        return self._origin(start)[0], self._origin(max(start, end - 1))[1]

    def _origin(self, offset: int) -> Span:
        """The span of the command that one character of the rendered text comes from."""
        index = bisect_right(self._starts, offset) - 1
        if index >= 0 and offset < self.pasted[index].end:
            return self.pasted[index].reference.span
        if index >= 0:
            offset += self.pasted[index].reference.end - self.pasted[index].end
        return offset, offset + 1


def _without_blocks(command: str, absent: set[ReferenceKey]) -> str:
    """The command without its `$[[` and `]]`, and without the blocks of absent inputs.

    Spaces replace what is dropped, so that offsets stay true.
    """
    dropped: list[Span] = []
    for start, end, is_closed in expressions.optional_blocks(command):
        if not is_closed:
            continue
        if any(each.target in absent for each in expressions.references(command[start:end])):
            dropped.append((start, end))
        else:
            dropped += [(start, start + len("$[[")), (end - len("]]"), end)]
    blanks = [((start, end), " " * (end - start)) for start, end in dropped]
    return expressions.splice(command, blanks)


@lru_cache(8)  # Several rules ask about one job, and then about the next.
def renderings(job: CommandJob) -> list[Rendering]:
    """The forms that the job's command can take.

    The first has what every run gets, with holes for the values that may differ between runs. Each
    other one fills one hole: with a value of a sweep's choice, with a component's default or one of
    its `enum`, with what `command()` was given, or with nothing for an optional input.
    """
    targets = dict.fromkeys(reference.target for reference in job.command_references)
    values = {target: _value_of(job, *target) for target in targets}
    absent = {target for target in targets if _is_absent(job, *target)}

    def variants() -> Iterator[Rendering]:
        for target, value in values.items():
            for spot in _possible_values(job, target, value):
                chosen = _literal(spot)._replace(parameter=value.parameter)
                if chosen.text is not None:
                    yield Rendering(job.command, values | {target: chosen}, absent, target)
            if _may_be_absent(job, *target):
                yield Rendering(job.command, values, absent | {target}, target)

    return [Rendering(job.command, values, absent), *islice(variants(), _MOST_VARIANTS)]


def _value_of(job: CommandJob, scope: str, name: str) -> Value:
    if scope == "search_space":
        return _drawn(job, name)
    if scope == "outputs":
        return Value(type="path")
    port = job.inputs.get(name) if scope == "inputs" else None
    if port is None:
        return Value()
    if port.is_data:
        return Value(type="path", spot=job.at(*port.route))
    inner = expressions.references(port.value) if isinstance(port.value, str) else []
    if inner and inner[0].scope == "search_space" and inner[0].span == (0, len(port.value)):
        return _drawn(job, inner[0].name)
    if inner or _is_given_later(job, port):
        declared = job.step.declared_inputs.get(name) if job.step else None
        return Value(type=declared.type if declared else None)
    long_form = next((key for key in ("value", "default") if key in port.fields), None)
    return _literal(job.at(*port.route, long_form) if long_form else job.at(*port.route))


def _is_given_later(job: CommandJob, port: Input) -> bool:
    """Whether the input's value may be a placeholder.

    In Python, a command is often made with placeholders and then called with its real values.
    """
    return job.is_from_python and (job.target is Target.TEMPLATE or port.value == "")


def _literal(spot: Spot) -> Value:
    kind = _TYPES.get(type(spot.value))
    if kind is None or "${{" in str(spot.value):
        return Value()
    return Value(str(spot.value).replace(shell.HOLE, shell.FILLER), kind, spot)


def _drawn(job: CommandJob, name: str) -> Value:
    """The value of a sweep's parameter, whose text differs between trials."""
    search = job.step.node if job.step else None
    parameter = search.search_space.get(name) if isinstance(search, Search) else None
    return Value() if parameter is None else Value(spot=parameter.spot, parameter=parameter)


def _possible_values(job: CommandJob, target: ReferenceKey, value: Value) -> Iterator[Spot]:
    """Where each value is written that a hole may be filled with."""
    scope, name = target
    if value.parameter is not None:
        yield from (value.parameter.at("values", i) for i in range(len(value.parameter.values)))
    elif job.is_from_python and scope == "inputs" and value.type is None:
        spot = job.at("inputs", name)
        if spot.value != "":
            yield spot
    elif job.step and job.step.is_unused_component and scope == "inputs":
        declared = job.step.declared_inputs.get(name)
        if declared is not None:
            yield declared.at("default")
            yield from (declared.at("enum", i) for i in range(len(declared.enum)))


def _is_absent(job: CommandJob, scope: str, name: str) -> bool:
    if job.step is None or scope != "inputs" or name in job.step.node.at("search_space").mapping:
        return False
    return isinstance(resolve_input(job.step, name).value, Absent)


def _may_be_absent(job: CommandJob, scope: str, name: str) -> bool:
    if job.step is None or scope != "inputs":
        return False
    declared = job.step.declared_inputs.get(name)
    if declared is None or not declared.optional or "default" in declared:
        return False
    return isinstance(resolve_input(job.step, name).value, Unknown)
