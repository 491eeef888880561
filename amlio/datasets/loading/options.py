"""Checks the numbers and sizes that a loader is given."""

import numbers

from amlio.datasets.errors import DatasetError
from amlio.diagnostics import shown
from amlio.vocabulary.settings import parse_size

_LEAST_MEMORY = 2**20
_LEAST_SEED = -(2**63)


def checked_int(name: str, value: object, least: int) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < least:
        hint = f"give a whole number of at least {least}" if least >= 0 else "give a whole number"
        raise DatasetError(f"{name} cannot be {shown(value)}", hint)
    return int(value)


def checked_seed(value: object) -> int:
    return checked_int("seed", value, _LEAST_SEED)


def memory_size(name: str, value: int | str) -> int:
    try:
        size = parse_size(value)
    except ValueError:
        size = 0
    if size < _LEAST_MEMORY:
        raise DatasetError(f"{name} cannot be {shown(value)}", 'give 1MB or more, such as "2GB"')
    return size
