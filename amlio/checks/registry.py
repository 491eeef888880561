"""What a rule is, and the decorators that register one."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from amlio.diagnostics import Position, Route, Severity, Span
from amlio.spec.spots import Spot
from amlio.syntax.text import Mark

ERROR, WARNING = Severity.ERROR, Severity.WARNING


class Problem(NamedTuple):
    """What a rule yields. The runner adds the rule's name and severity, and finds the line."""

    at: Spot | Mark | Route | Position
    """A route starts at the top of the file that the rule is looking at."""
    message: str
    fix: str
    key: bool = False
    """Point at the key instead of the value."""
    within: Span | None = None
    """Point at part of the value's text."""
    replacement: str | None = None
    """YAML text that `--fix` may put where this points. Only for what is certain."""
    is_doubtful: bool = False
    """The job may work all the same, so this is a warning even from a rule that gives errors."""


class Skipped(NamedTuple):
    """What a rule yields where it lacks a fact that it needs."""

    reason: str


CheckFunction = TypeVar("CheckFunction", bound=Callable[..., Iterable[Problem | Skipped]])


class Check(NamedTuple):
    rule: str
    function: Callable[..., Iterable[Problem | Skipped]]
    subject: Any
    """The class, or union of classes, that it looks at."""
    takes_facts: bool


class Rule(NamedTuple):
    name: str
    severity: Severity
    summary: str
    essential: bool = False
    """Even when silenced it stops `compile`, which would have to guess what the job means."""
    only_on_azure: bool = False
    """Such a job still runs on this machine, so for a local run the rule only warns."""
    refused: bool = False
    """Azure would refuse such a job. Of the online rules, only these stop `submit`."""
    stops_docker: bool = False
    """`--env job` runs no Docker and would miss the mistake, so there it stays an error."""


RULES: dict[str, Rule] = {}
CHECKS: list[Check] = []
"""The functions of all rules. The rules in `loading.py` have none."""


def rule(
    name: str,
    severity: Severity,
    *,
    essential: bool = False,
    only_on_azure: bool = False,
    refused: bool = False,
    stops_docker: bool = False,
) -> Callable[[CheckFunction], CheckFunction]:
    """Registers a rule. The first line of its docstring is its line in the reference.

    The annotation of the first parameter says what it looks at: a `SpecFile`, a `Step`, or any
    record, such as a `CommandJob`. A second parameter is given the `Facts`.
    """

    def register(function: CheckFunction) -> CheckFunction:
        summary = (function.__doc__ or "").partition("\n")[0]
        RULES[name] = Rule(name, severity, summary, essential, only_on_azure, refused, stops_docker)
        return also(name)(function)

    return register


def also(name: str) -> Callable[[CheckFunction], CheckFunction]:
    """Registers a further function for an existing rule, to check one more kind of thing."""

    def register(function: CheckFunction) -> CheckFunction:
        first, *others = inspect.signature(function).parameters.values()
        CHECKS.append(Check(name, function, first.annotation, takes_facts=bool(others)))
        return function

    return register
