"""Expands a shell script's arguments and variables, where their values are certain."""

import posixpath
import re

from amlio.scripts.branches import Branches
from amlio.scripts.session import CODE_ROOT, Session
from amlio.scripts.words import Argument, Listing

_POSITIONAL = re.compile(r'"?\$(?:([1-9@])|\{([1-9@])\})"?')
_VARIABLE = re.compile(r"\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}")
_DIRNAME = r"\$\(dirname (?:-- )?\$\{?(?:0|BASH_SOURCE(?:\[0\])?)\}?\)"
_OWN_FOLDER = re.compile(rf"\$\( ?cd (?:-- )?{_DIRNAME}(?: &?> ?/dev/null)? && pwd ?\)")
_WORKING_FOLDER = re.compile(r"\$PWD\b|\$\{PWD\}|\$\(pwd\)")
_MAY_BE_SET_INDIRECTLY = (
    r"\b(for|read|unset|getopts|let|mapfile|printf)\b[^\n;]*\b{}\b|\beval\b|\(\(|\bIFS="
)
_PLAIN = re.compile(r"[\w./:,=@%+ <>-]*")


class Frame:
    """The state of one command line or shell script while it is being read."""

    def __init__(
        self,
        listing: Listing,
        path: str | None = None,
        arguments: list[Argument] | None = None,
        *,
        stops_on_error: bool = False,
    ) -> None:
        self.listing, self.path, self.stops_on_error = listing, path, stops_on_error
        self.arguments = arguments
        """What `$1` and `$@` stand for, while that is known."""
        self.is_sure_to_run = True
        self.branches = Branches()
        self._constants: dict[str, str | None] = {}
        """The variables that it sets itself. None for one that may have several values."""

    @property
    def is_sure(self) -> bool:
        """Whether the current command runs in every run of the job."""
        return self.is_sure_to_run and self.branches.is_sure

    def shift(self, options: list[str]) -> None:
        """Applies the shell's `shift`, or forgets the arguments if its effect is not certain."""
        number = options[0] if options else "1"
        is_countable = self.is_sure and number.isdecimal() and self._has_known_positions()
        if self.arguments and is_countable:
            self.arguments = self.arguments[int(number) :]
        else:
            self.arguments = None

    def assign(self, name: str, typed: str | None, session: Session) -> None:
        """Notes an assignment. `typed` follows the `=`, or is None if the value has more to it."""
        if typed is None or name in self._constants or not self.branches.is_sure:
            self._constants[name] = None
        else:
            self._constants[name] = self._text_of(typed, session)

    def forget_variables(self) -> None:
        """Makes every value unknown, since a sourced file may have changed it."""
        self._constants = dict.fromkeys(self._constants)

    def filled(self, words: list[Argument], session: Session) -> list[Argument]:
        """The words with each known `$1`, `$@` and variable expanded."""
        if not self.branches.is_sure:  # A loop or a function may see other values.
            return words
        expanded = []
        for word in words:
            expanded += self._filled(word, session)
        return expanded

    def _filled(self, word: Argument, session: Session) -> list[Argument]:
        if not word.word.expands or re.match(r"[A-Za-z_]\w*\+?=", word.value):
            return [word]
        if positional := _POSITIONAL.fullmatch(word.as_typed):
            return self._given_for(word, positional[1] or positional[2])
        text = self._text_of(word.as_typed, session)
        if text is None or (" " in text and word.word.splits and '"' in word.as_typed):
            return [word]
        # The node's absolute paths are not known, but they lead to known files.
        known = word.word._replace(expands=CODE_ROOT in text, splits=False)
        parts = text.split() if word.word.splits else [text]
        return [word._replace(word=known._replace(value=part)) for part in parts]

    def _given_for(self, word: Argument, name: str) -> list[Argument]:
        """The arguments that `$1` or `$@` stands for, or the word itself if they are unknown."""
        if self.arguments is None:
            return [word]
        meant = self.arguments if name == "@" else self.arguments[int(name) - 1 : int(name)]
        stays_whole = not word.word.splits or all(re.fullmatch(r"\S+", a.value) for a in meant)
        is_placed = name == "@" or (meant and self._has_known_positions())
        return meant if stays_whole and is_placed else [word]

    def _has_known_positions(self) -> bool:
        return not any(each.may_split for each in self.arguments or ())

    def _text_of(self, typed: str, session: Session) -> str | None:
        """The text after expansion, or None if any of it is unknown or needs quoting."""
        text = typed.replace('"', "")
        if self.path is not None:
            own = f"{CODE_ROOT}/{posixpath.dirname(self.path) or '.'}"
            text = _OWN_FOLDER.sub(lambda _: own, text)
            text = re.sub(_DIRNAME, lambda _: own, text)
        if session.folder is not None:
            text = _WORKING_FOLDER.sub(lambda _: f"{CODE_ROOT}/{session.folder}", text)
        text = _VARIABLE.sub(lambda found: self._value_of(found[1] or found[2], session), text)
        return text if _PLAIN.fullmatch(text) else None

    def _value_of(self, name: str, session: Session) -> str:
        """The variable's value. An unknown one gives `$`, which `_text_of` then rejects."""
        value = self._constants.get(name)
        if value is None or session.has_other_environment:
            return "$"
        return "$" if re.search(_MAY_BE_SET_INDIRECTLY.format(name), self.listing.text) else value
