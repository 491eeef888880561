"""A job's literal inputs, as they may be stored and shown."""

import re
from collections.abc import Mapping
from typing import Any

from amlio.backends.tracking.metrics import for_json
from amlio.diagnostics import redact_data
from amlio.diagnostics.secret_names import is_secret_name, is_suspect_name, is_worth_hiding

STARS = "*" * 8
_WORD_WITH_A_DIGIT = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[^\s/]{8,}")


def shown_inputs(literals: Mapping[str, object]) -> dict[str, Any]:
    """Values that JSON can hold, with stars for secrets."""
    return {str(name): _shown(str(name), value) for name, value in literals.items()}


def is_hidden(name: str, value: object) -> bool:
    return _shown(name, value) == STARS


def _shown(name: str, value: object) -> object:
    if value is None or isinstance(value, bool):
        return value
    if is_worth_hiding(name, str(value)) or _may_be_a_password(name, str(value)):
        return STARS
    if not isinstance(value, int | float):
        return redact_data(str(value), name)  # YAML also has dates.
    if is_secret_name(name) and not name.lower().endswith("token"):  # Not `pad_token: 0`.
        return STARS
    return redact_data(for_json(value))


def _may_be_a_password(name: str, value: str) -> bool:
    """Whether a value looks like a password. It is hidden only among inputs, so a guess will do."""
    is_suspect = is_suspect_name(name) or name.lower() == "pwd"
    return is_suspect and _WORD_WITH_A_DIGIT.fullmatch(value) is not None
