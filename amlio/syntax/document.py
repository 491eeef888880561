"""A job's data, and the way back from any value in it to the text that the user wrote."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from amlio.diagnostics import Finding, InvalidJob, Position, Route, Span, shown
from amlio.diagnostics.secret_names import KEYWORD
from amlio.syntax.nodes import Duplicate, Node, parse_yaml
from amlio.syntax.secret_values import remember_values
from amlio.syntax.text import Text, nearby_name, read_text, remember_secrets
from amlio.syntax.trees import longest_start_in, mapping_at, value_at

_MAY_NAME_A_SECRET = re.compile(rf"{KEYWORD}|login|curl", re.IGNORECASE)
_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")
# One visible character of a value, by the style it is written in. Group 1 stands for white space.
_CHARACTERS = {
    '"': re.compile(r"(\\[nrt \n])|\\x..|\\u.{4}|\\U.{8}|\\.|\S"),
    "'": re.compile(r"(\s)|''|\S"),
}
_UNQUOTED_CHARACTER = re.compile(r"(\s)|\S")


@dataclass(frozen=True)
class Document:
    data: dict[Any, Any]
    base: Path
    """The folder that relative paths start from."""
    start: Position
    """Where a value with no place of its own is reported."""
    text: Text | None = None
    root: Node | None = None
    duplicates: Sequence[Duplicate] = ()
    overrides: Mapping[Route, Position] = field(default_factory=dict)
    """The keys that a flag such as `--set` gave, each with that flag as its position."""
    added: Mapping[Route, Position] = field(default_factory=dict)
    """The keys that a flag or a values file added, since the job file does not have them."""
    changes: Sequence[Route] = ()
    """The keys that the user gave a value with a flag or a values file, and so expects to count."""
    typed: Mapping[Route, str] = field(default_factory=dict)
    """The text after the `=` of each `--set`."""
    values_files: Sequence["Document"] = ()
    """The files that were laid over this one, in order."""
    given_by: Mapping[Route, "Document"] = field(default_factory=dict)
    """Which of the values files set or removed a key, with all that is under it."""
    findings: Sequence[Finding] = ()
    """The mistakes that were found while the values files were merged."""
    _offsets: dict[Node, list[int]] = field(default_factory=dict, repr=False)

    @property
    def files(self) -> list["Document"]:
        """This file, and its values files."""
        return [self, *self.values_files]

    def source(self, route: Route) -> "Document":
        """The file that gave the value at a route: one of the values files, or this one."""
        if self.given_by and (given := longest_start_in(self.given_by, route)):
            return self.given_by[given]
        return self

    def is_removed(self, route: Route) -> bool:
        """Whether a values file took this key away."""
        return route in self.given_by and route[-1] not in mapping_at(self.data, *route[:-1])

    def change_at(self, route: Route) -> Position | None:
        """Where a flag or a values file gave the value at a route, or a part of it, if one did."""
        for changed in reversed(self.changes):
            shorter, longer = sorted((changed, route), key=len)
            if longer[: len(shorter)] == shorter and value_at(self.data, longer) is not None:
                return self.position(longer, key=True)
        return None

    def node(self, route: Route, *, key: bool = False) -> Node | None:
        """The YAML at a route, unless the value there came from somewhere else."""
        if self._override(route):
            return None
        node = self.source(route).root
        for depth, step in enumerate(route, start=1):
            if node is None:
                return None
            table = node.keys if key and depth == len(route) else node.children
            node = table.get(step) if table else None
        return node

    def written(self, route: Route) -> str | None:
        """A scalar as it stands in the file, quotes and all."""
        node, source = self.node(route), self.source(route)
        if node is None or source.text is None or node.children is not None:
            return None
        return source.text.content[source.content_start(node) : node.end]

    def position(self, route: Route, *, key: bool = False, within: Span | None = None) -> Position:
        """Where a value, its key or a span of its text stands, or else the nearest key above."""
        if override := self._override(route):
            return override
        if (source := self.source(route)) is not self:
            return self._position_in(source, route, key=key, within=within)
        if route in self.added:
            return self.added[route]
        node = self.node(route)
        if self.text is None or not route:
            return self.start
        if node is None:
            return self.position(route[:-1], key=True)
        if key or node.children is not None or node.start == node.end:
            node = self.node(route, key=True) or node
        elif within and isinstance(node.value, str) and node.value.strip():
            return self.text.position(*self._span_in_file(node, within))
        return self.text.position(self.content_start(node), node.end)

    def _position_in(
        self, values: "Document", route: Route, *, key: bool, within: Span | None
    ) -> Position:
        # A span of a path that was rewritten for the job's folder is no span of what was written.
        is_as_written = value_at(self.data, route) == value_at(values.data, route)
        return values.position(route, key=key, within=within if is_as_written else None)

    def _override(self, route: Route) -> Position | None:
        """The flag that gave the value at a route, if one did."""
        if self.overrides and (given := longest_start_in(self.overrides, route)):
            return self.overrides[given]
        return None

    def content_start(self, node: Node) -> int:
        """The offset at which a node's own text starts, past any anchor or tag."""
        found = self.text and _PROPERTIES.match(self.text.content, node.start, node.end)
        return found.end() if found else node.start

    def _span_in_file(self, node: Node, within: Span) -> Span:
        """Turns a span of a string's value into the span of the file that has those characters."""
        offsets = self._value_offsets(node)
        start, end = within
        last = len(offsets) - 1
        return offsets[min(start, last)], offsets[min(end - 1, last)] + 1

    def _value_offsets(self, node: Node) -> list[int]:
        """For each character of a string, its offset in the file.

        Folding and indentation change only white space, so the visible characters pair off.
        """
        if node not in self._offsets and self.text:
            content, start = self.text.content, self.content_start(node)
            if node.style in ("|", ">"):
                start = max(start, content.find("\n", start))
            elif node.style:
                start += 1
            pattern = _CHARACTERS.get(node.style, _UNQUOTED_CHARACTER)
            visible = (m.start() for m in pattern.finditer(content, start, node.end) if not m[1])
            offsets, latest = [], start - 1
            for character in node.value:
                if character.isspace():
                    offsets.append(latest + 1)
                else:
                    latest = next(visible, latest)
                    offsets.append(latest)
            self._offsets[node] = offsets
        return self._offsets[node]


def load_document(path: Path) -> Document:
    return parse_document(read_text(path), path.parent.absolute())


def load_values(path: Path) -> Document:
    """Reads a values file. Unlike a job file, it may be empty."""
    start = Position(str(path))
    if os.path.isdir(path):
        message = f"--values takes a file, and {shown(path)} is a folder"
        raise InvalidJob.at(start, "unreadable-file", message, "give one --values for each file")
    if not os.path.exists(path):
        fix = nearby_name(path) or "check the path, which starts at the working directory"
        raise InvalidJob.at(start, "unreadable-file", f"no such values file: {shown(path)}", fix)

    # A pipe, as in `--values <(...)`, has no folder of its own.
    base = path.parent.absolute() if path.is_file() else Path.cwd()
    text = read_text(path)
    remember_secrets(text)
    root, duplicates = parse_yaml(text)
    if root is None:
        return Document({}, base, start, text)
    if not isinstance(root.value, dict):
        message = "a values file is a part of a job, so it must be a mapping of keys"
        fix = "write lines such as `compute: azureml:gpu`"
        raise InvalidJob.at(text.position(root.start), "not-a-job", message, fix)
    return _document(text, base, root, duplicates)


def parse_document(text: Text, base: Path) -> Document:
    """Parses a file whose paths start at `base`. Raises InvalidJob if it is no YAML mapping."""
    remember_secrets(text)
    root, duplicates = parse_yaml(text)
    if root is None:
        hint = "write a job in it; `amlio init` gives you one to start from"
        raise InvalidJob.at(Position(text.name), "not-a-job", "the file is empty", hint)
    if not isinstance(root.value, dict):
        kind = "a list" if isinstance(root.value, list) else "a single value"
        message = f"the file holds {kind}, and a job is a mapping of keys"
        fix = "write lines such as `command: ls`"
        raise InvalidJob.at(text.position(root.start), "not-a-job", message, fix)
    return _document(text, base, root, duplicates)


def _document(text: Text, base: Path, root: Node, duplicates: Sequence[Duplicate]) -> Document:
    """The document of a parsed mapping, whose secrets are hidden from then on."""
    document = Document(root.value, base, text.position(root.start), text, root, duplicates)
    if _MAY_NAME_A_SECRET.search(text.content):
        remember_values(document.data, document.written)
    return document
