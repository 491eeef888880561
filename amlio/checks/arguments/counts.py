"""Flags that get more or fewer values than they take."""

from collections.abc import Iterator

from amlio.checks.arguments.ledger import Ledger
from amlio.checks.arguments.mistakes import (
    FALSE_WORDS,
    TRUE_WORDS,
    Mistake,
    as_written,
    cited,
    flag_of,
    mistake,
    place_of,
)
from amlio.diagnostics import shown
from amlio.diagnostics.wording import count
from amlio.scripts.parsers.matching import Match, Use
from amlio.scripts.words import Argument, is_among

_SURELY_FALSE = ("false", "no", "off")
"""`0` or `n` after a switch may as well be a positional argument."""


def count_mistakes(ledger: Ledger, level: Match) -> Iterator[Mistake]:
    for use in level.uses:
        if use.flag is None:
            continue
        if use.parameter.max_values == 0:
            yield from _value_for_a_switch(ledger, level, use, use.flag)
        elif use.lacks_values:
            yield _without_value(ledger, level, use, use.flag)
        elif level.parser.library == "click":
            yield from _flag_as_value(ledger, level, use, use.flag)


def _value_for_a_switch(
    ledger: Ledger, level: Match, use: Use, flag: Argument
) -> Iterator[Mistake]:
    is_attached = bool(use.values)
    value = use.values[0] if is_attached else use.following
    if value is None or not (is_attached or is_among(value, level.loose_words)):
        return
    text = value.value.lower()
    may_be_either = not value.is_known and any(p.value.type == "boolean" for p in value.pasted)
    # If the command has a word too many, one that looks like a boolean is that word.
    looks_boolean = may_be_either or text in (*FALSE_WORDS, *TRUE_WORDS)
    is_extra = is_among(value, level.extra_words) or (looks_boolean and bool(level.extra_words))
    is_refused = is_attached or (is_extra and not level.lenient_parser.allows_extra_words)
    may_mean_off = may_be_either or text in (FALSE_WORDS if is_extra else _SURELY_FALSE)
    if not (is_refused or may_mean_off):
        return

    if not is_attached:
        ledger.explain([value, *level.extra_words[:1]])
    name = flag_of(flag).value
    message = f"{shown(name)} is a switch ({cited(use.parameter.line)}), and takes no value"
    if not is_refused:
        message += f", so {as_written(value)} does not turn it off"
    fix = "pass the flag alone to turn it on, and leave it out to turn it off"
    if value.pasted:
        fix = f"have {name} take a value in the script, or {fix}"
    found = mistake("switch-with-value", name, flag_of(flag).written, message, fix)
    yield found.doubted(not is_refused)


def _without_value(ledger: Ledger, level: Match, use: Use, flag: Argument) -> Mistake:
    option, name, following = use.parameter, flag_of(flag).value, use.following
    is_unknown_flag = is_among(following, (each.flag for each in level.unknown_flags))
    if following and is_unknown_flag and (following.pasted or following.value[:2] != "--"):
        ledger.explain([following])
        place = place_of(following)
        message = f"argparse takes {as_written(following)} for a flag, so {name} has no value"
        fix = f"join the two with `=`, as in {name}=VALUE"
    else:
        wanted = "a value" if option.min_values == 1 else count(option.min_values, "value")
        place, got = place_of(flag_of(flag)), len(use.values) or "none"
        message = f"{shown(name)} takes {wanted} ({cited(option.line)}), and gets {got}"
        fix = f"write {wanted} after it"
        if use.values:  # As in `--size=3 4`, whose 4 is left over.
            ledger.explain(level.extra_words)
    found = mistake("flag-without-value", name, place, message, fix)
    return found.doubted(option.may_take_flags and following is not None)


def _flag_as_value(ledger: Ledger, level: Match, use: Use, flag: Argument) -> Iterator[Mistake]:
    """Finds a flag without a value, for which click takes the next flag as the value."""
    for value in use.values:
        swallowed = level.parser.options.get(value.value)
        if swallowed and not use.is_attached(value):
            ledger.given.add(swallowed)
            ledger.explain(level.extra_words[:1])
            message = f"{shown(flag.value)} has no value, so click takes {value.value} for it"
            fix = "write a value after it"
            found = mistake("flag-without-value", flag.value, place_of(flag), message, fix)
            yield found.doubted(not level.refuses(use.following))
