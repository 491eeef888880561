"""How the classes of a column of labels get their numbers.

A class's number is its place in the column's list, and never changes once it is committed. So that
a whole-number label is its own number, the list also holds the numbers below it that no sample has.
"""

import re
from collections.abc import Iterable

LARGEST_NUMBER = 99_999  # Every commit holds the list.
_WHOLE = re.compile(r"\+?(\d{1,18})(\.0*)?", re.ASCII)


def whole_number(name: str) -> int | None:
    """7 for "7", "007" and "7.0"."""
    found = _WHOLE.fullmatch(name)
    return int(found[1]) if found else None


class Classes:
    """Those that have their numbers, and new ones, whose numbers do not depend on their order."""

    def __init__(self, numbered: Iterable[str]) -> None:
        self._numbered = dict.fromkeys(numbered)
        self._new: dict[str, int | None] = {}
        """Each with the whole number that it spells, if any."""
        self._in_order: tuple[str, ...] | None = None

    def pin(self, names: Iterable[str]) -> None:
        """Gives the next numbers, in this order, to those that have none."""
        for name in names:
            self._numbered[name] = None
            self._new.pop(name, None)
        self._in_order = None

    def add(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._numbered and name not in self._new:
                self._new[name] = whole_number(name)
                self._in_order = None

    def in_order(self) -> tuple[str, ...]:
        if self._in_order is None:
            as_numbers = self._as_numbers()
            as_names = sorted(self._new.keys() - set(as_numbers))
            self._in_order = (*self._numbered, *as_numbers, *as_names)
        return self._in_order

    def misnumbered(self) -> dict[str, int]:
        """The new classes that spell one number and get another."""
        return {
            name: number
            for number, name in enumerate(self.in_order())
            if name in self._new and _spells_a_number(name) and self._new[name] != number
        }

    def _as_numbers(self) -> list[str]:
        """The new classes that can be their own numbers, with the gaps between them filled."""
        first = len(self._numbered)
        by_number = {number: name for name, number in self._new.items() if number is not None}
        names = list(self._new.values()).count(None)
        if not by_number or len(by_number) + first <= names:
            return []  # A few numbers among names are names too, as "747" is among aircraft.
        if len(by_number) + names < len(self._new):
            return []  # Two spell the same number.
        if min(by_number) < first or max(by_number) > LARGEST_NUMBER:
            return []
        if any(whole_number(name) != number for number, name in enumerate(self._numbered)):
            return []
        spelt = (*self._numbered, *by_number.values())
        width = max((len(name) for name in spelt if re.fullmatch(r"0\d+", name)), default=1)
        numbers = range(first, max(by_number) + 1)
        return [by_number.get(number) or str(number).zfill(width) for number in numbers]


def _spells_a_number(name: str) -> bool:
    return whole_number(name.removeprefix("-")) is not None
