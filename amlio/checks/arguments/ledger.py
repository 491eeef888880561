"""What the mistakes of one launch have accounted for, so that none is reported twice."""

from collections.abc import Collection, Iterable

from amlio.scripts.launches import Launch
from amlio.scripts.parsers.matching import Match
from amlio.scripts.parsers.model import Parameter
from amlio.scripts.words import Argument, is_among


class Ledger:
    def __init__(self, launch: Launch, match: Match, optional_flags: Collection[str]) -> None:
        self.launch = launch
        self.script = launch.path or launch.script.value
        self.optional_flags = optional_flags
        """The flags in the command's `$[[...]]` blocks, whether or not those are dropped."""
        self.given = {use.parameter for level in match.levels for use in level.uses}
        """The parameters that are passed, and those that a mistaken word was meant for."""
        self._explained: list[Argument] = []

    def explain(self, words: Iterable[Argument]) -> None:
        """Notes that a reported mistake accounts for these words."""
        self._explained += words

    def is_explained(self, word: Argument) -> bool:
        return is_among(word, self._explained)

    def missing_options(self, level: Match) -> list[Parameter]:
        if level.parser.has_outside_defaults:
            return []
        required = (each for each in level.parser.options.values() if each.is_required)
        return [each for each in dict.fromkeys(required) if each not in self.given]
