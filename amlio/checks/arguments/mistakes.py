"""A mistake in a script's arguments, and how one is placed and worded."""

from collections.abc import Collection
from typing import Any, NamedTuple

from amlio import shell
from amlio.checks.registry import Problem
from amlio.diagnostics import one_of, shown
from amlio.scripts.parsers.model import Line
from amlio.scripts.rendering import Pasted, ReferenceKey
from amlio.scripts.words import Argument, Written
from amlio.spec import CommandJob
from amlio.vocabulary.expressions import expression

FALSE_WORDS = ("false", "f", "no", "n", "off", "0", "none")
TRUE_WORDS = ("true", "t", "yes", "y", "on", "1")
_MOST_LISTED = 10


class Mistake(NamedTuple):
    """A problem, with its rule and what is needed to report it only once."""

    rule: str
    about: object
    """Tells it from the rule's other mistakes, and is the same in each rendering that has it."""
    problem: Problem
    garbled_reference: ReferenceKey | None = None
    """The reference whose value does not arrive as it was written, and so cannot be judged."""

    def is_same_as(self, other: "Mistake") -> bool:
        return self.rule == other.rule and self.about == other.about

    def changed(self, **fields: Any) -> "Mistake":
        """A copy with other values in some fields of its problem."""
        return self._replace(problem=self.problem._replace(**fields))

    def doubted(self, is_doubtful: bool = True) -> "Mistake":
        """A copy that is only a warning and has no automatic fix, if `is_doubtful`."""
        return self.changed(is_doubtful=True, replacement=None) if is_doubtful else self


def mistake(rule: str, about: object, place: Written, message: str, fix: str) -> Mistake:
    return Mistake(rule, about, Problem(place.at, message, fix, within=place.within))


def only_pasted_value(word: Argument) -> Pasted | None:
    """The value that was pasted into a word, or None unless there is exactly one."""
    pasted = word.pasted
    return pasted[0] if len(pasted) == 1 else None


def place_of(word: Argument) -> Written:
    """Where the user wrote its text: under `inputs` if it comes from there, else in the command."""
    source = only_pasted_value(word)
    if source and source.value.text is not None and source.value.spot:
        return Written(source.value.spot)
    return word.written


def flag_of(word: Argument) -> Argument:
    """The flag within a word: `--rate` for `--rate=3`."""
    flag = word.value.partition("=")[0]
    if not word.as_typed.startswith(flag):
        return word.with_value(flag)
    return word._replace(word=word.word._replace(value=flag, end=word.word.start + len(flag)))


def as_written(word: Argument) -> str:
    """A word's value for a message, with the reference in place of what is not known yet."""
    text = word.value
    for each in word.pasted:
        if each.value.text is None:
            text = text.replace(shell.HOLE, expression(*each.reference.target), 1)
    return shown(text)


def is_a_default(job: CommandJob, pasted: Pasted) -> bool:
    """Whether the value is that of the component, and not one that its step gives."""
    declared = job.step.declared_inputs.get(pasted.reference.name) if job.step else None
    if declared is None or pasted.value.spot is None or "default" not in declared:
        return False
    return pasted.value.spot.position() == declared.at("default").position()


def cited(line: Line) -> str:
    return f"{line.file}:{line.number}"


def listed(names: Collection[str]) -> str:
    first = one_of(map(shown, list(names)[:_MOST_LISTED]))
    return f"{first}, among others" if len(names) > _MOST_LISTED else first
