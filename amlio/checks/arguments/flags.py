"""Mistakes in which flags and words a command passes, and which it leaves out."""

from collections.abc import Collection, Iterator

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
from amlio.checks.arguments.spelling import misspelt_from, same_but_for_form, similar_to
from amlio.diagnostics import did_you_mean, one_of, shown
from amlio.diagnostics.wording import count
from amlio.scripts.launches import Launch
from amlio.scripts.parsers.flags import named_by
from amlio.scripts.parsers.matching import Match, UnknownFlag, Use
from amlio.scripts.parsers.model import Parameter
from amlio.scripts.words import Argument

_MOST_LISTED = 8
_LOCAL_RANK = ("--local_rank=0", "--local-rank=0")


class FlagMistakes:
    """Of one launch. A word that one mistake accounts for gives no second one."""

    def __init__(self, launch: Launch, match: Match, in_blocks: Collection[str]) -> None:
        """`in_blocks` are the flags in `$[[...]]`. No other flag is a misspelling of those."""
        self._in_blocks = in_blocks
        self._launch, self._top = launch, match
        self._script = launch.path or launch.script.value
        self._given = {use.parameter for level in match.levels for use in level.uses}
        """With those that a misspelt flag was meant for."""
        self._explained: list[Argument] = []

    def __iter__(self) -> Iterator[Mistake]:
        yield from self._from_the_launcher()
        for level in self._top.levels:
            for use in level.uses:
                yield from self._wrong_count(level, use)
            for unknown in level.unknown_flags:
                if not self._is_explained(unknown.flag):
                    yield from self._unknown_flag(level, unknown)
        for level in self._top.levels:
            yield from self._conflicts(level)
            yield from self._extra_words(level)
            only_helps = level.parser.helps_when_given_nothing and not level.words
            for each in (*self._subcommand(level), *self._missing(level)):
                yield each.doubted(only_helps)

    def _is_explained(self, word: Argument) -> bool:
        return any(word is each for each in self._explained)

    def _from_the_launcher(self) -> Iterator[Mistake]:
        launcher, parser = self._launch.launcher, self._top.parser
        if launcher is None or not launcher.adds_local_rank:
            return
        # PyTorch's spelling depends on its version, which is not known.
        added = _LOCAL_RANK[:1] if launcher.name == "deepspeed" else _LOCAL_RANK
        options = [o for word in added if (named := named_by(word, parser)) for o in named.options]
        self._given.update(options)
        if not options and not parser.allows_unknown_flags:
            message = f"{launcher.name} passes --local_rank, which {self._script} does not take"
            switch = "--no_local_rank" if launcher.name == "deepspeed" else "--use_env"
            fix = f"add it to the parser at {cited(parser.line)}, or give the launcher {switch}"
            yield mistake("unknown-argument", "--local_rank", launcher.word.written, message, fix)

    def _wrong_count(self, level: Match, use: Use) -> Iterator[Mistake]:
        option, flag = use.parameter, use.flag
        if flag is None:
            return
        if option.most == 0:
            yield from self._value_for_a_switch(level, use, flag)
        elif use.lacks_values:
            yield self._without_value(level, use, flag)
        elif level.parser.library == "click":
            yield from self._flag_as_value(level, use, flag)
        elif use.values and use.values[0].word.start == flag.word.start:
            yield from self._long_flag_with_one_dash(level, use, flag)

    def _value_for_a_switch(self, level: Match, use: Use, flag: Argument) -> Iterator[Mistake]:
        name, value = flag_of(flag).value, use.values[0] if use.values else use.following
        if value is None or not (use.values or any(value is each for each in level.loose_words)):
            return
        text = value.value.lower()
        is_boolean = any(each.value.type == "boolean" for each in value.pasted)
        may_mean_off = text in FALSE_WORDS or (is_boolean and not value.is_known)
        # If there is a word too many, this is the one, unless it looks like any other argument.
        is_extra = any(value is each for each in level.extra_words) or (
            bool(level.extra_words) and (may_mean_off or text in TRUE_WORDS)
        )
        is_refused = bool(use.values) or (is_extra and not level.lenient_parser.allows_extra_words)
        message = f"{shown(name)} is a switch ({cited(use.parameter.line)}), and takes no value"
        if not is_refused:
            if not may_mean_off or (text in ("0", "n", "f", "none") and not is_extra):
                return
            message += f", so {as_written(value)} does not turn it off"
        self._explained += [value, *level.extra_words[:1]] if not use.values else []
        fix = "pass the flag alone to turn it on, and leave it out to turn it off"
        if value.pasted:
            fix = f"have {name} take a value in the script, or {fix}"
        place = flag_of(flag).written
        yield mistake("switch-with-value", name, place, message, fix).doubted(not is_refused)

    def _without_value(self, level: Match, use: Use, flag: Argument) -> Mistake:
        option, name, following = use.parameter, flag_of(flag).value, use.following
        is_unknown = any(following is each.flag for each in level.unknown_flags)
        if following and is_unknown and (following.pasted or following.value[:2] != "--"):
            self._explained.append(following)
            message = f"argparse takes {as_written(following)} for a flag, so {name} has no value"
            fix = f"join the two with `=`, as in {name}=VALUE"
            return mistake("flag-without-value", name, place_of(following), message, fix)
        wanted = "a value" if option.least == 1 else count(option.least, "value")
        has = f"gets {len(use.values)}" if use.values else "gets none"
        message = f"{shown(name)} takes {wanted} ({cited(option.line)}), and {has}"
        self._explained += level.extra_words if use.values else []
        place = place_of(flag_of(flag))
        found = mistake("flag-without-value", name, place, message, f"write {wanted} after it")
        return found.doubted(option.may_take_flags and following is not None)

    def _flag_as_value(self, level: Match, use: Use, flag: Argument) -> Iterator[Mistake]:
        """click takes whatever follows a flag for its value, even another flag."""
        for value in use.values:
            swallowed = level.parser.options.get(value.value)
            if swallowed and value.word.start != flag.word.start:
                self._given.add(swallowed)
                is_refused = any(use.following is each for each in level.extra_words)
                self._explained += level.extra_words[:1]
                message = f"{shown(flag.value)} has no value, so click takes {value.value} for it"
                fix = "write a value after it"
                found = mistake("flag-without-value", flag.value, place_of(flag), message, fix)
                yield found.doubted(not is_refused or level.parser.allows_extra_words)

    def _long_flag_with_one_dash(self, level: Match, use: Use, flag: Argument) -> Iterator[Mistake]:
        """If there is an `-e`, argparse reads `-epochs` as `-e pochs`."""
        meant = f"-{flag.value}"
        if meant in level.parser.options and flag.value not in level.parser.options:
            self._given.add(level.parser.options[meant])
            is_refused = any(use.following is each for each in level.extra_words)
            self._explained += level.extra_words[:1] if is_refused else []
            message = f"argparse reads {shown(flag.value)} as {flag.value[:2]} {flag.value[2:]}"
            found = mistake("unknown-argument", meant, place_of(flag), message, f"write {meant}")
            yield found.doubted(not is_refused or level.lenient_parser.allows_extra_words)

    def _unknown_flag(self, level: Match, unknown: UnknownFlag) -> Iterator[Mistake]:
        flag, parser = flag_of(unknown.flag), level.parser
        name, place = flag.value, place_of(flag)
        if unknown.candidates:
            self._given.update(parser.options[each] for each in unknown.candidates)
            message = f"{shown(name)} is short for several flags of {self._script}"
            whole = one_of(unknown.candidates[:_MOST_LISTED])
            yield mistake("unknown-argument", name, place, message, f"write {whole}")
            return

        unused = [
            each
            for each, option in parser.options.items()
            if option not in self._given and not option.may_end_the_run
            if each not in self._in_blocks
        ]
        same = same_but_for_form(name, parser.options)
        meant = same or similar_to(name, unused)
        rule, message = "unknown-argument", f"{self._script} has no flag {shown(name)}"
        fix: str | None = self._on_another_level(level, name)
        if level.lenient_parser.allows_unknown_flags:
            # The script fails all the same if the flag that was meant is required.
            if not (meant and meant in unused and parser.options[meant].is_required):
                meant = misspelt_from(name, unused)
                if not (meant and level.lenient_parser.drops_what_is_unknown):
                    return
                rule, message = "ignored-argument", f"{message}, and drops it without a word"
            elif level.is_open:
                return
        if meant and not fix:
            self._given.add(parser.options[meant])
            fix = f"did you mean {shown(meant)} ({cited(parser.options[meant].line)})?"
        fix = fix or f"remove it, or add it to the parser at {cited(parser.line)}"
        found = mistake(rule, name, place, message, fix)
        # A second spelling beside the right one would silently replace its value.
        if same and same in unused and not flag.pasted and flag.as_typed == name:
            found = found._replace(problem=found.problem._replace(replacement=same))
        yield found

    def _on_another_level(self, level: Match, name: str) -> str | None:
        """The fix, if the flag stands on the wrong side of a subcommand."""
        for other, side in ((level.outer, "before"), (level.inner, "after")):
            subcommand = (other if other is level.outer else level) if other else None
            if other and subcommand and subcommand.subcommand and name in other.parser.options:
                self._given.add(other.parser.options[name])
                return f"move it {side} {shown(subcommand.subcommand.value)}"
        return None

    def _extra_words(self, level: Match) -> Iterator[Mistake]:
        extra = level.extra_words
        if not extra or level.lenient_parser.allows_extra_words:
            return
        if not any(map(self._is_explained, extra)):
            first = extra[0]
            message = f"{self._script} has no place for {as_written(first)}"
            fix = self._as_a_flag(level, first) or self._for_an_extra_word(level, first)
            yield mistake("unknown-argument", first.written.within, place_of(first), message, fix)

    def _as_a_flag(self, level: Match, word: Argument) -> str | None:
        """The fix, if a word such as `epochs=3` only lacks its dashes."""
        meant = same_but_for_form(word.value.partition("=")[0], level.parser.options)
        for each in level.extra_words:
            name = same_but_for_form(each.value.partition("=")[0], level.parser.options)
            self._given.update([level.parser.options[name]] if name else [])
        return meant and f"did you mean {shown(meant)}?"

    def _for_an_extra_word(self, level: Match, word: Argument) -> str:
        before = next((use for use in level.uses if use.following is word), None)
        if before and before.flag and before.values:
            name, most = flag_of(before.flag).value, count(before.parameter.most, "value")
            return f"{name} takes {most}: put a flag before this, or quotes around both"
        missing = self._required_but_not_given(level)
        if len(missing) == 1:
            self._given.add(missing[0])
            return f"did you mean to write {missing[0].name} before it?"
        return "put its flag before it, or remove it"

    def _subcommand(self, level: Match) -> Iterator[Mistake]:
        names, word = list(level.parser.subcommands or ()), level.subcommand
        if not names or (word and word.value in names):
            return
        fix = f"write {one_of(map(shown, names[:_MOST_LISTED]))}"
        if word and not self._is_explained(word):
            message = f"{self._script} has no subcommand {as_written(word)}"
            fix = did_you_mean(word.value, names) or fix
            found = mistake("argument-choice", "subcommand", place_of(word), message, fix)
            yield found.doubted(level.is_open)
        elif level.parser.requires_subcommand and level.counts_loose_words and not level.is_open:
            message, place = f"{self._script} needs a subcommand", self._launch.script.written
            yield mistake("missing-argument", "subcommand", place, message, fix)

    def _required_but_not_given(self, level: Match) -> list[Parameter]:
        if level.parser.has_outside_defaults:
            return []
        options = dict.fromkeys(level.parser.options.values())
        return [each for each in options if each.is_required and each not in self._given]

    def _missing(self, level: Match) -> Iterator[Mistake]:
        if level.is_open:
            return
        place = self._launch.script.written
        positionals = [] if level.parser.has_outside_defaults else level.missing_positionals
        for parameter in (*self._required_but_not_given(level), *positionals):
            name = parameter.name
            message = f"{self._script} requires {shown(name)}, which the command does not pass"
            fix = f"pass it, or make it optional at {cited(parameter.line)}"
            yield mistake("missing-argument", name, place, message, fix)
        for group in level.parser.exclusive_groups:
            has_only_flags = group.members and all(each.flags for each in group.members)
            if group.is_required and has_only_flags and self._given.isdisjoint(group.members):
                names = one_of(each.name for each in group.members[:_MOST_LISTED])
                message = f"{self._script} requires {names}, and the command passes none"
                yield mistake("missing-argument", names, place, message, "pass one of them")

    def _conflicts(self, level: Match) -> Iterator[Mistake]:
        for group in level.parser.exclusive_groups:
            flags = {
                use.parameter: flag_of(use.flag)
                for use in level.uses
                if use.flag and use.parameter in group.members
            }
            # Of flags in optional blocks, only one may be meant to be given at a time.
            if sum(each.value not in self._in_blocks for each in flags.values()) > 1 or (
                len(flags) > 1 and all(_has_known_values(level, each) for each in flags)
            ):
                first, second, *_ = flags.values()
                message = f"{self._script} does not take {second.value} with {first.value}"
                found = mistake(
                    "conflicting-arguments", second.value, place_of(second), message, "pass one"
                )
                # argparse may overlook a flag whose value is its default.
                yield found.doubted(
                    any(each.has_default or each.least < each.most for each in flags)
                )


def _has_known_values(level: Match, parameter: Parameter) -> bool:
    uses = (use for use in level.uses if use.parameter == parameter)
    return all(value.is_known for use in uses for value in use.values)
