"""The `older_than` of `expire` and `gc`."""

from contextlib import suppress
from datetime import timedelta
from numbers import Real

from amlio.datasets.errors import DatasetError
from amlio.diagnostics import shown
from amlio.vocabulary.settings.units import parse_age

Age = float | str | timedelta
"""Seconds, text with a unit such as "30d", or a timedelta."""


def age_in_seconds(older_than: object) -> float:
    """Checks an age that a user gave, and returns it in seconds."""
    seconds = older_than
    if isinstance(older_than, timedelta):
        seconds = older_than.total_seconds()
    elif isinstance(older_than, str):
        with suppress(ValueError):  # Text that stays text is refused below.
            seconds = parse_age(older_than)
    if isinstance(seconds, Real) and not isinstance(seconds, bool) and float(seconds) >= 0:
        return float(seconds)
    hint = 'pass text with a unit such as "30d", seconds or a timedelta, of zero or more'
    raise DatasetError(f"older_than cannot be {shown(older_than)}", hint)
