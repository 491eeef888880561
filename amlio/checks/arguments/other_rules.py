"""What other rules have already explained, so that one mistake gives one finding."""

from amlio.checks import bindings, command, components, references, scalars, sweeps
from amlio.checks.facts import Facts
from amlio.checks.registry import Problem
from amlio.diagnostics import Position
from amlio.scripts.rendering import ReferenceKey, Rendering
from amlio.spec import CommandJob
from amlio.spec.spots import Spot

_ABOUT_THE_WORDS = (
    command.broken_command,
    command.broken_line,
    command.typographic_character,
    references.malformed_reference,
    references.retired_syntax,
)


def has_garbled_command(job: CommandJob) -> bool:
    """Whether the shell reads other words than the user meant."""
    if job.is_uncertain("command"):
        return True
    return any(problem for check in _ABOUT_THE_WORDS for problem in check(job))


def faulted_references(job: CommandJob, rendering: Rendering) -> set[ReferenceKey]:
    """The references whose values another rule already reports."""
    problems: list[Problem] = [*scalars.yaml_changes_value(job)]
    step = job.step
    if step:
        problems += components.given_value_not_allowed(step, Facts())
        problems += bindings.binding_type(step, Facts())
        for port in step.declared_inputs.values():
            problems += components.value_not_allowed(port)
    for pasted in rendering.pasted:
        if pasted.value.parameter:
            problems += sweeps.boolean_choice(pasted.value.parameter)
    places = {_position(job, problem) for problem in problems}
    if not places:
        return set()

    faulted = set()
    for pasted in rendering.pasted:
        spots = [pasted.value.spot]
        if step and pasted.reference.name in step.given("inputs"):
            spots.append(step.node.at("inputs", pasted.reference.name))
        if any(spot and spot.position() in places for spot in spots):
            faulted.add(pasted.reference.target)
    return faulted


def _position(job: CommandJob, problem: Problem) -> Position:
    return problem.at.position() if isinstance(problem.at, Spot) else job.at(*problem.at).position()
