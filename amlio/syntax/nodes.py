"""Parses YAML into values with positions, within limits that keep any file cheap to refuse.

PyYAML's own composer recurses without bound and forgets positions, so this reads its events.
"""

import gc
from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import yaml

from amlio.diagnostics import InvalidJob, Route, shown
from amlio.syntax.text import Text
from amlio.syntax.yaml_errors import explain_yaml_error

MAX_DEPTH = 100
MAX_VALUES = 400_000
"""The most values that a file may have, with its aliases expanded."""
_CHARACTERS_PER_VALUE = 50  # Long text counts as several values.

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_SCALARS = yaml.SafeLoader("")
_TAG = "tag:yaml.org,2002:"
_SCALAR_TAGS = {_TAG + name for name in ("str", "int", "float", "bool", "null", "timestamp")}
_LONGEST_NUMBER = 1000
_TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep", "flatten the structure"


class Node:
    """A value and its span. A collection's `children` are by key or index."""

    __slots__ = ("children", "end", "height", "keys", "reused", "start", "style", "value", "weight")

    def __init__(self, value: Any, start: int, end: int, style: str = "") -> None:
        self.value, self.start, self.end, self.style = value, start, end, style
        self.children: dict[Hashable, Node] | None = None
        self.keys: dict[Hashable, Node] | None = None
        self.weight = 1
        """How much it counts towards MAX_VALUES."""
        self.height = 0
        """How many levels of collections it holds."""
        self.reused = False
        """Whether it is, or holds, an anchor."""


class Duplicate(NamedTuple):
    route: Route
    first: Node
    again: Node


def parse_yaml(text: Text) -> tuple[Node | None, list[Duplicate]]:
    """The root, or None for a file without a value, and the keys that were written twice."""
    if control := yaml.reader.Reader.NON_PRINTABLE.search(text.content):
        message = f"the file holds the control character U+{ord(control[0]):04X}"
        hint = "remove it, and save the file as UTF-8 text"
        raise InvalidJob.at(text.position(control.start()), "file-encoding", message, hint)
    builder, collecting = _Builder(text), gc.isenabled()
    gc.disable()  # It would scan a large file's nodes again and again, and find no garbage.
    try:
        return builder.document(), builder.duplicates
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # libyaml reads ahead, and meets its own limit.
            position = text.position(error.problem_mark.index if error.problem_mark else 0)
            raise InvalidJob.at(position, "file-limit", *_TOO_DEEP) from error
        raise explain_yaml_error(error, text) from error
    finally:
        if collecting:
            gc.enable()


@lru_cache(maxsize=4096)
def plain_scalar(text: str) -> Any:
    """What YAML 1.1 makes of unquoted text. Raises ValueError for a date such as 2024-13-01."""
    if len(text) > _LONGEST_NUMBER:
        return text
    tag = _SCALARS.resolve(yaml.ScalarNode, text, (True, False))  # type: ignore[no-untyped-call]
    return _construct(tag, text) if tag in _SCALAR_TAGS else text


def _construct(tag: str, text: str) -> Any:
    return _SCALARS.yaml_constructors[tag](_SCALARS, yaml.ScalarNode(tag, text))


class _Builder:
    def __init__(self, text: Text) -> None:
        self._text = text
        self._next = _Loader(text.content).get_event
        self._anchors: dict[str, Node] = {}
        self._weight = 0
        self.duplicates: list[Duplicate] = []

    def document(self) -> Node | None:
        root = None
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                node = self._node(self._next(), ())
                if node.value is not None and root is not None:
                    message = "the file holds several YAML documents"
                    fix = "keep only one, or give each a file of its own"
                    raise self._refuse(event, message, fix)
                if node.value is not None:
                    root = node
        return root

    def _node(self, event: Any, route: Route) -> Node:
        kind, before = type(event), self._weight
        if kind is yaml.AliasEvent:
            return self._alias(event, len(route))
        characters = len(event.value) if kind is yaml.ScalarEvent else 0
        self._grow(event, 1 + characters // _CHARACTERS_PER_VALUE, len(route))
        if kind is yaml.ScalarEvent:
            span = event.start_mark.index, event.end_mark.index
            node = Node(self._scalar(event), *span, event.style or "")
        elif event.tag not in (None, "!", _TAG + "map", _TAG + "seq"):
            raise self._unknown_tag(event)
        elif kind is yaml.MappingStartEvent:
            node = self._mapping(event, route)
        else:
            node = self._sequence(event, route)
        node.weight = self._weight - before
        if event.anchor:
            node.reused = True
            self._anchors[event.anchor] = node
        return node

    def _alias(self, event: Any, depth: int) -> Node:
        node = self._anchors.get(event.anchor)
        if node is None:
            message = "no complete anchor of this name comes before this alias"
            raise self._refuse(event, message, "define it first, or quote text that starts with *")
        self._grow(event, node.weight, depth + node.height)
        return node

    def _grow(self, event: Any, weight: int, depth: int) -> None:
        self._weight += weight
        if depth > MAX_DEPTH:
            raise self._refuse(event, *_TOO_DEEP, "file-limit")
        if self._weight > MAX_VALUES:
            message = f"the file has more than {MAX_VALUES:,} values with its aliases expanded"
            raise self._refuse(event, message, "use fewer values or aliases", "file-limit")

    def _scalar(self, event: Any) -> Any:
        try:
            if event.tag in (None, "!"):
                return plain_scalar(event.value) if event.implicit[0] else event.value
            if event.tag not in _SCALAR_TAGS:
                raise self._unknown_tag(event)
            if event.tag != _TAG + "str" and len(event.value) > _LONGEST_NUMBER:
                raise ValueError(event.tag)
            return _construct(event.tag, event.value)
        except (ValueError, LookupError, AttributeError, OverflowError) as error:
            message = f"YAML takes {shown(event.value)} for a date or a number, but it is not one"
            raise self._refuse(event, message, "put it in quotes") from error

    def _sequence(self, start: Any, route: Route) -> Node:
        children: dict[Hashable, Node] = {}
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            children[len(children)] = self._node(event, (*route, len(children)))
        return _collection([child.value for child in children.values()], children, start, event)

    def _mapping(self, start: Any, route: Route) -> Node:
        children: dict[Hashable, Node] = {}
        keys: dict[Hashable, Node] = {}
        merged: list[Node] = []
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._node(event, (*route, None))
            if key.children is not None:
                hint = "quote a value that starts with { or [; a reference starts with ${{"
                raise self._refuse(event, "a key must be plain text", hint)
            child = self._node(self._next(), (*route, key.value))
            if key.value == "<<" and not key.style:
                merged += self._merge_sources(event, child)
                continue
            if key.value in keys:
                self.duplicates.append(Duplicate((*route, key.value), keys[key.value], key))
            keys[key.value], children[key.value] = key, child
        if merged:
            keys = _union(each.keys for each in merged) | keys
            children = _union(each.children for each in merged) | children
        values = {name: child.value for name, child in children.items()}
        node = _collection(values, children, start, event)
        node.keys = keys
        return node

    def _merge_sources(self, event: Any, value: Node) -> list[Node]:
        """The mappings that `<<` merges, weakest first."""
        sources = [value]
        if isinstance(value.value, list):
            sources = list(reversed((value.children or {}).values()))
        if any(source.keys is None for source in sources):
            raise self._refuse(event, "`<<` can only merge mappings", "write `<<: *anchor`")
        return sources

    def _unknown_tag(self, event: Any) -> InvalidJob:
        # It is not quoted: it may be the start of a password, as an alias may.
        hint = "remove the tag, or quote text that starts with !"
        return self._refuse(event, "this YAML tag cannot be used here", hint)

    def _refuse(self, event: Any, message: str, hint: str, rule: str = "yaml-syntax") -> InvalidJob:
        position = self._text.position(event.start_mark.index, event.end_mark.index)
        return InvalidJob.at(position, rule, message, hint)


def _union(tables: Iterable[dict[Hashable, Node] | None]) -> dict[Hashable, Node]:
    """All the entries of the tables. A later table's replace an earlier one's."""
    union: dict[Hashable, Node] = {}
    for table in tables:
        union |= table or {}
    return union


def _collection(value: Any, children: dict[Hashable, Node], start: Any, end: Any) -> Node:
    node = Node(value, start.start_mark.index, end.end_mark.index)
    node.children = children
    for child in children.values():
        node.height = max(node.height, child.height + 1)
        node.reused |= child.reused
    return node
