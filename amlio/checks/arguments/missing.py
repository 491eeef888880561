"""What the script requires and is not given, and what it does not take together."""

from collections.abc import Iterator

from amlio.checks.arguments.ledger import Ledger
from amlio.checks.arguments.mistakes import Mistake, cited, flag_of, listed, mistake, place_of
from amlio.diagnostics import shown
from amlio.scripts.parsers.matching import Match, Use


def missing_arguments(ledger: Ledger, level: Match) -> Iterator[Mistake]:
    if level.may_have_unseen_flags:
        return
    only_helps = level.parser.helps_when_given_nothing and not level.words
    for about, message, fix in _missing(ledger, level):
        place = ledger.launch.script.written
        yield mistake("missing-argument", about, place, message, fix).doubted(only_helps)


def _missing(ledger: Ledger, level: Match) -> Iterator[tuple[str, str, str]]:
    """The name, the message and the fix for each required argument that is not passed."""
    parser, script = level.parser, ledger.script
    positionals = [] if parser.has_outside_defaults else level.missing_positionals
    for parameter in (*ledger.missing_options(level), *positionals):
        message = f"{script} requires {shown(parameter.name)}, which the command does not pass"
        yield parameter.name, message, f"pass it, or make it optional at {cited(parameter.line)}"

    for group in parser.exclusive_groups:
        has_only_flags = group.members and all(each.flags for each in group.members)
        if group.is_required and has_only_flags and ledger.given.isdisjoint(group.members):
            names = listed([each.name for each in group.members])
            yield (
                names,
                f"{script} requires {names}, and the command passes none",
                "pass one of them",
            )

    needs_one = parser.requires_subcommand and level.counts_loose_words
    if parser.subcommands and needs_one and level.subcommand is None:
        yield "subcommand", f"{script} needs a subcommand", f"write {listed(parser.subcommands)}"


def conflicting_arguments(ledger: Ledger, level: Match) -> Iterator[Mistake]:
    for group in level.parser.exclusive_groups:
        uses = {
            use.parameter: flag_of(use.flag)
            for use in level.uses
            if use.flag and use.parameter in group.members and not _may_be_dropped(ledger, use)
        }
        if len(uses) > 1:
            first, second, *_ = uses.values()
            message = f"{ledger.script} does not take {second.value} with {first.value}"
            place = place_of(second)
            found = mistake("conflicting-arguments", second.value, place, message, "pass only one")
            # argparse may overlook a flag whose value is its default.
            yield found.doubted(
                any(each.has_default or each.min_values < each.max_values for each in uses)
            )


def _may_be_dropped(ledger: Ledger, use: Use) -> bool:
    """Whether the flag belongs to an optional input that may have no value.

    A component may offer each flag of a group as an optional input, to be used one at a time.
    """
    is_optional = use.flag is not None and flag_of(use.flag).value in ledger.optional_flags
    return is_optional and not all(value.is_known for value in use.values)
