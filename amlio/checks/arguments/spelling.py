"""Guesses which flag was meant."""

from collections.abc import Collection

from amlio.diagnostics import closest

_ALIKE = 0.7
_NEARLY_THE_SAME = 0.86
_SHORTEST_PART = 3


def _bare(flag: str) -> str:
    return flag.lower().replace("-", "").replace("_", "")


def same_but_for_form(flag: str, flags: Collection[str]) -> str | None:
    """The one flag that differs only in its dashes, underscores and capitals."""
    same = [each for each in flags if _bare(each) == _bare(flag)]
    if len(same) != 1:
        return None
    # `-V` may well mean something other than `-v`.
    is_another_letter = len(_bare(flag)) <= 1 and flag[-1] != same[0][-1]
    return None if is_another_letter else same[0]


def misspelt_from(flag: str, flags: Collection[str]) -> str | None:
    """The flag for which this is probably a typo. `--data_2` is not a typo for `--data_1`."""
    near = same_but_for_form(flag, flags) or _closest(flag, flags, _NEARLY_THE_SAME)
    return near if near and _digits(near) == _digits(flag) else None


def _digits(flag: str) -> list[str]:
    return [letter for letter in flag if letter.isdigit()]


def similar_to(flag: str, flags: Collection[str]) -> str | None:
    """A flag that looks alike, or that is a shorter or longer form of this one, like `--lr`."""
    if near := same_but_for_form(flag, flags) or _closest(flag, flags, _ALIKE):
        return near
    related = [each for each in flags if _is_short_for(flag, each) or _is_short_for(each, flag)]
    return related[0] if len(related) == 1 else None


def renamed_from(flag: str, required: Collection[str]) -> str | None:
    """The missing required flag that shares the most words with this one, if any does."""
    shared = {each: len(set(_words(each)) & set(_words(flag))) for each in required}
    # Of equals the first wins, as commands tend to follow the script's order.
    best = max(shared, key=shared.__getitem__, default=None)
    return best if best and shared[best] else None


def _words(flag: str) -> list[str]:
    return flag.lower().replace("-", " ").replace("_", " ").split()


def _closest(flag: str, flags: Collection[str], cutoff: float) -> str | None:
    by_name = {each.lstrip("-"): each for each in flags}
    return by_name.get(closest(flag.lstrip("-"), by_name, cutoff) or "")


def _is_short_for(short: str, long: str) -> bool:
    words = _words(long)
    if len(words) > 1 and _bare(short) == "".join(word[0] for word in words):
        return True
    is_part = _bare(long).startswith(_bare(short)) or _bare(long).endswith(_bare(short))
    return is_part and len(_bare(short)) >= _SHORTEST_PART
