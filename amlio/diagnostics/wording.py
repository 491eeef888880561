"""Small pieces of messages."""

import re
from collections.abc import Collection, Iterable

from amlio.diagnostics.secrets import redact

# Control characters, line separators, bidirectional overrides and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# GitHub Actions and Azure Pipelines act on these wherever they stand in a line of a log.
LOG_COMMAND = re.compile(r"#(?=#(?:vso)?\[)", re.IGNORECASE)
_MOST_CANDIDATES = 200  # Beyond this, a suggestion for each of many findings would be quadratic.
_LONGEST_SHOWN = 120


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
    from difflib import get_close_matches

    if len(candidates) > _MOST_CANDIDATES:
        return None
    folded = {_fold(candidate): candidate for candidate in candidates}
    matches = get_close_matches(_fold(str(word)[:_LONGEST_SHOWN]), folded, n=1, cutoff=cutoff)
    return folded[matches[0]] if matches else None


def did_you_mean(word: object, candidates: Collection[str]) -> str | None:
    match = closest(word, candidates)
    return None if match is None else f"did you mean {shown(match)}?"


def one_of(choices: Iterable[str]) -> str:
    *others, last = choices
    return f"{', '.join(others)} or {last}" if others else last


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _fold(word: str) -> str:
    return word.lower().replace("-", "_")
