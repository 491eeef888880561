"""Turns the YAML parser's complaints into a cause and a fix."""

import re

import yaml

from amlio.diagnostics import InvalidJob, Position
from amlio.syntax.text import Text

_INDENT = "line the key up with the others of its block"
# What the parser says (libyaml and pure PyYAML differ) -> our cause and fix.
_KNOWN = {
    "mapping values are not allowed": (
        "a colon and a space here start a new key",
        "put the whole value in quotes or in a `>-` block; if this is a key, " + _INDENT,
    ),
    "unknown escape|hexdecimal|escape sequence|invalid Unicode character escape": (
        "a backslash in double quotes starts an escape",
        "use single quotes, or forward slashes in a path",
    ),
    "cannot start any token": ("a plain value cannot start with this", "put the value in quotes"),
    "expected key|expected <block end>|expected '-' indicator": (
        "this does not fit the block above it",
        _INDENT + "; if a value starts with a quote, quote all of it",
    ),
}
_UNFINISHED = {
    "quoted scalar": ("this quote is never closed", "close it"),
    "flow (sequence|mapping|node)": (
        "this bracket is never closed, or holds something that needs quotes",
        "close it, and quote any value in it that has { } [ ] or a comma",
    ),
    "simple key": ("this line is not `key: value`", "add a colon and a space, or indent the line"),
}


def explain_yaml_error(error: yaml.MarkedYAMLError, text: Text) -> InvalidJob:
    mark, problem = error.problem_mark, error.problem or ""
    last = max(0, len(text.content.rstrip()) - 1)
    position = text.position(min(mark.index, last) if mark else 0)
    cause, fix = problem, "check the quotes and the indentation here"
    if re.match(r" *\t", position.source_line):
        position = position._replace(column=position.source_line.index("\t") + 1)
        cause, fix = "a tab is used for indentation", "indent with spaces, not tabs"
    elif position.source_line.startswith("```"):
        cause, fix = "this is a Markdown code fence", "remove the ``` lines"
    elif (space := _stray_space(text, position.line)) is not None:
        position = space
        cause, fix = "this is a no-break space, as pasted from a web page", "type a plain space"
    elif known := _lookup(_KNOWN, problem):
        cause, fix = known
    elif (known := _lookup(_UNFINISHED, error.context or "")) and error.context_mark:
        position = text.position(min(error.context_mark.index, last))
        cause, fix = known
    return InvalidJob.at(position, "yaml-syntax", f"invalid YAML: {cause}", fix)


def _stray_space(text: Text, line: int) -> Position | None:
    """A no-break space in the indentation or after the key, on the line or the one before."""
    for number in (line - 1, line):
        if found := re.match("(?: *|[^#:]*:)\xa0", text.line(number)):
            return Position(text.name, number, found.end(), 1, text.line(number))
    return None


def _lookup(table: dict[str, tuple[str, str]], said: str) -> tuple[str, str] | None:
    return next((ours for pattern, ours in table.items() if re.search(pattern, said)), None)
