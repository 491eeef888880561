"""The words of a command or a shell script, each with the way back to where it was written."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from amlio import shell
from amlio.diagnostics import Span
from amlio.scripts.rendering import Pasted, Rendering
from amlio.spec import CommandJob
from amlio.spec.spots import Spot
from amlio.syntax.text import Mark, Text

_ONE_WORD = ("path", "integer", "number", "boolean")


class Written(NamedTuple):
    """Where the user wrote something: a span of the job's command, or of a shell script."""

    at: Spot | Mark
    within: Span | None = None


class Listing(NamedTuple):
    """Some shell code, with functions that trace a span of it back to what the user wrote."""

    text: str
    script: shell.Script
    written: Callable[[int, int], Written]
    pasted_in: Callable[[int, int], tuple[Pasted, ...]]


class Argument(NamedTuple):
    """One word of a command, with the listing that it stands in."""

    word: shell.Word
    listing: Listing

    @property
    def value(self) -> str:
        """The word without its quotes, and with a `shell.HOLE` for each unknown value."""
        return self.word.value

    @property
    def as_typed(self) -> str:
        """The word with its quotes, after values were pasted in."""
        return self.listing.text[self.word.start : self.word.end]

    @property
    def is_known(self) -> bool:
        """Whether the program gets exactly `value`."""
        return not self.word.expands and shell.HOLE not in self.word.value

    @property
    def may_split(self) -> bool:
        """Whether the program may get no word for it, or several."""
        is_quoted = self.as_typed.endswith(("'", '"'))
        if self.word.splits or (self.word.expands and "@" in self.value):
            return True
        return not is_quoted and not all(map(_is_one_word, self.pasted))

    @property
    def pasted(self) -> tuple[Pasted, ...]:
        """The values that it is wholly or partly made of."""
        return self.listing.pasted_in(self.word.start, self.word.end)

    @property
    def written(self) -> Written:
        return self.listing.written(self.word.start, self.word.end)

    def with_value(self, value: str) -> "Argument":
        """The same word with another value, such as the part after its `=`."""
        return self._replace(word=self.word._replace(value=value))


def is_among(word: Argument | None, words: Iterable[Argument]) -> bool:
    """Whether this very word is one of `words`.

    It compares by identity, because `"$@"` can put equal words in several places.
    """
    return any(word is each for each in words)


def is_script_name(text: str) -> bool:
    return text.endswith((".py", ".sh"))


def _is_one_word(pasted: Pasted) -> bool:
    value = pasted.value
    is_drawn_number = value.parameter is not None and value.parameter.type != "choice"
    return value.text is not None or value.type in _ONE_WORD or is_drawn_number


def command_listing(job: CommandJob, rendering: Rendering) -> Listing:
    def written(start: int, end: int) -> Written:
        return Written(job.at("command"), rendering.span_in_command(start, end))

    return Listing(rendering.text, rendering.script, written, rendering.pasted_in)


def file_listing(text: Text) -> Listing:
    def written(start: int, end: int) -> Written:
        return Written(Mark(text, start, end))

    return Listing(text.content, shell.scan(text.content), written, lambda start, end: ())


def inner_listing(code: Argument) -> Listing:
    """The shell code in the word after `bash -c`.

    If quotes within the word make its offsets unreliable, every span maps to the whole word.
    """
    outer, word = code.listing, code.word
    is_plainly_quoted = code.as_typed[1:-1] == word.value

    def outer_span(start: int, end: int) -> Span:
        if is_plainly_quoted:
            return word.start + 1 + start, word.start + 1 + end
        return word.start, word.end

    return Listing(
        word.value,
        shell.scan(word.value),
        lambda start, end: outer.written(*outer_span(start, end)),
        lambda start, end: outer.pasted_in(*outer_span(start, end)),
    )
