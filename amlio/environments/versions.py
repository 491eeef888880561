"""The releases that a pin allows, in pip's spelling or in conda's.

Only the numbers of a version count, so a range may be wider than its pin but never narrower.
That is enough for nearly every file, and spares `validate` the import of `packaging`.
"""

import re
from functools import lru_cache
from typing import NamedTuple

Release = tuple[int, ...]
"""The numbers of a version without trailing zeros, so that 2.0 equals 2."""

PYTHONS = ((2, 6), (2, 7), *((3, minor) for minor in range(3, 16)))
"""The minor versions that conda's channels have had."""

_BEYOND_ALL: Release = (10**30,)
_CLAUSE = re.compile(r"\s*([<>=!~]*)\s*v?(\d{1,20}(?:\.\d{1,20})*)(.*?)\s*", re.S)


class Range(NamedTuple):
    """From `low`, up to but without `high`."""

    low: Release = ()
    high: Release = _BEYOND_ALL

    def __and__(self, other: "Range") -> "Range":
        return Range(max(self.low, other.low), min(self.high, other.high))

    @property
    def is_empty(self) -> bool:
        return self.low >= self.high

    @property
    def is_capped(self) -> bool:
        return self.high != _BEYOND_ALL

    def is_within(self, other: "Range") -> bool:
        return not self.is_empty and self & other == self

    def newest_is_in(self, other: "Range") -> bool:
        """Whether the newest release allowed, which is what an installer takes, is in the other."""
        return not self.is_empty and other.low < self.high <= other.high

    @property
    def minor(self) -> tuple[int, int] | None:
        """The first two numbers, if all its releases share them."""
        major, minor = (*self.low, 0, 0)[:2]
        return (major, minor) if self.is_within(starting_with((major, minor))) else None


def dotted(python: tuple[int, int]) -> str:
    """Such as `3.11`."""
    major, minor = python
    return f"{major}.{minor}"


def starting_with(numbers: Release) -> Range:
    return Range(_trimmed(numbers), (*numbers[:-1], numbers[-1] + 1))


def exactly(numbers: Release) -> Range:
    release = _trimmed(numbers)
    return Range(release, (*release, *[0] * 8, 1))  # No real version lies between the two.


@lru_cache(maxsize=4096)
def pip_range(versions: str) -> Range:
    """The range of a specifier such as `>=1.2,<2`."""
    allowed = Range()
    for clause in versions.split(","):
        found = _CLAUSE.fullmatch(clause)
        if found and not found[3].startswith("!"):  # What stands before a ! is an epoch.
            allowed &= _range_of(found[1], _numbers(found[2]), found[3])
    return allowed


@lru_cache(maxsize=4096)
def conda_range(versions: str) -> Range:
    """The range of what follows the name in conda, where `=1.2` means any 1.2.x."""
    if "|" in versions:
        return Range()
    allowed = Range()
    for clause in versions.split(","):
        found = _CLAUSE.fullmatch(clause)
        if found is None or found[3] not in ("", "*", ".*"):
            continue  # conda orders letters in its own way.
        operator, numbers = found[1], _numbers(found[2])
        if operator in ("", "=") or (operator == "==" and found[3]):
            allowed &= starting_with(numbers)
        else:
            allowed &= _range_of(operator, numbers, found[3])
    return allowed


def _range_of(operator: str, numbers: Release, suffix: str) -> Range:
    """The range of one clause. With a suffix such as `rc1`, the plain release is included."""
    same = exactly(numbers)
    if operator == "==":
        return starting_with(numbers) if suffix == ".*" else same
    if operator == "~=" and len(numbers) > 1:
        return Range(same.low, starting_with(numbers[:-1]).high)
    if operator == ">=" or (operator == ">" and suffix):
        return Range(low=same.low)
    if operator == ">":
        return Range(low=same.high)
    if operator in ("<", "<=") and "*" in suffix:
        return Range(high=starting_with(numbers).high)
    if operator == "<=" or (operator == "<" and suffix):
        return Range(high=same.high)
    if operator == "<":
        return Range(high=same.low)
    return Range()


def _numbers(version: str) -> Release:
    return tuple(map(int, version.split(".")))


def _trimmed(numbers: Release) -> Release:
    length = len(numbers)
    while length and numbers[length - 1] == 0:
        length -= 1
    return numbers[:length]
