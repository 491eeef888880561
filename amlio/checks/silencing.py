"""The three ways to silence a rule: a comment, `amlio.ignore`, and the project's list."""

import re
from collections.abc import Iterable, Iterator

from amlio.checks.registry import RULES, WARNING, Problem, rule
from amlio.diagnostics import Position, did_you_mean, shown
from amlio.spec.compute import AmlioOptions
from amlio.spec.records import Spec
from amlio.spec.spots import SpecFile, Spot
from amlio.syntax.text import Mark, Text

_COMMENT = re.compile(r"#[ \t]*amlio:[ \t]*ignore\[([^\]\n]{0,500})\]")


class Silence:
    """Tells which findings the user has silenced, in a file and those that it includes."""

    def __init__(self, top: Spec, files: Iterable[SpecFile]) -> None:
        self._everywhere = top.project.ignore | _listed_around(top.spot)
        self._by_line: dict[tuple[str, int], set[str]] = {}
        self._read: set[str] = set()
        for file in files:
            for document in file.document.files:
                self._add_comments(document.text)

    def _add_comments(self, text: Text | None) -> None:
        if text is None or text.name in self._read:
            return
        self._read.add(text.name)
        # A comment covers its own line or, where it stands alone, the next.
        for position, name in _comments(text):
            is_alone = position.source_line.lstrip().startswith("#")
            line = position.line + 1 if is_alone else position.line
            self._by_line.setdefault((position.file, line), set()).add(name)

    def covers(self, name: str, position: Position, spot: Spot | None = None) -> bool:
        if name in self._everywhere or (spot and name in _listed_around(spot)):
            return True
        if not self._by_line:
            return False
        # A block of text can hold no comment, so one on its key's line counts too.
        places = [position, spot.position(key=True)] if spot else [position]
        return any(name in self._by_line.get((each.file, each.line), ()) for each in places)

    def covers_mark(self, name: str, mark: Mark, user: Spot) -> bool:
        """Whether a finding in a script is silenced, there or by the job that uses it."""
        self._add_comments(mark.text)
        position = mark.position()
        if name in _listed_around(user) or self.covers(name, position, None):
            return True
        # A comment above a Dockerfile's RUN, or a shell's command, covers its continued lines too.
        first = position.line
        while self._by_line and mark.text.line(first - 1).rstrip().endswith("\\"):
            first -= 1
        return self.covers(name, position._replace(line=first), None)

    def covers_all(self, name: str, spots: Iterable[Spot]) -> bool:
        return all(self.covers(name, spot.position(), spot) for spot in spots)


def _listed_around(spot: Spot) -> set[str]:
    """The rules under `amlio.ignore` of each job, step or component that holds the value."""
    names: set[str] = set()
    for depth in range(len(spot.route) + 1):
        listed = Spot(spot.file, spot.route[:depth]).at("amlio", "ignore").value
        if isinstance(listed, list):
            names.update(name for name in listed if isinstance(name, str))
    return names


def _comments(text: Text | None) -> Iterator[tuple[Position, str]]:
    if text is None:
        return
    for comment in _COMMENT.finditer(text.content):
        for name in re.finditer(r"[^,\s]+", comment[1]):
            start = comment.start(1) + name.start()
            yield text.position(start, start + len(name[0])), name[0]


@rule("unknown-rule", WARNING)
def unknown_rule(subject: SpecFile | AmlioOptions) -> Iterator[Problem]:
    """An `ignore` comment or list names a rule that does not exist."""
    named: list[tuple[Position, str]] = []
    if isinstance(subject, SpecFile):
        for file in subject.document.files:
            named += _comments(file.text)
    else:
        for index, listed in enumerate(subject.ignore):
            if isinstance(listed, str):
                named.append((subject.at("ignore", index).position(), listed))
    for position, name in named:
        if name not in RULES:
            fix = did_you_mean(name, RULES) or "use the name shown in brackets after a finding"
            yield Problem(position, f"no rule named {shown(name)}", fix)
