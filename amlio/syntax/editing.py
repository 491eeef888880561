"""Sets and removes keys in a job file, leaving its comments and layout as they are."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from amlio.diagnostics import AmlioError, InvalidJob, Route, dotted, shown
from amlio.syntax.document import Document, parse_document
from amlio.syntax.nodes import Node, plain_scalar
from amlio.syntax.text import NEWLINE, Text, encoded_like
from amlio.syntax.trees import REMOVE, updated, value_at
from amlio.system.writing import rewrite

_ALIAS_AS_VALUE = re.compile(r"\s*:\s+(\*[^\s,\]}]+)")


def edit_file(path: Path, changes: Mapping[Route, Any]) -> bool:
    """Sets keys to scalars, and drops those set to REMOVE.

    It makes all the changes or none, and returns False if none was needed.
    """
    raw = path.read_bytes()
    original = raw.decode(json.detect_encoding(raw))
    before = document = parse_document(Text(str(path), original), path.parent)
    meant, routes = before.data, []
    # Removals last, so that a mapping is not emptied and then made again elsewhere.
    for route, value in sorted(changes.items(), key=lambda change: change[1] is REMOVE):
        while value is REMOVE and len(route) > 1 and len(value_at(meant, route[:-1])) == 1:
            route = route[:-1]  # A key left with nothing under it would be an error.
        meant = updated(meant, {route: value})
        if _is_needed(document, route, value):
            document = _changed(document, route, value)
            routes.append(route)
    # Only now, since a change to an anchor is right if each of its aliases is to change too.
    if document.data != meant:
        raise _refusal(before, routes[0])
    if document.data == before.data or document.text is None:
        return False
    newline = NEWLINE.search(original)
    content = document.text.content.replace("\n", newline[0] if newline else "\n")
    rewrite(path, raw, encoded_like(raw, content))
    return True


def _is_needed(document: Document, route: Route, value: Any) -> bool:
    if value is REMOVE:
        return document.node(route) is not None
    return bool(value_at(document.data, route) != value)


def _changed(document: Document, route: Route, value: Any) -> Document:
    assert document.text is not None
    content = document.text.content
    if value is REMOVE:
        edited = _without(document, content, route)
    else:
        edited = _with(document, content, route, value)
    try:
        return parse_document(Text(document.text.name, edited), document.base)
    except InvalidJob as error:
        raise _refusal(document, route) from error


def _refusal(document: Document, route: Route) -> AmlioError:
    has_anchor = document.root is not None and document.root.reused
    cause = "it is shared through a YAML anchor" if has_anchor else "its layout is unusual"
    message = f"cannot change {shown(dotted(route))} alone: {cause}"
    return AmlioError(message, "make the change by hand; the file is as it was")


def _scalar(value: Any) -> str:
    """A value as YAML, in quotes unless it reads back the same without them."""
    is_plain = (
        isinstance(value, str) and re.fullmatch(r"[\w.-]+", value) and plain_scalar(value) == value
    )
    return value if is_plain else json.dumps(value)


def _is_flow(document: Document, content: str, node: Node) -> bool:
    return content.startswith(("{", "["), document.content_start(node))


def _last_value(document: Document, content: str, node: Node) -> Node:
    """The scalar or flow collection that a node ends with."""
    while node.children and not _is_flow(document, content, node):
        node = max(node.children.values(), key=lambda child: child.end)
    return node


def _end_of_line(document: Document, content: str, node: Node) -> int:
    """The offset at which the last line with text of a block mapping's value ends."""
    last = len(content[: _last_value(document, content, node).end].rstrip())
    end = content.find("\n", last)
    return len(content) if end < 0 else end


def _with(document: Document, content: str, route: Route, value: Any) -> str:
    """The file's content with a key set to a scalar."""
    text = _scalar(value)
    if edited := _with_own_value(document, content, route, text):
        return edited
    if node := document.node(route):
        return content[: node.start] + text + content[node.end :]

    depth = len(route) - 1
    while depth and document.node(route[:depth]) is None:
        depth -= 1
    parent = document.node(route[:depth])
    assert parent is not None
    missing_keys = route[depth:]
    if _is_flow(document, content, parent):
        return _added_in_braces(content, parent, missing_keys, text)
    return _added_as_lines(document, content, parent, missing_keys, text)


def _added_in_braces(content: str, parent: Node, keys: Route, text: str) -> str:
    """Adds nested keys, with the text as their value, to the end of a `{...}` mapping."""
    for key in reversed(keys[1:]):
        text = f"{{{key}: {text}}}"
    if not parent.children:
        at, comma = parent.end - 1, ""
    else:
        at, comma = max(child.end for child in parent.children.values()), ", "
    return f"{content[:at]}{comma}{keys[0]}: {text}{content[at:]}"


def _added_as_lines(document: Document, content: str, parent: Node, keys: Route, text: str) -> str:
    """Adds nested keys, with the text as their value, to the end of an indented mapping."""
    last_key = max((parent.keys or {}).values(), key=lambda key: key.start)
    indent = _indent_to(content, last_key.start)
    lines = [f"{indent}{'  ' * level}{key}:" for level, key in enumerate(keys)]
    added = "\n".join(lines) + f" {text}"
    if parent is document.root:
        at = len(content.rstrip().removesuffix("\n...").rstrip())
    else:
        at = max(_end_of_line(document, content, each) for each in (parent, last_key))
    if _changes_a_block(document, content, parent, at):
        at = content.rfind("\n", 0, last_key.start)  # Before the last key, it changes nothing.
        if at < 0:
            return f"{added}\n{content}"
    return f"{content[:at]}\n{added}{content[at:]}"


def _indent_to(content: str, offset: int) -> str:
    """The spaces that bring a new line to the column of an offset."""
    return " " * (offset - content.rfind("\n", 0, offset) - 1)


def _with_own_value(document: Document, content: str, route: Route, text: str) -> str | None:
    """Sets a key that comes through an alias or `<<`, and leaves the anchor as it is.

    None if the key's mapping takes nothing from an anchor.
    """
    parent, name = document.node(route[:-1]), route[-1]
    if parent is None or parent.keys is None:
        return None
    if alias := _alias_after(content, document.node(route[:-1], key=True)):
        merged = f"{{<<: {alias[1]}, {name}: {text}}}"
        return content[: alias.start(1)] + merged + content[alias.end(1) :]

    key = parent.keys.get(name)
    if key is not None and key.start >= parent.start:  # The mapping has the key itself.
        alias = _alias_after(content, key)
        return content[: alias.start(1)] + text + content[alias.end(1) :] if alias else None

    if all(child.start >= parent.start for child in (parent.children or {}).values()):
        return None
    # An alias has no place of its own, so the mapping's last value cannot be found. Its start can.
    start = document.content_start(parent)
    if _is_flow(document, content, parent):
        return f"{content[: start + 1]}{name}: {text}, {content[start + 1 :]}"
    indent = _indent_to(content, start)
    return f"{content[:start]}{name}: {text}\n{indent}{content[start:]}"


def _alias_after(content: str, key: Node | None) -> re.Match[str] | None:
    return _ALIAS_AS_VALUE.match(content, key.end) if key else None


def _changes_a_block(document: Document, content: str, parent: Node, at: int) -> bool:
    """Whether a line that is added there would change a block of text that ends the mapping."""
    node = _last_value(document, content, parent)
    return node.style in ("|", ">") and content[at : node.end] != "\n"


def _without(document: Document, content: str, route: Route) -> str:
    """The file's content without a key and its value. Comments on their lines are kept."""
    key = document.node(route, key=True)
    node = document.node(route)
    parent = document.node(route[:-1])
    assert key and node and parent
    if _is_flow(document, content, parent):
        if comma := re.compile(r"\s*,\s*").match(content, node.end):
            return content[: key.start] + content[comma.end() :]
        return content[: key.start].rstrip().removesuffix(",") + content[node.end :]
    start, end = content.rfind("\n", 0, key.start) + 1, _end_of_line(document, content, node)
    indent = content[start : key.start]
    comments = re.findall(r"(?:^|[ \t])(#.*)", content[start:end], re.M)
    return content[:start] + "".join(f"{indent}{each}\n" for each in comments) + content[end + 1 :]
