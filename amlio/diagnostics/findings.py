"""A finding: one mistake, where it is, and what to do about it."""

from collections.abc import Hashable
from enum import Enum
from typing import NamedTuple

from amlio.diagnostics.secrets import redact_line, without_known
from amlio.diagnostics.wording import printable

Route = tuple[Hashable, ...]
"""The keys and list indexes that lead from the top of a job to one value."""
Span = tuple[int, int]

_EXCERPT_WIDTH = 160
_SEARCHED_WIDTH = 8192


def dotted(route: Route) -> str:
    return ".".join(map(str, route))


class Severity(Enum):
    ERROR = "error"
    WARNING = "warning"


class Position(NamedTuple):
    file: str
    line: int = 1
    column: int = 1
    width: int = 1
    source_line: str = ""
    cut_off: int = 0
    """How many characters are missing from the start of `source_line`."""

    def __str__(self) -> str:
        file = printable(self.file)
        if file.lstrip().startswith("::"):  # Such a line is a command to GitHub Actions.
            file = f"./{file}"
        return f"{file}:{self.line}:{self.column}"

    def redacted(self) -> "Position":
        """A copy without secrets, and without what is far from the column of a huge line."""
        # In whole steps, so that neighbouring findings share the work.
        steps = max(0, (self.column - 1 - self.cut_off) // _SEARCHED_WIDTH - 1)
        skipped = steps * _SEARCHED_WIDTH
        near = self.source_line[skipped : skipped + 3 * _SEARCHED_WIDTH]
        return self._replace(source_line=redact_line(near), cut_off=self.cut_off + skipped)

    def excerpt(self) -> tuple[str, str]:
        """The source line, safe to print, and the carets that go under it."""
        safe = self.redacted()
        line, start = safe.source_line, self.column - 1 - safe.cut_off
        if len(line) > _EXCERPT_WIDTH:
            cut = max(0, start - _EXCERPT_WIDTH // 2)
            before = "..." if cut else ""
            after = "..." if len(line) > cut + _EXCERPT_WIDTH else ""
            line = before + line[cut : cut + _EXCERPT_WIDTH] + after
            start += len(before) - cut
        return printable(line), " " * start + "^" * max(1, min(self.width, len(line) - start))


class Edit(NamedTuple):
    """Text to put in place of the characters at a position."""

    position: Position
    text: str
    route: Route
    """With `is_key` and `within`: the key, value or part of a value that it is meant to change."""
    is_key: bool
    within: Span | None


class Finding(NamedTuple):
    position: Position
    severity: Severity
    rule: str
    message: str
    hint: str
    edit: Edit | None = None

    def redacted(self) -> "Finding":
        """A copy without secrets, but in an edit's text. Python programs may print any field."""
        message, hint = without_known(self.message), without_known(self.hint)
        position = self.position.redacted()
        edit = self.edit and self.edit._replace(position=position)
        return self._replace(position=position, message=message, hint=hint, edit=edit)

    def __str__(self) -> str:
        lines = [f"{self.position}: {self.severity.value}: {printable(self.message)} [{self.rule}]"]
        if self.position.source_line and not self.position.source_line.isspace():
            source, carets = self.position.excerpt()
            number = str(self.position.line)
            lines += [f"  {number} | {source}", f"  {' ' * len(number)} | {carets}"]
        return "\n".join([*lines, f"  fix: {printable(self.hint)}"])

    def to_json(self) -> dict[str, object]:
        return {
            "file": self.position.file,
            "line": self.position.line,
            "column": self.position.column,
            "severity": self.severity.value,
            "rule": self.rule,
            "message": self.message,
            "hint": self.hint,
        }
