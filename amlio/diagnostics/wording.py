"""Small pieces of messages."""

import re
from collections.abc import Collection, Iterable, Sequence

from amlio.diagnostics.secrets import redact

# Control characters, line separators, bidirectional overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# GitHub Actions and Azure Pipelines act on these wherever they stand in a line of a log.
LOG_COMMAND = re.compile(r"#(?=#(?:vso)?\[)", re.IGNORECASE)
_MOST_CANDIDATES = 200  # Beyond this, a suggestion for each of many findings would be quadratic.
_LONGEST_SHOWN = 120
_MOST_LISTED = 8


def printable(text: str) -> str:
    """One line of the same length that can neither steer a terminal nor command a CI runner."""
    text = _UNPRINTABLE.sub(lambda match: " " if match[0].isspace() else "?", text)
    return LOG_COMMAND.sub("?", text)


def shown(value: object) -> str:
    """A user's value, quoted for a message: short, and without secrets."""
    text = redact(str(value))
    if len(text) > _LONGEST_SHOWN:
        text = text[: _LONGEST_SHOWN - 3] + "..."
    return f"'{printable(text)}'"


def closest(word: object, candidates: Collection[str], cutoff: float = 0.6) -> str | None:
    """The candidate that is most like the word, whatever its case, or None if none is near."""
    from difflib import get_close_matches

    if len(candidates) > _MOST_CANDIDATES:
        return None
    folded = {_fold(candidate): candidate for candidate in candidates}
    matches = get_close_matches(_fold(str(word)[:_LONGEST_SHOWN]), folded, n=1, cutoff=cutoff)
    return folded[matches[0]] if matches else None


def did_you_mean(word: object, candidates: Collection[str]) -> str | None:
    match = closest(word, candidates)
    return None if match is None else f"did you mean {shown(match)}?"


def did_you_mean_any(word: str, candidates: Iterable[str]) -> str | None:
    """Offers the nearest from a list of any length, with those that are about as near."""
    from difflib import SequenceMatcher, get_close_matches

    word, folded = _fold(word[:_LONGEST_SHOWN]), {_fold(each): each for each in candidates}
    matches = get_close_matches(word, folded, n=3, cutoff=0.7)
    scores = {each: SequenceMatcher(None, each, word).ratio() for each in matches}
    nearest = [shown(folded[each]) for each in matches if scores[each] > scores[matches[0]] - 0.05]
    return f"did you mean {one_of(nearest)}?" if nearest else None


def some_of(names: Sequence[str]) -> str:
    """The first few names, quoted, and how many more there are."""
    listed = ", ".join(map(shown, names[:_MOST_LISTED]))
    more = len(names) - _MOST_LISTED
    return f"{listed} and {more:,} more" if more > 0 else listed


def one_of(choices: Iterable[str]) -> str:
    *others, last = choices
    return f"{', '.join(others)} or {last}" if others else last


def aligned(rows: Sequence[Sequence[str]], indent: str = "") -> list[str]:
    """A line for each row, with the cells in columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _fold(word: str) -> str:
    return word.lower().replace("-", "_")
