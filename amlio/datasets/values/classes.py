"""How the classes of a column of labels get their numbers.

A class's number is its place in the column's list, and never changes once it is committed. So that
a whole-number label is its own number, the list also holds the numbers below it that no sample has.
"""

import re
from collections.abc import Iterable, Sequence

LARGEST_NUMBER = 99_999  # Every commit holds the list.
_WHOLE = re.compile(r"\+?(\d{1,18})(\.0*)?", re.ASCII)


def whole_number(name: str) -> int | None:
    """7 for "7", "007" and "7.0"."""
    found = _WHOLE.fullmatch(name)
    return int(found[1]) if found else None


class Classes:
    """Those that have their numbers, and new ones, whose numbers do not depend on their order.

    One thread may change it while others read it.
    """

    def __init__(self, numbered: Iterable[str]) -> None:
        self._numbered = dict.fromkeys(numbered)
        self._new: set[str] = set()
        self._merged: set[str] = set()
        self._changes = 0
        self._in_order: tuple[int, tuple[str, ...]] = (0, tuple(self._numbered))
        """With the number of changes that it has taken in."""

    def add(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._numbered and name not in self._new:
                self._new.add(name)
                self._changes += 1

    def merge(self, theirs: Sequence[str]) -> None:
        """Gives the next numbers to another branch's classes, in its order.

        Numbers whose places are taken here are left out. Those that samples have come with them.
        """
        taken = len(self._numbered)
        for number, name in enumerate(theirs):
            if name not in self._numbered and (number >= taken or whole_number(name) != number):
                self._new.discard(name)
                self._numbered[name] = None
                self._merged.add(name)
        self._changes += 1

    def in_order(self) -> tuple[str, ...]:
        changes = self._changes  # Read first, since another thread may add a class meanwhile.
        known_changes, classes = self._in_order
        if known_changes != changes:
            numbered, new = tuple(self._numbered), set(self._new)
            as_numbers = _as_numbers(numbered, new)
            classes = (*numbered, *as_numbers, *sorted(new.difference(as_numbers)))
            self._in_order = changes, classes
        return classes

    def misnumbered(self) -> dict[str, int]:
        """The new and the merged classes that spell one number and get another."""
        arrived = self._new | self._merged
        return {
            name: number
            for number, name in enumerate(self.in_order())
            if name in arrived and _spells_a_number(name) and whole_number(name) != number
        }


def _as_numbers(numbered: Sequence[str], new: set[str]) -> list[str]:
    """The new classes that can be their own numbers, with the gaps between them filled."""
    spellings = [name for name in new if whole_number(name) is not None]
    by_number = {whole_number(name) or 0: name for name in spellings}
    if not spellings or len(by_number) < len(spellings):  # As with "1" beside "01".
        return []
    if len(numbered) + len(spellings) <= len(new) - len(spellings):
        return []  # A few numbers among names are names too, as "747" is among aircraft.
    places_are_free = len(numbered) <= min(by_number) and max(by_number) <= LARGEST_NUMBER
    if not places_are_free or not are_their_own_numbers(numbered):
        return []
    padded = [name for name in (*numbered, *spellings) if re.fullmatch(r"0\d+", name)]
    width = max(map(len, padded), default=1)
    numbers = range(len(numbered), max(by_number) + 1)
    return [by_number.get(number) or str(number).zfill(width) for number in numbers]


def are_their_own_numbers(classes: Sequence[str]) -> bool:
    return all(whole_number(name) == number for number, name in enumerate(classes))


def _spells_a_number(name: str) -> bool:
    return whole_number(name.removeprefix("-")) is not None
