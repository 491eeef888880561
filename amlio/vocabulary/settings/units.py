"""Sizes and durations as people write them."""

import re
from collections.abc import Mapping

# KB is 1,024 bytes, as it is to the data runtime.
_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: 1024**power
    for power, prefix in enumerate("kmgtp", start=1)
    for suffix in ("", "b", "ib")
}
_MILLISECONDS = {"ms": 1, "s": 1000, "m": 60_000, "min": 60_000, "h": 3_600_000, "d": 86_400_000}
_QUANTITY = re.compile(r"\s*([+-]?)([0-9]{1,24})(?:\.([0-9]{1,24}))?\s*([a-z]*)\s*")


def parse_size(value: object) -> int:
    """The bytes in a size such as 4MB. Raises ValueError."""
    return _quantity(value, _BYTES)


def parse_duration(value: object, bare_unit: str) -> int:
    """The milliseconds in a duration; a bare number is in `bare_unit`. Raises ValueError."""
    return _quantity(value, {"": _MILLISECONDS[bare_unit], **_MILLISECONDS})


def parse_age(text: str) -> float:
    """The seconds in a duration that has its unit, and is not negative. Raises ValueError."""
    milliseconds = _quantity(text, _MILLISECONDS)
    if milliseconds < 0:
        raise ValueError(text)
    return milliseconds / 1000


def human_size(size: float) -> str:
    for unit in ("B", "KB", "MB", "GB"):
        if abs(size) < 1024:
            return f"{size:.0f} B" if unit == "B" else f"{size:.1f} {unit}"
        size /= 1024
    return f"{size:.1f} TB"


def variable_text(value: object) -> str:
    """A YAML value as the text of an environment variable."""
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def _quantity(value: object, units: Mapping[str, int]) -> int:
    found = _QUANTITY.fullmatch(str(value).lower())
    if found is None or found[4] not in units:
        raise ValueError(value)
    sign, whole, fraction, unit = found.groups("")
    amount, remainder = divmod(int(whole + fraction) * units[unit], 10 ** len(fraction))
    if remainder and units[unit] == 1:
        raise ValueError(value)
    return int(-amount if sign == "-" else amount)
