"""Splits a Dockerfile into its instructions, and fills in their variables."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from amlio.diagnostics import Span
from amlio.environments.excerpts import Excerpt, line_spans
from amlio.syntax.text import Mark, Text

# Variables that repeat each other grow quickly.
_LONGEST_VALUE, _MOST_VARIABLES = 2000, 30


class Argument(NamedTuple):
    value: str
    at: Mark


class Instruction(NamedTuple):
    keyword: str
    """In capitals."""
    flags: dict[str, str]
    """Such as `from`, for `--from=build`."""
    line: Excerpt
    start: int
    """Where its arguments start in the line, after the flags."""
    heredocs: list[Excerpt]

    @property
    def arguments(self) -> str:
        return self.line.content[self.start :]

    def as_list(self) -> list[Argument] | None:
        """Its arguments, if they are written as a JSON list."""
        if not re.match(r'\[\s*"', self.arguments):
            return None
        try:
            values = json.loads(self.arguments)
        except (ValueError, RecursionError):
            return None
        if not all(isinstance(value, str) for value in values):
            return None
        strings = re.compile(r'"(?:[^"\\]|\\.)*"').finditer(self.line.content, self.start)
        pairs = zip(values, strings, strict=True)
        return [Argument(value, self.line.mark(*string.span())) for value, string in pairs]

    def words(self) -> list[Argument]:
        """Its arguments between spaces, without their quotes."""
        word = re.compile(r"""(?:"[^"]*"|'[^']*'|\{\{[^{}]*\}\}|\\ |\S)+""")
        return [
            Argument(re.sub(r"""(["'])(.*?)\1""", r"\2", each[0]), self.line.mark(*each.span()))
            for each in word.finditer(self.line.content, self.start)
        ]


def instructions(text: Text) -> Iterator[Instruction]:
    escape = escape_character(text)
    lines = iter(line_spans(text))
    while spans := _next_line(text, lines, escape):
        line = Excerpt(text, spans)
        head = re.match(r"\s*(\S*)\s*((?:--\S+\s+)*)", line.content)
        assert head is not None
        pairs = (flag.removeprefix("--").partition("=") for flag in head[2].split())
        flags = {name: value for name, _, value in pairs}
        keyword = head[1].upper()
        heredocs = _heredocs(text, lines, line) if keyword in ("RUN", "COPY", "ADD") else []
        yield Instruction(keyword, flags, line, head.end(), heredocs)


def escape_character(text: Text) -> str:
    """The character that continues a line. A directive at the very top may change it."""
    directives = re.match(r"(?:[ \t]*#[ \t]*\w+[ \t]*=.*\n)*", text.content)
    return "`" if directives and re.search(r"(?i)escape[ \t]*=[ \t]*`", directives[0]) else "\\"


def _next_line(text: Text, lines: Iterator[Span], escape: str) -> list[Span]:
    """The parts of the next instruction, without comments and empty lines, even between them."""
    spans: list[Span] = []
    for start, end in lines:
        line = text.content[start:end].rstrip()
        if not line or line.lstrip().startswith("#"):
            continue
        if not line.endswith(escape):
            return [*spans, (start, start + len(line))]
        spans.append((start, start + len(line) - 1))
    return spans


def _heredocs(text: Text, lines: Iterator[Span], line: Excerpt) -> list[Excerpt]:
    if "<<" not in line.content:
        return []
    bodies = []
    # Quoted text is matched too, so that a `<<` in it opens nothing.
    openers = r"""(?<![<\w])\d?<<-?\s*["']?([A-Za-z_][\w.-]*)["']?|"[^"]*"|'[^']*'"""
    for name in filter(None, re.findall(openers, line.content)):
        spans: list[Span] = []
        for start, end in lines:
            if text.content[start:end].strip() == name:
                break
            spans.append((start, end + 1))
        bodies.append(Excerpt(text, spans))
    return bodies


def expanded(value: str, variables: Mapping[str, str]) -> str:
    """Fills in variables. One that is not known stays as it is, since the base image may set it."""
    if not 0 < value.count("$") <= _MOST_VARIABLES:
        return value
    pattern = r"(?<!\\)\$(?:(\w+)|\{(\w+)\})"
    filled = re.sub(pattern, lambda found: variables.get(found[1] or found[2], found[0]), value)
    return filled if len(filled) <= _LONGEST_VALUE else value
