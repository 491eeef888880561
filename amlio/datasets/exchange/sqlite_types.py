"""What SQLite's declared types mean. It stores truth as numbers, and times and JSON as text."""

import json
import re
from collections.abc import Callable
from datetime import datetime, time
from typing import Any

from amlio.datasets.values.columns import Column

_CLOCK = r"\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[-+]\d\d(:?\d\d)?)?"


def interpreter(sqlite_type: str, declared: Column | None) -> Callable[[Any], Any] | None:
    """A function from a stored value to what it means, or None if it means itself.

    The function raises ValueError or TypeError for a value that is not of the type.
    """
    name = sqlite_type.upper().partition("(")[0].strip()
    if name in ("BOOL", "BOOLEAN") and not declared:
        return _truth
    if name == "JSON" and (not declared or declared.type in ("json", "array", "mask")):
        return _json
    return {"DATETIME": _moment, "TIMESTAMP": _moment, "TIME": _time_of_day}.get(name)


def has_decimal_places(sqlite_type: str) -> bool:
    name = sqlite_type.upper().replace(" ", "")
    return bool(re.fullmatch(r"(NUMERIC|DECIMAL)(\(\d+(,[1-9]\d*)?\))?", name))


def _truth(value: Any) -> bool:
    if value not in (0, 1):
        raise ValueError(value)
    return bool(value)


def _json(value: Any) -> Any:
    return value if isinstance(value, int | float) else json.loads(value)


def _moment(value: Any) -> str:
    # `fromisoformat` also takes other forms, and cuts nanoseconds off.
    if not re.fullmatch(rf"\d{{4}}-\d\d-\d\d([ T]{_CLOCK})?", value):
        raise ValueError(value)
    return datetime.fromisoformat(value).isoformat()


def _time_of_day(value: Any) -> str:
    if not re.fullmatch(_CLOCK, value):
        raise ValueError(value)
    return time.fromisoformat(value).isoformat()
