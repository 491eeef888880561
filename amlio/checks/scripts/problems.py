"""Places a rule's problem at a word of a command or of a shell script."""

from amlio.checks.registry import Problem
from amlio.scripts.words import Written


def problem_at(written: Written, message: str, fix: str, *, is_doubtful: bool = False) -> Problem:
    return Problem(written.at, message, fix, within=written.within, is_doubtful=is_doubtful)
