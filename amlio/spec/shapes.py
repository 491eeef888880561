"""What a value may look like, and how a given value departs from that."""

import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from amlio.diagnostics import Route, closest

INVALID: Any = object()
"""Stands for a value that has been reported, so that no later rule reports it again."""

_JSON_TYPES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
    dict: "object",
    list: "array",
}
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])")
_MISSPELLING = 0.8


class Shape(NamedTuple):
    types: tuple[str, ...]
    """JSON Schema's names; none means anything."""
    doc: str = ""
    example: str = ""
    choices: tuple[str, ...] = ()
    minimum: int | None = None
    keys: Mapping[str, "Shape"] | None = None
    required: tuple[str, ...] = ()
    each: "Shape | None" = None
    """The items of a list, or the values of a mapping whose keys the user chooses."""
    misplaced: Mapping[str, str] | None = None
    """Keys that people put here by mistake, each with its fix."""

    def at(self, route: Route) -> "Shape | None":
        shape: Shape | None = self
        for step in route:
            shape = shape and (shape.keys.get(str(step)) if shape.keys else shape.each)
        return shape


class Fault(Enum):
    WRONG_TYPE = auto()
    NOT_A_CHOICE = auto()
    TOO_SMALL = auto()
    MISSING_KEY = auto()
    MISSPELT_KEY = auto()
    MISPLACED_KEY = auto()
    UNKNOWN_KEY = auto()


class Mismatch(NamedTuple):
    fault: Fault
    route: Route
    value: Any
    shape: Shape
    """For a fault in a key, the shape of the mapping that holds it."""
    meant: str = ""


def conform(value: Any, shape: Shape, route: Route, found: list[Mismatch]) -> Any:
    """The value as it was evidently meant, in canonical form. Departures are added to `found`."""
    if not shape.types:
        return value
    kind = _JSON_TYPES.get(type(value))
    if shape.types == ("integer",) and re.fullmatch(r"-?[0-9]{1,18}(\.0)?", _scalar_text(value)):
        kind, value = "integer", int(float(value)) if "." in str(value) else int(value)
    if kind not in shape.types and not (kind == "integer" and "number" in shape.types):
        found.append(Mismatch(Fault.WRONG_TYPE, route, value, shape))
        return INVALID
    if kind == "object" and shape.keys is not None:
        return _conform_keys(value, shape, shape.keys, route, found)
    if kind == "object" and shape.each:
        return {k: conform(v, shape.each, (*route, k), found) for k, v in value.items()}
    if kind == "array" and shape.each:
        return [conform(v, shape.each, (*route, i), found) for i, v in enumerate(value)]
    if kind == "string" and shape.choices:
        # The SDK takes any case, and `UserIdentity` for `user_identity`.
        snake = _WORD_BREAK.sub("_", value).lower() if "identity" in route else ""
        if choice := next((c for c in (value.lower(), snake) if c in shape.choices), None):
            return choice
        found.append(Mismatch(Fault.NOT_A_CHOICE, route, value, shape))
        return INVALID
    if kind == "integer" and shape.minimum is not None and value < shape.minimum:
        found.append(Mismatch(Fault.TOO_SMALL, route, value, shape))
        return INVALID
    return value


def _scalar_text(value: Any) -> str:
    return "" if isinstance(value, dict | list) else str(value)


def _conform_keys(
    value: dict[Any, Any],
    shape: Shape,
    keys: Mapping[str, Shape],
    route: Route,
    found: list[Mismatch],
) -> dict[Any, Any]:
    result = {}
    for key, child in value.items():
        if key in keys:
            result[key] = conform(child, keys[key], (*route, key), found)
        elif shape.misplaced and key in shape.misplaced:
            found.append(Mismatch(Fault.MISPLACED_KEY, (*route, key), child, shape))
        elif meant := _meant(key, [k for k in keys if k not in value and k not in result]):
            found.append(Mismatch(Fault.MISSPELT_KEY, (*route, key), child, shape, meant))
            result[meant] = conform(child, keys[meant], (*route, key), found)
        else:
            found.append(Mismatch(Fault.UNKNOWN_KEY, (*route, key), child, shape))
    for key in shape.required:
        if key not in result:
            found.append(Mismatch(Fault.MISSING_KEY, route, value, shape, key))
    return result


def _meant(key: object, absent: list[str]) -> str | None:
    """The known key that this one misspells. A known key plus a word may be a newer field."""
    text = str(key)
    match = closest(text, absent, _MISSPELLING)
    if match and abs(len(match) - len(text)) <= 2 and not text.startswith(("x-", "x_", ".", "_")):
        return match
    return next((k for k in absent if len(k) == len(text) and sorted(k) == sorted(text)), None)
