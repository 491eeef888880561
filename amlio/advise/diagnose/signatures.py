"""The table of known failures, in signatures.toml, and finding them in a text."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple


class Role(IntEnum):
    """How much an error says of why a job failed. The lower, the more."""

    CAUSE = 1
    CRASH = 2
    """A signal ended the process, which could print no reason."""
    STALL = 3
    """The log stops in the middle of something that is known to hang."""
    VAGUE = 4
    """A line that calls itself an error, and is not in the table."""
    ECHO = 5
    """One rank noticed that another was gone."""
    STOPPED = 6
    """The process was told to end."""
    REPORT = 7
    """Whatever started the process says that it failed."""


@dataclass(frozen=True, kw_only=True)
class Signature:
    """One row of signatures.toml, whose opening comment explains the fields."""

    order: int
    kind: str
    patterns: Sequence[re.Pattern[str]]
    message: str
    fix: str
    source: str
    role: Role
    until: re.Pattern[str] | None
    after: re.Pattern[str] | None
    raised_in: re.Pattern[str] | None
    defaults: Mapping[str, str] = field(default_factory=dict)
    is_whole_line: bool = False
    is_often_caught: bool = False
    is_for_builds: bool = False
    is_logged_as_notice: bool = False
    quotes_more: bool = False
    quotes_before: bool = False
    quotes_other_errors: bool = False


class Match(NamedTuple):
    signature: Signature
    found: re.Match[str]

    @property
    def order(self) -> tuple[int, int]:
        """Its pattern's place in the table."""
        return self.signature.order, self.signature.patterns.index(self.found.re)


@cache
def signatures() -> list[Signature]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    table = tomllib.loads((files(__package__) / "signatures.toml").read_text(encoding="utf-8"))
    return [_signature(order, row) for order, row in enumerate(table["failure"])]


def matches(text: str, *, in_build: bool, whole_lines_only: bool = False) -> Iterator[Match]:
    """The known failures that a text matches, in the table's order."""
    for signature in _candidates(in_build, whole_lines_only):
        for pattern in signature.patterns:
            if found := pattern.search(text):
                yield Match(signature, found)


@cache
def _candidates(in_build: bool, whole_lines_only: bool) -> list[Signature]:
    usable = [each for each in signatures() if in_build or not each.is_for_builds]
    return [each for each in usable if each.is_whole_line or not whole_lines_only]


def _signature(order: int, row: dict[str, Any]) -> Signature:
    converted: dict[str, Any] = {
        "patterns": [re.compile(pattern, re.MULTILINE) for pattern in row["patterns"]],
        "role": Role[row.get("role", "cause").upper()],
    }
    for name in ("until", "after", "raised_in"):
        converted[name] = re.compile(row[name]) if name in row else None
    return Signature(order=order, **(row | converted))
