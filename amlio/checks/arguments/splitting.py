"""Pasted values that reach the script as more or fewer words than its parser takes.

Only the parser can tell a title that falls apart from a list that is meant to split.
"""

import fnmatch
import os
import re
from collections.abc import Iterator

from amlio import shell
from amlio.checks.arguments.mistakes import Mistake, flag_of, only_pasted_value
from amlio.checks.arguments.pasting import empty_mistake, unquoted_mistake
from amlio.scripts.launches import Launch
from amlio.scripts.parsers.matching import Match, Use
from amlio.scripts.rendering import Pasted, Rendering
from amlio.scripts.words import Argument, is_among


def splitting_mistakes(launch: Launch, match: Match, rendering: Rendering) -> Iterator[Mistake]:
    texts = (each.value.text for each in rendering.pasted)
    if all(text is None or (text and shell.is_plain(text)) for text in texts):
        return
    for level in match.levels:
        for use in level.uses:
            if use.flag and use.parameter.max_values > 0:
                yield from _left_empty(level, use, use.flag)
            if use.values and use.parameter.max_values == 1:
                yield from _split(launch, level, use)
        if level.missing_positionals:
            outcome = f"{level.missing_positionals[0].name} is left with no value"
            blank = (each for each in rendering.pasted if each.value.text == "")
            yield from (empty_mistake(each, outcome) for each in blank)


def _left_empty(level: Match, use: Use, flag: Argument) -> Iterator[Mistake]:
    """Finds a flag before an empty value, which gets no value or takes the next word instead."""
    if use.parameter.min_values == 0 or "=" in flag.value:
        return
    after = use.values[0] if use.values else use.following
    end = after.word.start if after else len(flag.listing.text)
    if after is not None and after.listing is not flag.listing:
        return
    if use.values and use.parameter.max_values > 1:
        return
    for pasted in flag.listing.pasted_in(flag.word.end, end):
        is_within_next = after is not None and pasted in after.pasted
        if pasted.value.text is not None and not pasted.value.text.strip() and not is_within_next:
            yield empty_mistake(pasted, f"{flag_of(flag).value} is left with no value")
        return


def _split(launch: Launch, level: Match, use: Use) -> Iterator[Mistake]:
    """Finds a value that reaches a single-valued parameter as several words."""
    value, name = use.values[0], use.parameter.name
    place = next(i for i, word in enumerate(level.words) if word.word.start == value.word.start)
    following = level.words[place + 1] if place + 1 < len(level.words) else None
    for pasted in value.pasted:
        if pasted.value.text is None or _holds_its_own_flag(use, pasted):
            continue
        if following and pasted in following.pasted and _is_left_over(level, following):
            words = sum(pasted in word.pasted for word in level.words)
            yield unquoted_mistake(pasted, f"splits it into {words} words, where {name} takes one")
    source = only_pasted_value(value)
    if source and value.word.splits and _is_a_pattern(launch, source):
        yield unquoted_mistake(source, f"expands it as a pattern, where {name} takes one value")


def _holds_its_own_flag(use: Use, pasted: Pasted) -> bool:
    return use.flag is not None and pasted in flag_of(use.flag).pasted


def _is_left_over(level: Match, word: Argument) -> bool:
    """Whether it is one word too many, or there is no positional argument that could be meant."""
    if word is level.subcommand:
        return word.value not in (level.parser.subcommands or ())
    is_loose = is_among(word, level.loose_words)
    return is_loose and bool(level.extra_words or not level.parser.positionals)


def _is_a_pattern(launch: Launch, source: Pasted) -> bool:
    """Whether the shell expands the value into other words.

    Braces always expand, but `*` does only if it matches files in the working folder.
    """
    text = source.value.text or ""
    if re.search(r"""["'\\$]""", text):
        return False
    if re.search(r"\{[^{}\s]*(,|\d\.\.\d)[^{}\s]*\}", text[:1000]):
        return True
    root, folder = launch.code and launch.code.root, launch.session.folder
    if "*" not in text or "/" in text or not root or folder is None:
        return False
    try:
        names = os.listdir(os.path.join(root, folder))
    except OSError:
        return False
    return any(not name.startswith(".") for name in fnmatch.filter(names, text))
