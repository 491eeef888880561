"""Holds a step against the file that defines its registered component.

The registered version may differ from the file, so all that this finds is a warning.
"""

from collections.abc import Callable, Iterable, Iterator

from amlio.checks.bindings import binding_type, unknown_binding
from amlio.checks.components import given_value_not_allowed
from amlio.checks.facts import Facts
from amlio.checks.registry import Problem, Skipped, also
from amlio.checks.step_ports import unbound_input, unknown_port
from amlio.spec.bindings import upstream
from amlio.spec.graph import Step

_StepCheck = Callable[[Step, Facts], Iterable[Problem | Skipped]]


@also("unknown-port")
def unknown_port_in_file(step: Step, facts: Facts) -> Iterator[Problem]:
    return _going_by_files(unknown_port, step, facts, [step])


@also("unbound-input")
def unbound_input_in_file(step: Step, facts: Facts) -> Iterator[Problem]:
    return _going_by_files(unbound_input, step, facts, [step])


@also("value-not-allowed")
def value_not_allowed_in_file(step: Step, facts: Facts) -> Iterator[Problem]:
    return _going_by_files(given_value_not_allowed, step, facts, [step])


@also("unknown-binding")
def unknown_binding_in_file(step: Step, facts: Facts) -> Iterator[Problem]:
    return _going_by_files(unknown_binding, step, facts, upstream(step))


@also("binding-type")
def binding_type_in_file(step: Step, facts: Facts) -> Iterator[Problem]:
    return _going_by_files(binding_type, step, facts, [step, *upstream(step)])


def _going_by_files(
    check: _StepCheck, step: Step, facts: Facts, users: Iterable[Step]
) -> Iterator[Problem]:
    """What more a check finds in a step once the component of each of `users` is read from a file.

    It takes one file at a time, so that each warning can name the file behind it.
    """
    for user in dict.fromkeys(users):
        component = facts.in_a_file(user)
        if component is None:
            continue
        found_anyway = list(check(step, facts))
        for problem in check(step, facts._replace(assumed={user: component})):
            if isinstance(problem, Problem) and problem not in found_anyway:
                message = f"{problem.message}, going by {component.document.start.file}"
                yield problem._replace(message=message, is_doubtful=True)
