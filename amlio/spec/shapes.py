"""What a value may look like, and how a given value departs from that."""

import re
from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from amlio.diagnostics import Route, closest

INVALID: Any = object()
"""Stands for a value that has been reported, so that no later rule reports it again."""

PRIVATE_KEY_PREFIXES = ("x-", "x_", ".", "_")
"""By convention, a key that starts with one of these is the user's own."""

_KINDS = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
    dict: "object",
    list: "array",
}
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,18}(\.0)?")
_NUMBER = re.compile(r"[-+]?([0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})([eE][-+]?[0-9]{1,2})?")
_SWITCHES = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0"), False),
}
_BOUND = re.compile(r"\$\{\{ *parent\b")
_MISSPELLING = 0.8
_VITAL_KEYS = ("inputs", "outputs", "jobs", "code", "component", "compute", "search_space", "amlio")


class Form(NamedTuple):
    """What a text must look like."""

    pattern: str
    fix: str


class Shape(NamedTuple):
    types: tuple[str, ...]
    """The types that it takes, by JSON Schema's names. If there are none, it takes anything."""
    doc: str = ""
    example: str = ""
    choices: tuple[str, ...] = ()
    form: Form | None = None
    minimum: int | None = None
    maximum: int | None = None
    keys: Mapping[str, "Shape"] | None = None
    required: tuple[str, ...] = ()
    required_by_type: Mapping[str, tuple[str, ...]] | None = None
    """More keys that are required, by the value of `type`."""
    each: "Shape | None" = None
    """The items of a list, or the values of a mapping whose keys the user chooses."""
    variants: tuple["Shape", ...] = ()
    pick: Callable[[Any], "Shape"] | None = None
    """Chooses among the `variants` for a given value."""
    misplaced: Mapping[str, str] | None = None
    """Keys that people put here by mistake, each with its fix."""
    is_lenient: bool = False
    """The SDK passes over keys here that it does not know."""
    is_open: bool = False
    """It has more keys than amlio knows, and those are not checked."""
    takes_bindings: bool = False
    """Any value within it may be a `${{parent...}}`."""

    def at(self, route: Route) -> "Shape | None":
        """The shape of the value at a route, in the first variant that has such a route."""
        if not route:
            return self
        if self.variants:
            found = (variant.at(route) for variant in self.variants)
            return next((shape for shape in found if shape is not None), None)
        inner = self.keys.get(str(route[0])) if self.keys else self.each
        return None if inner is None else inner.at(route[1:])


class Fault(Enum):
    WRONG_TYPE = auto()
    NOT_A_CHOICE = auto()
    WRONG_FORM = auto()
    OUT_OF_RANGE = auto()
    MISSING_KEY = auto()
    MISSPELT_KEY = auto()
    """It is read as the key that was meant."""
    PASSED_OVER_KEY = auto()
    """A misspelt key without which the job still runs. Like the SDK, amlio does not read it."""
    MISPLACED_KEY = auto()
    UNKNOWN_KEY = auto()


class Mismatch(NamedTuple):
    fault: Fault
    route: Route
    value: Any
    shape: Shape
    """For a fault in a key, the shape of the mapping that holds it."""
    meant: str = ""


def is_bound(value: Any) -> bool:
    """Whether it is text that a pipeline fills in."""
    return isinstance(value, str) and _BOUND.search(value) is not None


def conform(
    value: Any, shape: Shape, route: Route, found: list[Mismatch], *, may_be_bound: bool = False
) -> Any:
    """The value as it was evidently meant, in canonical form. Departures are added to `found`."""
    if shape.pick:
        shape = shape.pick(value)
    if not shape.types or value is INVALID or (may_be_bound and is_bound(value)):
        return value
    value = _converted(value, shape.types)
    kind = _KINDS.get(type(value))
    if kind not in shape.types and not (kind == "integer" and "number" in shape.types):
        found.append(Mismatch(Fault.WRONG_TYPE, route, value, shape))
        return INVALID

    may_be_bound = may_be_bound or shape.takes_bindings
    if kind == "object" and shape.keys is not None:
        return _conform_keys(value, shape, route, found, may_be_bound)
    if kind in ("object", "array") and shape.each:
        items = value.items() if kind == "object" else enumerate(value)
        conformed = {
            key: conform(item, shape.each, (*route, key), found, may_be_bound=may_be_bound)
            for key, item in items
        }
        return conformed if kind == "object" else list(conformed.values())
    if kind == "string" and shape.choices and (choice := _choice(value, shape, route)):
        return choice
    if fault := _fault_in(value, kind, shape):
        found.append(Mismatch(fault, route, value, shape))
        return INVALID
    return value


def _converted(value: Any, types: tuple[str, ...]) -> Any:
    """Converts a scalar as the SDK does: "3" and "1e-3" to numbers, and "yes" to true."""
    if "string" in types or isinstance(value, dict | list | bool):
        return value
    text = str(value)
    if "integer" in types and _WHOLE_NUMBER.fullmatch(text):
        return int(text.removesuffix(".0"))
    if "number" in types and isinstance(value, str) and _NUMBER.fullmatch(text):
        return float(text)
    if "boolean" in types:
        return _SWITCHES.get(text.lower(), value)
    return value


def _choice(text: str, shape: Shape, route: Route) -> str | None:
    """The choice that a text means.

    The SDK takes a choice in any case, and also takes `UserIdentity` for `user_identity`.
    """
    spellings = {text.lower()}
    if route[-1:] != ("mode",):
        spellings.add(_WORD_BREAK.sub("_", text).lower())
    return next((each for each in shape.choices if each.lower() in spellings), None)


def _fault_in(value: Any, kind: str | None, shape: Shape) -> Fault | None:
    if kind == "string" and shape.choices:
        return Fault.NOT_A_CHOICE
    if kind == "string" and shape.form and not re.fullmatch(shape.form.pattern, value, re.S):
        return Fault.WRONG_FORM
    if kind in ("integer", "number"):
        too_small = shape.minimum is not None and value < shape.minimum
        too_large = shape.maximum is not None and value > shape.maximum
        if too_small or too_large:
            return Fault.OUT_OF_RANGE
    return None


def _conform_keys(
    value: dict[Any, Any], shape: Shape, route: Route, found: list[Mismatch], may_be_bound: bool
) -> dict[Any, Any]:
    keys, result = shape.keys or {}, {}
    for key, child in value.items():
        here = (*route, key)
        if key in keys:
            result[key] = conform(child, keys[key], here, found, may_be_bound=may_be_bound)
        elif shape.is_open:
            result[key] = child
        elif shape.misplaced and key in shape.misplaced:
            found.append(Mismatch(Fault.MISPLACED_KEY, here, child, shape))
        elif meant := key_meant(key, [k for k in keys if k not in value and k not in result]):
            # `node` is one letter from `code`, but may be a word of its own.
            is_vital = meant in _VITAL_KEYS and not _is_short_with_a_wrong_letter(str(key), meant)
            if shape.is_lenient and meant not in shape.required and not is_vital:
                found.append(Mismatch(Fault.PASSED_OVER_KEY, here, child, shape, meant))
                continue
            found.append(Mismatch(Fault.MISSPELT_KEY, here, child, shape, meant))
            result[meant] = conform(child, keys[meant], here, found, may_be_bound=may_be_bound)
        else:
            found.append(Mismatch(Fault.UNKNOWN_KEY, here, child, shape))
    required_by_type = (shape.required_by_type or {}).get(str(result.get("type")), ())
    for key in (*shape.required, *required_by_type):
        if key not in result:
            found.append(Mismatch(Fault.MISSING_KEY, route, value, shape, key))
    return result


def key_meant(key: object, absent: list[str]) -> str | None:
    """The known key that this one misspells. A known key plus a word may be a newer field."""
    text = str(key)
    absent = [each for each in absent if abs(len(each) - len(text)) <= 2]
    if not absent or text.startswith(PRIVATE_KEY_PREFIXES):
        return None
    slips = (
        each
        for each in absent
        if sorted(each) == sorted(text) or _is_short_with_a_wrong_letter(text, each)
    )
    return closest(text, absent, _MISSPELLING) or next(slips, None)


def _is_short_with_a_wrong_letter(text: str, key: str) -> bool:
    """Whether two words of four letters differ in just one, which `closest` would not match."""
    return len(text) == len(key) == 4 and sum(a != b for a, b in zip(text, key, strict=True)) == 1
