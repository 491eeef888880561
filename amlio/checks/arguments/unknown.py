"""Flags, words and subcommands that the script does not take."""

from collections.abc import Iterator

from amlio.checks.arguments.ledger import Ledger
from amlio.checks.arguments.mistakes import (
    Mistake,
    as_written,
    cited,
    flag_of,
    listed,
    mistake,
    place_of,
)
from amlio.checks.arguments.spelling import (
    misspelt_from,
    renamed_from,
    same_but_for_form,
    similar_to,
)
from amlio.diagnostics import did_you_mean, shown
from amlio.diagnostics.wording import count
from amlio.scripts.parsers.flags import named_by
from amlio.scripts.parsers.matching import Match, UnknownFlag
from amlio.scripts.parsers.model import Parameter, Parser
from amlio.scripts.words import Argument


def launcher_mistakes(ledger: Ledger, parser: Parser) -> Iterator[Mistake]:
    """Finds a `--local_rank` that the launcher adds, and that the script does not take."""
    launcher = ledger.launch.launcher
    if launcher is None or not launcher.adds_local_rank:
        return
    added, switch = ["--local_rank=0"], "--no_local_rank"
    if launcher.name != "deepspeed":  # PyTorch's spelling depends on its version.
        added, switch = ["--local_rank=0", "--local-rank=0"], "--use_env"
    options: list[Parameter] = []
    for word in added:
        if named := named_by(word, parser):
            options += named.options
    ledger.given.update(options)
    if not options and not parser.allows_unknown_flags:
        message = f"{launcher.name} passes --local_rank, which {ledger.script} does not take"
        fix = f"add it to the parser at {cited(parser.line)}, or give the launcher {switch}"
        yield mistake("unknown-argument", "--local_rank", launcher.word.written, message, fix)


def unknown_flags(ledger: Ledger, level: Match) -> Iterator[Mistake]:
    yield from _long_flags_with_one_dash(ledger, level)
    for unknown in level.unknown_flags:
        if ledger.is_explained(unknown.flag):
            continue
        if unknown.candidates:
            yield _ambiguous(ledger, level, unknown)
        elif not level.lenient_parser.allows_unknown_flags:
            yield _refused(ledger, level, flag_of(unknown.flag))
        else:
            yield from _passed_over(ledger, level, flag_of(unknown.flag))


def _long_flags_with_one_dash(ledger: Ledger, level: Match) -> Iterator[Mistake]:
    """Finds a flag such as `-epochs`, which is read as `-e pochs` if the parser has an `-e`."""
    for use in level.uses:
        if use.flag and use.values and use.lacks_a_dash(level.parser):
            written, meant = use.flag.value, f"-{use.flag.value}"
            ledger.given.add(level.parser.options[meant])
            is_refused = level.refuses(use.following)
            if is_refused:
                ledger.explain(level.extra_words[:1])
            message = f"{ledger.script} reads {shown(written)} as {written[:2]} {written[2:]}"
            place = place_of(use.flag)
            found = mistake("unknown-argument", meant, place, message, f"write {meant}")
            yield found.doubted(not is_refused)


def _ambiguous(ledger: Ledger, level: Match, unknown: UnknownFlag) -> Mistake:
    flag = flag_of(unknown.flag)
    ledger.given.update(level.parser.options[each] for each in unknown.candidates)
    message = f"{shown(flag.value)} is short for several flags of {ledger.script}"
    fix = f"write {listed(unknown.candidates)}"
    return mistake("unknown-argument", flag.value, place_of(flag), message, fix)


def _unused_flags(ledger: Ledger, level: Match) -> list[str]:
    """The flags that are not passed, one of which an unknown flag may have been meant for."""
    return [
        flag
        for flag, option in level.parser.options.items()
        if not (option in ledger.given or option.may_end_the_run or flag in ledger.optional_flags)
    ]


def _refused(ledger: Ledger, level: Match, flag: Argument) -> Mistake:
    name, parser = flag.value, level.parser
    found = mistake(
        "unknown-argument",
        name,
        place_of(flag),
        f"{ledger.script} has no flag {shown(name)}",
        f"remove it, or add it to the parser at {cited(parser.line)}",
    )
    if fix := _fix_for_wrong_level(ledger, level, name):
        return found.changed(fix=fix)
    unused = _unused_flags(ledger, level)
    missing = [each for each in unused if parser.options[each].is_required]
    meant = (
        same_but_for_form(name, parser.options)
        or similar_to(name, missing)
        or similar_to(name, unused)
        or renamed_from(name, missing)
    )
    return found if meant is None else _with_suggestion(ledger, level, flag, meant, found)


def _passed_over(ledger: Ledger, level: Match, flag: Argument) -> Iterator[Mistake]:
    """Judges an unknown flag that the parser allows. It is a mistake if another was meant."""
    name, options, unused = flag.value, level.parser.options, _unused_flags(ledger, level)
    message = f"{ledger.script} has no flag {shown(name)}"
    missing = [] if level.may_have_unseen_flags else ledger.missing_options(level)
    if meant := similar_to(name, [each for each in unused if options[each] in missing]):
        rule = "unknown-argument"  # The script fails for want of the flag that was meant.
    elif level.lenient_parser.drops_what_is_unknown and (meant := misspelt_from(name, unused)):
        rule, message = "ignored-argument", f"{message}, and silently ignores it"
    else:
        return
    yield _with_suggestion(
        ledger, level, flag, meant, mistake(rule, name, place_of(flag), message, "")
    )


def _with_suggestion(
    ledger: Ledger, level: Match, flag: Argument, meant: str, found: Mistake
) -> Mistake:
    """Adds "did you mean" to a mistake, and lets `--fix` apply it where that is safe."""
    option = level.parser.options[meant]
    is_certain = (
        meant == same_but_for_form(flag.value, level.parser.options)
        and option not in ledger.given  # Or one of the two values would silently win.
        and meant not in ledger.optional_flags
        and flag.as_typed == flag.value
        and not flag.pasted
        and found.rule != "ignored-argument"  # The job runs, and other code may read the flag.
    )
    ledger.given.add(option)
    fix = f"did you mean {shown(meant)} ({cited(option.line)})?"
    return found.changed(fix=fix, replacement=meant if is_certain else None)


def _fix_for_wrong_level(ledger: Ledger, level: Match, name: str) -> str | None:
    """The fix, if the flag stands on the wrong side of a subcommand."""
    outer, inner = level.outer, level.inner
    if outer and outer.subcommand and name in outer.parser.options:
        ledger.given.add(outer.parser.options[name])
        return f"move it before {shown(outer.subcommand.value)}"
    if inner and level.subcommand and name in inner.parser.options:
        ledger.given.add(inner.parser.options[name])
        return f"move it after {shown(level.subcommand.value)}"
    return None


def extra_words(ledger: Ledger, level: Match) -> Iterator[Mistake]:
    """Finds words that belong to no parameter. They come in runs, so it reports the first."""
    extra = level.extra_words
    if extra and level.refuses(extra[0]) and not any(map(ledger.is_explained, extra)):
        first = extra[0]
        message = f"{ledger.script} does not take the extra argument {as_written(first)}"
        fix = _fix_for_missing_dashes(ledger, level) or _fix_for_extra_word(ledger, level, first)
        yield mistake("unknown-argument", first.written.within, place_of(first), message, fix)


def _fix_for_missing_dashes(ledger: Ledger, level: Match) -> str | None:
    """The fix, if the words only lack their dashes, as in `epochs=3`."""
    options = level.parser.options
    meant = [same_but_for_form(each.value.partition("=")[0], options) for each in level.extra_words]
    ledger.given.update(options[flag] for flag in meant if flag)
    return f"did you mean {shown(meant[0])}?" if meant[0] else None


def _fix_for_extra_word(ledger: Ledger, level: Match, word: Argument) -> str:
    missing = ledger.missing_options(level)
    before = next((use for use in level.uses if use.following is word), None)
    is_after_a_value = before is not None and bool(before.values)
    if len(missing) == 1 and (word.pasted or not is_after_a_value):
        ledger.given.add(missing[0])
        return f"did you mean to write {missing[0].name} before it?"
    if before and is_after_a_value:
        most = count(before.parameter.max_values, "value")
        return f"{before.parameter.name} takes {most}: put a flag before this, or quote the two"
    return "put its flag before it, or remove it"


def unknown_subcommand(ledger: Ledger, level: Match) -> Iterator[Mistake]:
    names, word = list(level.parser.subcommands or ()), level.subcommand
    if names and word and word.value not in names:
        message = f"{ledger.script} has no subcommand {as_written(word)}"
        fix = did_you_mean(word.value, names) or f"write {listed(names)}"
        yield mistake("argument-choice", "subcommand", place_of(word), message, fix)
