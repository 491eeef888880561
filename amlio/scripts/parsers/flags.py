"""Which options a word such as `--rate=3`, `--ra` or `-vb32` names, by each library's rules.

Where versions of a library differ, the reading that accepts the word wins.
"""

import re
from typing import NamedTuple

from amlio.scripts.parsers.model import Parameter, Parser


class Named(NamedTuple):
    """The options that one word of a command names."""

    options: tuple[Parameter, ...] = ()
    """Several if the word is a run of short switches. Empty if it names no option."""
    attached: str | None = None
    """The value within the word, which belongs to the last option."""
    candidates: tuple[str, ...] = ()
    """The flags of which it is the start, if that is more than one."""


def named_by(word: str, parser: Parser) -> Named | None:
    """The options that a word names, or None if the parser takes it for a value."""
    if word in parser.options:
        return Named((parser.options[word],))
    if len(word) < 2 or word[0] not in parser.prefix_characters:
        return None
    return _by_argparse(word, parser) if parser.library == "argparse" else _by_click(word, parser)


def is_value_only_in_newer_pythons(word: str) -> bool:
    """Whether argparse takes the word for a flag before Python 3.14, and for a number since.

    `-1e-3` is such a word, but `-0.001` is a number in every version.
    """
    return _starts_like_a_number(word) and not re.fullmatch(r"-\d+|-\d*\.\d+|.* .*", word)


def _starts_like_a_number(word: str) -> bool:
    return word.startswith("-") and word[1:].removeprefix(".")[:1].isdigit()


def _by_argparse(word: str, parser: Parser) -> Named | None:
    flag, equals, value = word.partition("=")
    attached = value if equals else None
    if flag in parser.options:
        return Named((parser.options[flag],), attached)

    is_long = word[1] in parser.prefix_characters
    may_be_shortened = parser.allows_abbreviations or not is_long
    longer = [each for each in parser.options if each.startswith(flag)] if may_be_shortened else []
    if not is_long and word[:2] in parser.options:
        return _short_run(word, parser)
    if len({parser.options[each].flags for each in longer}) > 1 and parser.allows_abbreviations:
        return Named(candidates=tuple(longer))
    if longer:
        return Named((parser.options[longer[0]],), attached)

    has_numeric_flags = any(map(_starts_like_a_number, parser.options))
    if " " in word or (_starts_like_a_number(word) and not has_numeric_flags):
        return None
    return Named()


def _by_click(word: str, parser: Parser) -> Named:
    flag, _, value = word.partition("=")
    if flag in parser.options and len(flag) > 2:
        return Named((parser.options[flag],), value)
    return Named() if word.startswith("--") else _short_run(word, parser)


def _short_run(word: str, parser: Parser) -> Named:
    """Reads several short flags in one word: `-vb32` is `-v -b 32`."""
    options = []
    for index, letter in enumerate(word[1:], start=2):
        option = parser.options.get(word[0] + letter)
        if option is None:
            return Named()
        options.append(option)
        if option.max_values > 0:
            rest = word[index:]
            return Named(tuple(options), rest or None)
    return Named(tuple(options))
