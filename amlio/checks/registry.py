"""What a rule is."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from amlio.diagnostics import Position, Route, Severity, Span
from amlio.spec import Job

ERROR, WARNING = Severity.ERROR, Severity.WARNING


class Problem(NamedTuple):
    """What a rule yields. The runner adds the rule's name and severity, and finds the line."""

    at: Route | Position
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


Check = Callable[[Job], Iterable[Problem]]


class Rule(NamedTuple):
    name: str
    severity: Severity
    summary: str
    check: Check | None = None
    """None for what is found while reading a file, before there is a job."""
    essential: bool = False
    """The compiler could only guess, so silencing the rule does not get the job past it."""
    any_type: bool = False
    """It also runs on jobs other than command jobs."""


RULES: dict[str, Rule] = {}


def rule(
    name: str, severity: Severity, *, essential: bool = False, any_type: bool = False
) -> Callable[[Check], Check]:
    """Registers a rule. The first line of its docstring is its line in the reference."""

    def register(check: Check) -> Check:
        summary = (check.__doc__ or "").partition("\n")[0]
        RULES[name] = Rule(name, severity, summary, check, essential, any_type)
        return check

    return register
