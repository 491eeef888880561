"""Assigns a command's words to a parser's options and positional arguments.

argparse and click stop at the first mistake, cannot be told that a word is not known yet, and
change between versions. This goes on to the end, and keeps the place of every word.
"""

from typing import NamedTuple

from amlio import shell
from amlio.scripts.parsers.flags import Named, is_value_only_in_newer_pythons, named_by
from amlio.scripts.parsers.model import Parameter, Parser
from amlio.scripts.words import Argument, is_among


class Use(NamedTuple):
    """One parameter, with the values that the command gives it."""

    parameter: Parameter
    flag: Argument | None
    """None for a positional argument."""
    values: list[Argument]
    following: Argument | None = None
    """The word after its flag and values."""

    @property
    def lacks_values(self) -> bool:
        is_short = len(self.values) < self.parameter.min_values
        return is_short and not any(each.may_split for each in self.values)

    def is_attached(self, value: Argument) -> bool:
        """Whether the value is part of the flag's own word, as in `--rate=3` or `-b32`."""
        return self.flag is not None and self.flag.word.start == value.word.start

    def lacks_a_dash(self, parser: Parser) -> bool:
        """Whether a word that was read as `-e pochs` is surely meant as `--epochs`."""
        written = self.flag.value if self.flag else ""
        return written not in parser.options and f"-{written}" in parser.options


class UnknownFlag(NamedTuple):
    flag: Argument
    candidates: tuple[str, ...]
    """The flags that it abbreviates, if it is ambiguous."""


class Match:
    """How one parser reads the words. `inner` is the match for the words after a subcommand."""

    def __init__(self, parser: Parser, words: list[Argument], outer: "Match | None" = None) -> None:
        self.parser, self.words, self.outer = parser, words, outer
        self.uses: list[Use] = []
        self.unknown_flags: list[UnknownFlag] = []
        self.loose_words: list[Argument] = []
        """The words that belong to no flag."""
        self.extra_words: list[Argument] = []
        """Loose words that no positional argument has room for."""
        self.missing_positionals: list[Parameter] = []
        self.subcommand: Argument | None = None
        self.inner: Match | None = None
        self.may_have_unseen_flags = False
        """Some word is not known, and may hold any flags."""
        self.counts_loose_words = True
        """False if there may be more or fewer loose words than were seen."""

        if parser.file_prefixes:  # What a file holds is not known, and may stand anywhere.
            prefixes = tuple(parser.file_prefixes)
            self.words = [_unknown(w) if w.value.startswith(prefixes) else w for w in words]

        self._at = 0
        self._runs_of_loose_words = 0
        while self._at < len(words):
            self._read_next()
        if self.counts_loose_words and not self.may_have_unseen_flags:
            self._assign_positionals()

    @property
    def levels(self) -> list["Match"]:
        return [self, *self.inner.levels] if self.inner else [self]

    @property
    def lenient_parser(self) -> Parser:
        """The parser that decides whether unknown words pass: in argparse, the outermost."""
        if self.outer and self.parser.library == "argparse":
            return self.outer.lenient_parser
        return self.parser

    def refuses(self, word: Argument | None) -> bool:
        """Whether the word is left over, and the parser fails on such words."""
        is_extra = is_among(word, self.extra_words)
        return is_extra and not self.lenient_parser.allows_extra_words

    def _read_next(self) -> None:
        word = self.words[self._at]
        self._at += 1
        if word.value == "--":  # Versions disagree on what follows it.
            self._stop()
        elif self._may_be_flags(word):
            self.may_have_unseen_flags = True
            if self.parser.subcommands is not None or not self.parser.mixes_flags_and_positionals:
                self._stop()
        elif (named := named_by(word.value, self.parser)) is None:
            if is_value_only_in_newer_pythons(word.value):
                self._stop()
            else:
                self._read_loose_word(word)
        elif named.options:
            self._read_option(word, named)
        else:
            self._read_unknown_flag(word, named)

    def _stop(self) -> None:
        """Leaves the remaining words unread, since their meaning is not certain."""
        self._at, self.may_have_unseen_flags = len(self.words), True

    def _may_be_flags(self, word: Argument) -> bool:
        text = word.value
        if word.is_known:
            return False
        if text.startswith(tuple(self.parser.prefix_characters)):
            return not shell.is_plain(text.partition("=")[0])
        if text.startswith(shell.HOLE):
            first = word.pasted[0].value if word.pasted else None
            return word.may_split or first is None or first.type in (None, "string")
        return word.may_split or text.startswith("$")

    def _next_is_a_value(self) -> bool:
        """Whether the next word is surely neither a flag nor several."""
        if self._at == len(self.words):
            return False
        word = self.words[self._at]
        is_flag = word.value == "--" or named_by(word.value, self.parser) is not None
        return not is_flag and not self._may_be_flags(word)

    def _next_can_be_a_value(self) -> bool:
        """Whether a flag that needs a value takes the next word.

        click takes any word, and argparse takes any word but a flag.
        """
        if self._at == len(self.words):
            return False
        word = self.words[self._at]
        if self.parser.library == "click" or self._may_be_flags(word):
            return True
        return named_by(word.value, self.parser) is None

    def _next_is_a_reference(self) -> bool:
        return self._at < len(self.words) and self.words[self._at].value.startswith(shell.HOLE)

    def _read_option(self, flag: Argument, named: Named) -> None:
        *switches, option = named.options
        self.uses += [Use(each, flag, []) for each in switches]
        if option.takes_the_rest:
            self.uses.append(Use(option, flag, []))
            self._stop()
            return
        values = [] if named.attached is None else [flag.with_value(named.attached)]
        if not values or self.parser.library == "click":  # In argparse, `--sizes=1` is complete.
            while len(values) < option.min_values and self._next_can_be_a_value():
                values.append(self._take())
            while len(values) < option.max_values and self._next_is_a_value():
                values.append(self._take())
        following = self.words[self._at] if self._at < len(self.words) else None
        use = Use(option, flag, values, following)
        self.uses.append(use)
        optional_values = (each.value for each in values[option.min_values :])
        may_take_next_flag = use.lacks_values and option.may_take_flags and following
        if may_take_next_flag or any(map(is_value_only_in_newer_pythons, optional_values)):
            self._stop()  # From here on, the words fall differently in different versions.

    def _take(self) -> Argument:
        self._at += 1
        return self.words[self._at - 1]

    def _read_unknown_flag(self, flag: Argument, named: Named) -> None:
        self.unknown_flags.append(UnknownFlag(flag, named.candidates))
        if self.parser.library == "click" and self.parser.allows_unknown_flags:
            self.counts_loose_words = False  # click takes it for one.
            if not (flag.value.startswith("--") and self.parser.mixes_flags_and_positionals):
                self._stop()
        # The words after it are probably its values, and no mistakes of their own.
        first = self._at
        while self._next_is_a_value() or (self._at == first and self._next_is_a_reference()):
            if self.words[self._at].value in (self.parser.subcommands or ()):
                break
            self._take()
            self.counts_loose_words = False
        if self.parser.subcommands and self.parser.positionals and not self.counts_loose_words:
            self._stop()  # Which word is the subcommand cannot be told.

    def _read_loose_word(self, word: Argument) -> None:
        positionals = self.parser.positionals
        needed = sum(each.min_values for each in positionals)
        if self.parser.subcommands is not None and len(self.loose_words) >= needed:
            has_fixed_counts = all(each.min_values == each.max_values for each in positionals)
            if not (has_fixed_counts and word.is_known) or self._runs_of_loose_words > 1:
                self._stop()
                return
            if not self._stands_before_the_subcommand(word):
                self._read_subcommand(word)
                return
        if not self.loose_words or self.loose_words[-1] is not self.words[self._at - 2]:
            self._runs_of_loose_words += 1
        self.loose_words.append(word)
        takes_the_rest = any(each.takes_the_rest for each in positionals)
        is_last_flag_past = not (self.parser.mixes_flags_and_positionals or self.parser.subcommands)
        if is_last_flag_past or (takes_the_rest and len(self.loose_words) >= needed):
            self._stop()

    def _stands_before_the_subcommand(self, word: Argument) -> bool:
        """Whether a real subcommand comes later, so that this word is not a misspelt one."""
        names = self.parser.subcommands or {}
        return word.value not in names and any(w.value in names for w in self.words[self._at :])

    def _read_subcommand(self, word: Argument) -> None:
        self.subcommand = word
        parser = (self.parser.subcommands or {}).get(word.value)
        if parser is not None:
            self.inner = Match(parser, self.words[self._at :], self)
        self._at = len(self.words)

    def _assign_positionals(self) -> None:
        """Each positional argument takes as many as it can, leaving enough for the later ones."""
        positionals, left = self.parser.positionals, list(self.loose_words)
        spare = len(left) - sum(each.min_values for each in positionals)
        has_fixed_counts = all(each.min_values == each.max_values for each in positionals)
        # Otherwise, versions of argparse disagree on which word goes where.
        is_sure = has_fixed_counts or self._runs_of_loose_words <= 1
        for parameter in positionals:
            optional = max(0, min(spare, parameter.max_values - parameter.min_values))
            count = parameter.min_values + optional
            spare -= optional
            values, left = left[:count], left[count:]
            if len(values) < parameter.min_values and parameter.is_required:
                self.missing_positionals.append(parameter)
            elif values and is_sure and spare >= 0:
                self.uses.append(Use(parameter, None, values))
        self.extra_words = left


def _unknown(word: Argument) -> Argument:
    return word._replace(word=word.word._replace(value="$", expands=True, splits=True))
