"""Reads the VALUE of `--set KEY=VALUE` as what its key takes."""

import re
from typing import Any

from amlio.diagnostics import InvalidJob, Route, closest
from amlio.spec.job_kinds import JOB_CLASSES
from amlio.spec.ports import INPUT
from amlio.spec.shapes import Shape
from amlio.syntax.nodes import Node, parse_yaml, plain_scalar
from amlio.syntax.text import Text
from amlio.vocabulary.settings import variable_text

_TEXT = Shape(("string",))
_NEAR = 0.75


def shape_at(route: Route) -> Shape | None:
    """What a key takes, in whichever type of job has it. None if no type has it."""
    if route[-2:] == ("environment", "version"):
        return _TEXT  # So that 1.10 stays 1.10.
    if route[-3:-1] == ("environment", "tags") or route[-3:-1] == ("component", "tags"):
        return _TEXT
    if route[:1] == ("jobs",) and route[2:3] == ("tags",):
        route = route[2:]
    shapes = (kind.SHAPE.at(route) for kind in JOB_CLASSES.values())
    return next((shape for shape in shapes if shape is not None), None)


def similar_key(name: str, others: list[str]) -> str | None:
    """The key among `others` that `name` probably misspells, if there is one."""
    swapped = (other for other in others if sorted(other) == sorted(name))
    return closest(name, others, _NEAR) or next(swapped, None)


def read_value(text: str, route: Route, old: Any) -> Any:
    """The value that the text means at a route, where it replaces `old`.

    It stays text, unless it looks like a mapping, list, number or boolean that the key takes.
    """
    shape = shape_at(route)
    if text.startswith(("{", "[")):
        try:
            root, _ = parse_yaml(Text("--set", text))
        except InvalidJob:
            return text
        if root is None or _is_meant_as_text(root.value, shape, old):
            return text
        return _typed(root, text, route)
    if _takes_text_only(shape) or (shape is INPUT and _is_text(old)):
        return text
    try:
        value = plain_scalar(text)
    except ValueError:
        return text
    # `1.10` and `no` would not read back as they were typed.
    return value if isinstance(value, int | float) and variable_text(value) == text else text


def _is_text(value: Any) -> bool:
    """Whether a value is meant as text. A binding is not, nor is a number such as `1e-3`."""
    return isinstance(value, str) and not re.fullmatch(
        r"(?s).*\$\{\{.*|[-+\d.]+[eE][-+]?\d+", value
    )


def _takes_text_only(shape: Shape | None) -> bool:
    """Whether text is the only scalar that a key takes. It may take a list or a mapping too."""
    types = shape.types if shape else ()
    return "string" in types and not {"integer", "number", "boolean"} & set(types)


def _is_meant_as_text(value: Any, shape: Shape | None, old: Any) -> bool:
    """Whether a mapping or list is meant as text, as JSON for a script or a tag `[draft]` is."""
    if shape is None or "string" not in shape.types:
        return False
    if shape is INPUT and isinstance(value, dict):
        is_literal = old is not None and not isinstance(old, dict) and "${{" not in str(old)
        return is_literal and value.keys().isdisjoint(INPUT.keys or ())
    return ("object" if isinstance(value, dict) else "array") not in shape.types


def _typed(node: Node, text: str, route: Route) -> Any:
    """A node's value, with `1.10` and the like kept as typed wherever a key takes only text."""
    if node.children is not None:
        items = {step: _typed(each, text, (*route, step)) for step, each in node.children.items()}
        return items if isinstance(node.value, dict) else list(items.values())
    if _takes_text_only(shape_at(route)) and not isinstance(node.value, str | None):
        return text[node.start : node.end]
    return node.value
