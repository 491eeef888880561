"""An error that someone copied into a file, in words that amlio may not know."""

from dataclasses import replace

from amlio.advise.diagnose import line_kinds
from amlio.advise.diagnose.endings import Ending
from amlio.advise.diagnose.errors import Error
from amlio.advise.diagnose.line_kinds import Kind


def as_pasted_error(ending: Ending) -> Ending:
    """A few lines that show no work, and say that something failed, are an error as a whole."""
    lines = ending.last_lines
    if ending.standing or ending.shows_work or not ending.is_text or ending.line_count > len(lines):
        return ending
    places = (at for at, line in enumerate(lines) if line_kinds.tells_of_a_failure(line.text))
    start = next(places, None)
    if start is None and ending.name.is_surely_an_error:
        is_stderr = any(line_kinds.kind_of(line.text) is Kind.WARNING for line in lines)
        start = None if is_stderr else 0
    if start is None or any(error.traceback for error in ending.survived):
        return ending
    error = Error(
        start, lines[start].rank, in_build=False, before=lines[:start], said=lines[start:]
    )
    return replace(ending, standing=[error])
