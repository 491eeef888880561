"""Finds the numbers of an Airbyte record that a float cannot hold, such as a long NUMERIC."""

import json
import re
from decimal import Decimal
from typing import Any

_MAY_BE_ROUNDED = re.compile(rb"[\d.]{17}|\d[eE][+-]?\d{3}")


def exact_fields(line: bytes) -> dict[str, Any]:
    """The fields that have such numbers, with those numbers as text."""
    if not _MAY_BE_ROUNDED.search(line):
        return {}
    rounded = json.loads(line)["record"]["data"]
    exact = json.loads(line, parse_float=_float_or_text)["record"]["data"]
    return {
        field: value
        for field, value in exact.items()
        if json.dumps(value) != json.dumps(rounded[field])
    }


def _float_or_text(text: str) -> float | str:
    """The number as a float, or as text if a float would lose digits.

    Programs write a float with the fewest digits that tell it apart, or with 17.
    """
    number = float(text)
    spellings = (Decimal(repr(number)), Decimal(f"{number:.17g}"))
    return number if Decimal(text) in spellings else text
