"""Reads a shell command far enough to know its words and the quoting around each hole in it.

A hole is where text will be put later. Callers mark one with HOLE, padded with FILLER so that
offsets stay true.
"""

import re
from enum import Enum, auto
from typing import NamedTuple

HOLE, FILLER = "\ufdd0", "\ufdd1"  # Unicode noncharacters, which no real command holds.


class Quoting(Enum):
    BARE = auto()
    DOUBLE = auto()
    SINGLE = auto()
    DOLLAR_SINGLE = auto()
    HEREDOC = auto()
    QUOTED_HEREDOC = auto()
    COMMENT = auto()
    BACKTICKS = auto()
    GLUED = auto()
    """Straight after a backslash or a dollar sign, which would act on what is put there."""


Place = tuple[Quoting, ...]
"""The quoting around a hole, outermost first: `sh -c` and backticks are read twice."""


class Word(NamedTuple):
    value: str
    """The word without its quotes. Variables are left as written; a substitution is just `$`."""
    start: int
    end: int
    expands: bool = False
    """It has a variable, a substitution or a pattern, so the program may get another value."""
    splits: bool = False
    """The expansion is outside quotes, so the program may get any number of words."""


class Script(NamedTuple):
    commands: list[list[Word]]
    """The simple commands in order, without redirections or those inside substitutions."""
    places: list[Place]
    """The quoting around each hole, in order."""
    unclosed: int | None
    """Where a quote or substitution opens that is never closed."""
    joints: list[str]
    """The operators after each command, such as `&&` or `);`, with line breaks but no blanks."""
    redirected: list[Word]
    """The files that redirections name."""


_DEEPEST = 40
_LONGEST_JOINT = 40
_LONGEST_PATTERN = 1000
_BLANKS = re.compile(r"(?:[ \t]|\\\n)*")
_BARE_RUN = re.compile(r"[^ \t\n;&|()<>\\'\"`$]+")
_QUOTED_RUN = re.compile(r"[^\"\\`$]+")
_HEREDOC = re.compile(r"<<(-?)[ \t]*((?:'[^']*'|\"[^\"]*\"|\\.|[^\s;&|()<>])+)")
_REDIRECT = re.compile(r"[0-9]{0,3}(?:<<<|<&|>&|>>|>\||<>|<(?![<(])|>(?!\())|&>>?")
_SINGLE = re.compile(r"'([^']*)'")
_DOLLAR_SINGLE = re.compile(r"\$'((?:[^'\\]|\\.)*)'", re.S)
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*)`", re.S)
_PATTERN = re.compile(r"[*?]|\[.+\]|\{.*(,|\.\.)|^~")
_PARENTHESIS = re.compile(r"[()]")
_PREFIX = re.compile(r"[A-Za-z_]\w*=.*|if|then|elif|else|while|until|do|!|\{|exec|time|nohup", re.S)
_SHELL = re.compile(r"(?:.*/)?(?:ba|da)?sh")


def scan(text: str, depth: int = 0) -> Script:
    """Splits shell code into commands and words. `depth` counts the shells around it."""
    lexer = _Lexer(text, depth)
    commands, joints = lexer.commands(nested=False)
    return Script(commands, lexer.places, lexer.unclosed, joints, lexer.redirected)


def program_words(words: list[Word]) -> list[Word]:
    """A simple command from its program on, past assignments and keywords."""
    for index, word in enumerate(words):
        if not _PREFIX.fullmatch(word.value):
            return words[index:]
    return []


class _Lexer:
    def __init__(self, text: str, depth: int) -> None:
        self.text, self.at, self.depth = text, 0, depth
        self.places: list[Place] = []
        self.unclosed: int | None = None
        self.redirected: list[Word] = []
        self._heredocs: list[re.Match[str]] = []
        self._expansions: list[Quoting] = []

    def commands(self, *, nested: bool) -> tuple[list[list[Word]], list[str]]:
        """Reads to the end of the text or, if nested, to the parenthesis that closes a `$(`."""
        text, opened = self.text, self.at - 2
        commands: list[list[Word]] = [[]]
        joints: list[str] = []
        parentheses = cases = 0
        while self._skip_blanks():
            char, words = text[self.at], commands[-1]
            if char == "#":
                end = text.find("\n", self.at)
                self._take(len(text) if end < 0 else end, Quoting.COMMENT)
            elif redirect := _REDIRECT.match(text, self.at):
                self.at = redirect.end()
                self._skip_blanks()
                self.redirected.append(self._word())
            elif heredoc := _HEREDOC.match(text, self.at):
                self._heredocs.append(heredoc)
                self._take(heredoc.end(), Quoting.QUOTED_HEREDOC)
            elif text.startswith("((", self.at) and not words:
                self._arithmetic()
            elif char in "\n;&|()<>":
                self.at += 1
                if char == ")" and not parentheses and not cases and nested:
                    return commands, joints
                if char == "(":
                    parentheses += 1
                elif char == ")" and parentheses:
                    parentheses -= 1
                elif char == "\n":
                    self._heredoc_bodies()
                if words:
                    commands.append([])
                    joints.append("")
                if joints and len(joints[-1]) < _LONGEST_JOINT:
                    joints[-1] += char
            else:
                holes_before = len(self.places)
                word = self._word()
                if word.value == "case" and not program_words(words):
                    cases += 1
                elif word.value == "esac" and cases and not program_words(words):
                    cases -= 1
                if len(self.places) > holes_before and _expects_script(words):
                    self._read_again(word.value, holes_before)
                words.append(word)
        if nested:
            self._never_closed(opened)
        if commands[-1]:
            return commands, [*joints, ""]
        return commands[:-1], joints

    def _skip_blanks(self) -> bool:
        """Moves past spaces and escaped line breaks. Returns whether any text is left."""
        blanks = _BLANKS.match(self.text, self.at)
        self.at = blanks.end() if blanks else self.at
        return self.at < len(self.text)

    def _take(self, end: int, quoting: Quoting) -> str:
        """Consumes the text up to `end`, and notes the quoting of each hole in it."""
        taken, self.at = self.text[self.at : end], end
        self.places += [(quoting,)] * taken.count(HOLE)
        return taken

    def _never_closed(self, opened: int) -> str:
        if self.unclosed is None:
            self.unclosed = opened
        return self._take(len(self.text), Quoting.BARE)

    def _word(self) -> Word:
        text, start, parts = self.text, self.at, []
        expansions_before = len(self._expansions)
        while self.at < len(text) and text[self.at] not in " \t\n;&|()<>":
            if run := _BARE_RUN.match(text, self.at):
                parts.append(self._take(run.end(), Quoting.BARE))
                if _PATTERN.search(run[0][:_LONGEST_PATTERN]):
                    self._expansions.append(Quoting.BARE)
            elif text[self.at] == "'":
                parts.append(self._single(_SINGLE, Quoting.SINGLE))
            elif text.startswith("$'", self.at):
                parts.append(self._single(_DOLLAR_SINGLE, Quoting.DOLLAR_SINGLE))
                self._expansions.append(Quoting.DOLLAR_SINGLE)
            elif text[self.at] == '"':
                self.at += 1
                parts.append(self._expanding(Quoting.DOUBLE, len(text)))
            else:
                parts.append(self._special(Quoting.BARE))
        expansions = self._expansions[expansions_before:]
        del self._expansions[expansions_before:]
        return Word("".join(parts), start, self.at, bool(expansions), Quoting.BARE in expansions)

    def _single(self, pattern: re.Pattern[str], quoting: Quoting) -> str:
        found = pattern.match(self.text, self.at)
        if found is None:
            return self._never_closed(self.at)
        self._take(found.end(), quoting)
        return found[1]

    def _expanding(self, quoting: Quoting, end: int) -> str:
        """Reads the inside of double quotes, or the body of a here-document."""
        opened, parts = self.at - 1, []
        while self.at < end:
            if run := _QUOTED_RUN.match(self.text, self.at, end):
                parts.append(self._take(run.end(), quoting))
            elif self.text[self.at] == '"':
                self.at += 1
                if quoting is Quoting.DOUBLE:
                    return "".join(parts)
            else:
                parts.append(self._special(quoting))
        if quoting is Quoting.DOUBLE:
            self._never_closed(opened)
        return "".join(parts)

    def _special(self, quoting: Quoting) -> str:
        """Reads what starts with a backslash, a backtick or a dollar sign."""
        pair = self.text[self.at : self.at + 2]
        if pair[0] != "\\":
            self._expansions.append(quoting)
        if pair[0] == "`":
            return self._backticks(quoting)
        if pair[1:] == HOLE:
            return self._take(self.at + 2, Quoting.GLUED)
        if pair[0] == "\\":
            self.at += len(pair)
            escapes = quoting is Quoting.BARE or pair[1:] in '$`"\\\n'
            return pair[1:].strip("\n") if escapes else pair
        if self.text.startswith("$((", self.at):
            self._arithmetic()
        elif pair == "$(" and self.depth < _DEEPEST:
            self.at += 2
            self.depth += 1
            self.commands(nested=True)
            self.depth -= 1
        else:
            self.at += 2 if pair == "$$" else 1
        return "$"

    def _arithmetic(self) -> None:
        level = 0
        for parenthesis in _PARENTHESIS.finditer(self.text, self.at):
            level += 1 if parenthesis[0] == "(" else -1
            if level == 0:
                self._take(parenthesis.end(), Quoting.BARE)
                return
        self._never_closed(self.at)

    def _backticks(self, quoting: Quoting) -> str:
        found = _BACKTICKS.match(self.text, self.at)
        if found is None:
            return self._never_closed(self.at)
        holes_before = len(self.places)
        self._take(found.end(), Quoting.BACKTICKS)
        escaped = r'\\([$`\\"])' if quoting is Quoting.DOUBLE else r"\\([$`\\])"
        self._read_again(re.sub(escaped, r"\1", found[1]), holes_before)
        return "$"

    def _read_again(self, script: str, first_hole: int) -> None:
        """Adds the quoting that a second reading of `script` finds around the latest holes."""
        outer = self.places[first_hole:]
        if outer and script.count(HOLE) == len(outer) and self.depth < _DEEPEST:
            inner = scan(script, self.depth + 1).places
            self.places[first_hole:] = [a + b for a, b in zip(outer, inner, strict=True)]

    def _heredoc_bodies(self) -> None:
        pending, self._heredocs = self._heredocs, []
        for heredoc in pending:
            delimiter = re.sub(r"['\"\\]", "", heredoc[2])
            indent = "\t*" if heredoc[1] else ""
            last = re.compile(f"^{indent}{re.escape(delimiter)}$", re.M).search(self.text, self.at)
            end = last.start() if last else len(self.text)
            if delimiter == heredoc[2]:
                self._expanding(Quoting.HEREDOC, end)
            self._take(max(self.at, last.end() if last else end), Quoting.QUOTED_HEREDOC)


def _expects_script(words: list[Word]) -> bool:
    """Whether the next word is the script of an `sh -c` that inherits our variables."""
    if not words or not re.fullmatch(r"-[a-z]*c[a-z]*", words[-1].value):
        return False
    program = program_words(words)
    return bool(program and _SHELL.fullmatch(program[0].value))
