"""The rules' names and severities. `verdicts.py` finds the mistakes of all of them in one pass."""

from collections.abc import Iterator

from amlio.checks.arguments.verdicts import problems_of
from amlio.checks.registry import ERROR, WARNING, Problem, rule
from amlio.spec import CommandJob


@rule("unknown-argument", ERROR)
def unknown_argument(job: CommandJob) -> Iterator[Problem]:
    """The command passes a flag or a word that the script's parser does not take."""
    return problems_of(job, "unknown-argument")


@rule("ignored-argument", WARNING)
def ignored_argument(job: CommandJob) -> Iterator[Problem]:
    """A flag is misspelt, and the script's `parse_known_args` silently ignores it."""
    return problems_of(job, "ignored-argument")


@rule("missing-argument", ERROR)
def missing_argument(job: CommandJob) -> Iterator[Problem]:
    """The script requires a flag, a positional argument or a subcommand that is not passed."""
    return problems_of(job, "missing-argument")


@rule("flag-without-value", ERROR)
def flag_without_value(job: CommandJob) -> Iterator[Problem]:
    """A flag lacks its value, or the value starts with a dash and is taken for a flag."""
    return problems_of(job, "flag-without-value")


@rule("switch-with-value", ERROR)
def switch_with_value(job: CommandJob) -> Iterator[Problem]:
    """A value is given to a flag that takes none, such as one with `action="store_true"`."""
    return problems_of(job, "switch-with-value")


@rule("conflicting-arguments", ERROR)
def conflicting_arguments(job: CommandJob) -> Iterator[Problem]:
    """The command passes two flags of a mutually exclusive group."""
    return problems_of(job, "conflicting-arguments")


@rule("argument-type", ERROR)
def argument_type(job: CommandJob) -> Iterator[Problem]:
    """A value is not of the type that the script asks for, such as `1e3` for `type=int`."""
    return problems_of(job, "argument-type")


@rule("argument-choice", ERROR)
def argument_choice(job: CommandJob) -> Iterator[Problem]:
    """A value is outside the script's choices or range, or names no subcommand."""
    return problems_of(job, "argument-choice")


@rule("false-read-as-true", WARNING)
def false_read_as_true(job: CommandJob) -> Iterator[Problem]:
    """A flag with `type=bool` is given `False`, which argparse reads as true."""
    return problems_of(job, "false-read-as-true")


@rule("unquoted-value", WARNING)
def unquoted_value(job: CommandJob) -> Iterator[Problem]:
    """Azure ML pastes a value into the command, where the shell splits it or acts on it."""
    return problems_of(job, "unquoted-value")


@rule("empty-value", WARNING)
def empty_value(job: CommandJob) -> Iterator[Problem]:
    """An input is empty text, which leaves its flag with no value."""
    return problems_of(job, "empty-value")
