"""Finds the mistakes in each rendering of a command, and decides which of them are errors."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from amlio.checks.arguments.counts import count_mistakes
from amlio.checks.arguments.ledger import Ledger
from amlio.checks.arguments.missing import conflicting_arguments, missing_arguments
from amlio.checks.arguments.mistakes import Mistake
from amlio.checks.arguments.other_rules import faulted_references, has_garbled_command
from amlio.checks.arguments.pasting import is_no_value, pasting_mistakes
from amlio.checks.arguments.splitting import splitting_mistakes
from amlio.checks.arguments.unknown import (
    extra_words,
    launcher_mistakes,
    unknown_flags,
    unknown_subcommand,
)
from amlio.checks.arguments.values import value_mistakes
from amlio.checks.registry import Problem
from amlio.diagnostics import Span, shown
from amlio.scripts.launches import Launch
from amlio.scripts.parsers.finding import parser_of
from amlio.scripts.parsers.matching import Match
from amlio.scripts.reading import launches
from amlio.scripts.rendering import ReferenceKey, Rendering, Value, renderings
from amlio.spec import CommandJob
from amlio.vocabulary import expressions

_MOST_WORDS = 1000
_MOST_LAUNCHES = 2000
_MOST_MISTAKES = 30  # More than this mean the wrong script, and are slow to compare.


def problems_of(job: CommandJob, rule: str) -> Iterator[Problem]:
    return iter(_verdicts(job).get(rule, ()))


@lru_cache(1)  # Each rule asks about one job before the next is checked.
def _verdicts(job: CommandJob) -> dict[str, list[Problem]]:
    if len(job.command_references) > _MOST_WORDS:
        return {}
    first, *variants = renderings(job)
    always = _mistakes_without_duplicates(job, first)
    if len(variants) * len(launches(job, first)) > _MOST_LAUNCHES:
        variants = []
    by_variant = [(variant, _mistakes_without_duplicates(job, variant)) for variant in variants]
    if not (always or any(found for _, found in by_variant)) or has_garbled_command(job):
        return {}

    verdicts: dict[str, list[Problem]] = {}
    for each in _merged(job, always, by_variant):
        verdicts.setdefault(each.rule, []).append(each.problem)
    return verdicts


def _mistakes_without_duplicates(job: CommandJob, rendering: Rendering) -> list[Mistake]:
    """The mistakes of one rendering, without those that merely follow from another.

    A value that the shell garbles is reported once, and the command is then judged again with that
    value taken as unknown. A value that another rule reports is taken as unknown from the start.
    """
    found = _mistakes(job, rendering)
    set_aside = faulted_references(job, rendering) if found else set()
    set_aside |= {each.reference.target for each in rendering.pasted if is_no_value(job, each)}
    if set_aside:
        found = _mistakes(job, _with_unknown_values(job, rendering, set_aside))
    reported: list[Mistake] = []
    while garbled := _first_for_each_garbled_value(found, besides=set_aside):
        reported += garbled.values()
        set_aside |= garbled.keys()
        found = _mistakes(job, _with_unknown_values(job, rendering, set_aside))
    return reported + found


def _first_for_each_garbled_value(
    mistakes: list[Mistake], besides: set[ReferenceKey]
) -> dict[ReferenceKey, Mistake]:
    first: dict[ReferenceKey, Mistake] = {}
    for each in reversed(mistakes):  # So an earlier mistake replaces a later one.
        if each.garbled_reference and each.garbled_reference not in besides:
            first[each.garbled_reference] = each
    return first


def _with_unknown_values(
    job: CommandJob, rendering: Rendering, unknown: set[ReferenceKey]
) -> Rendering:
    values = {each.reference.target: each.value for each in rendering.pasted}
    absent = {each.target for each in job.command_references} - values.keys()
    values |= dict.fromkeys(unknown, Value())
    return Rendering(job.command, values, absent, varied=min(unknown))


def _mistakes(job: CommandJob, rendering: Rendering) -> list[Mistake]:
    if found := list(pasting_mistakes(job, rendering)):
        return found
    for launch in launches(job, rendering):
        parser = parser_of(launch)
        if parser is None or len(launch.arguments) > _MOST_WORDS:
            continue
        match = Match(parser, launch.arguments)
        # Through "$@" one word may reach several scripts, which need not agree on its spelling.
        is_shared = launch.program.listing.text.count("$@") > 1
        if any(use.parameter.may_end_the_run for level in match.levels for use in level.uses):
            continue
        against = islice(_parser_mistakes(job, launch, match), _MOST_MISTAKES)
        for each in (*splitting_mistakes(launch, match, rendering), *against):
            if is_shared:
                each = each.changed(replacement=None)
            about = each.about if each.garbled_reference else (launch.path, each.about)
            found.append(each._replace(about=about).doubted(not launch.is_certain))
    return found


def _parser_mistakes(job: CommandJob, launch: Launch, match: Match) -> Iterator[Mistake]:
    """The mistakes that the parser would refuse or misread.

    The order matters: an unknown flag may be a misspelling of a flag that would count as missing.
    """
    ledger = Ledger(launch, match, _optional_flags(job.command))
    yield from launcher_mistakes(ledger, match.parser)
    for level in match.levels:
        yield from count_mistakes(ledger, level)
        yield from unknown_flags(ledger, level)
    for level in match.levels:
        yield from extra_words(ledger, level)
        yield from unknown_subcommand(ledger, level)
        yield from conflicting_arguments(ledger, level)
        yield from missing_arguments(ledger, level)
        yield from value_mistakes(job, level)


def _merged(
    job: CommandJob, always: list[Mistake], by_variant: list[tuple[Rendering, list[Mistake]]]
) -> Iterator[Mistake]:
    """Reports each mistake once, as certain only if every trial and choice of inputs has it."""
    for each in always:
        is_avoidable = any(not _same_as(each, found) for _, found in by_variant)
        yield _with_dropped_block(job, each).doubted(is_avoidable)

    reported = list(always)
    for variant, found in by_variant:
        siblings = [others for other, others in by_variant if other.varied == variant.varied]
        for each in found:
            if _same_as(each, reported):
                continue
            reported.append(each)
            alike = [same for others in siblings if (same := _same_as(each, others))]
            fails_every_trial = _is_a_trial(variant) and len(alike) == len(siblings)
            is_certain = fails_every_trial and not any(m.problem.is_doubtful for m in alike)
            yield _with_count(_with_dropped_block(job, each), len(alike)).doubted(not is_certain)


def _is_a_trial(variant: Rendering) -> bool:
    varied = (each for each in variant.pasted if each.reference.target == variant.varied)
    return any(each.value.parameter for each in varied)


def _same_as(mistake: Mistake, others: list[Mistake]) -> Mistake | None:
    return next((each for each in others if each.is_same_as(mistake)), None)


def _with_count(mistake: Mistake, values: int) -> Mistake:
    """Adds to the message how many other values have the same mistake."""
    if values < 2 or mistake.rule == "missing-argument":
        return mistake
    more = "1 more value does" if values == 2 else f"{values - 1} more values do"
    return mistake.changed(message=f"{mistake.problem.message}; {more} not fit either")


def _with_dropped_block(job: CommandJob, mistake: Mistake) -> Mistake:
    """Says why a required flag is missing, if the command has it in a `$[[...]]` block."""
    if mistake.rule != "missing-argument" or not isinstance(mistake.about, tuple):
        return mistake
    script, flag = mistake.about
    optional = _optional_flags(job.command).get(flag)
    if optional is None:
        return mistake
    name = shown(optional.input)
    message = f"{script} requires {shown(flag)}, which is dropped when {name} has no value"
    fix = f"give {name} a value or a default, or make the flag optional in the script"
    return mistake.changed(at=job.at("command"), within=optional.span, message=message, fix=fix)


class _OptionalFlag(NamedTuple):
    input: str
    span: Span


@lru_cache(1)
def _optional_flags(command: str) -> dict[str, _OptionalFlag]:
    """The flags in `$[[...]]` blocks, each with the input that it depends on."""
    flags = {}
    for start, end, _ in expressions.optional_blocks(command):
        references = expressions.references(command[start:end])
        for found in re.finditer(r"(?<=[\s\[])--?\w[\w.-]*", command[start:end]):
            span = start + found.start(), start + found.end()
            flags[found[0]] = _OptionalFlag(references[0].name if references else "", span)
    return flags
