"""Azure ML's `${{...}}` references and `$[[...]]` optional blocks."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
"""What the name of an input or an output may be."""

JOB_MACROS = ("name", "default_datastore")
"""Expressions with no scope, such as `${{name}}`."""
OUTPUT_MACROS = ("name", "output_name", "default_datastore")
_REFERENCE = re.compile(r"\$\{\{([^{}]*)\}\}")
_OPTIONAL_MARK = re.compile(r"\$\[\[|\]\](?!\])")


class Reference(NamedTuple):
    """`${{inputs.data}}` has the scope `inputs` and the name `data`; `${{name}}` has no name."""

    scope: str
    name: str
    start: int
    end: int
    name_start: int

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end

    @property
    def name_span(self) -> tuple[int, int]:
        return self.name_start, self.name_start + len(self.name)

    @property
    def target(self) -> tuple[str, str]:
        return self.scope, self.name


class OptionalBlock(NamedTuple):
    start: int
    end: int
    closed: bool


def expression(scope: str, name: str) -> str:
    return "${{" + (f"{scope}.{name}" if name else scope) + "}}"


def references(text: str) -> list[Reference]:
    found = []
    for match in _REFERENCE.finditer(text):
        body = match[1].strip()
        scope, _, name = body.partition(".")
        name_start = match.start(1) + match[1].find(body) + len(body) - len(name)
        found.append(Reference(scope, name, match.start(), match.end(), name_start))
    return found


def optional_blocks(text: str) -> list[OptionalBlock]:
    blocks, opened = [], None
    for mark in _OPTIONAL_MARK.finditer(text):
        if mark[0] == "$[[":
            if opened is not None:
                blocks.append(OptionalBlock(opened, mark.start(), closed=False))
            opened = mark.start()
        elif opened is not None:
            blocks.append(OptionalBlock(opened, mark.end(), closed=True))
            opened = None
    if opened is not None:
        blocks.append(OptionalBlock(opened, len(text), closed=False))
    return blocks


def splice(text: str, replacements: Iterable[tuple[tuple[int, int], str]]) -> str:
    """Replaces spans, given in order. What is put in is never read again."""
    pieces, done = [], 0
    for (start, end), new in replacements:
        pieces += [text[done:start], new]
        done = end
    return "".join(pieces) + text[done:]


def substitute(text: str, value_of: Callable[[Reference], str | None]) -> str:
    """Replaces each reference for which `value_of` has a value."""
    values = ((reference.span, value_of(reference)) for reference in references(text))
    return splice(text, ((span, value) for span, value in values if value is not None))


def resolve_optional_blocks(text: str, has_value: Callable[[Reference], bool]) -> str:
    """Unwraps each block whose references all have values, and drops the others."""

    def kept(block: OptionalBlock) -> str:
        body = text[block.start + 3 : block.end - 2]
        return body if all(map(has_value, references(body))) else ""

    blocks = (block for block in optional_blocks(text) if block.closed)
    return splice(text, (((block.start, block.end), kept(block)) for block in blocks))


def mask(text: str, first: str, rest: str) -> str:
    """The text at its old length, as a shell lexer should see it.

    Each reference becomes `first` padded with `rest`; the marks of optional blocks become blanks.
    """
    marks = [
        span
        for block in optional_blocks(text)
        if block.closed
        for span in ((block.start, block.start + 3), (block.end - 2, block.end))
    ]
    text = splice(text, ((span, " " * (span[1] - span[0])) for span in marks))
    return _REFERENCE.sub(lambda match: first.ljust(len(match[0]), rest), text)
