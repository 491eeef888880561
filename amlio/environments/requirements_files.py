"""Reads a requirements.txt."""

from collections.abc import Iterator

from amlio.diagnostics import Span
from amlio.environments.excerpts import Excerpt, line_spans
from amlio.environments.pip_lines import add_pip_line
from amlio.environments.requirements import Installs
from amlio.syntax.text import Text

_MOST_LINES = 50_000  # A lock file with hashes has a few thousand.


def add_requirements_file(installs: Installs, text: Text) -> None:
    if text.content.count("\n") > _MOST_LINES:
        installs.is_complete = False
        return
    for line in _logical_lines(text):
        requirement = line.content.partition(" #")[0].strip()
        if requirement and not installs.is_full():
            start = line.content.find(requirement)
            add_pip_line(installs, line.content, line.mark(start, start + len(requirement)))


def _logical_lines(text: Text) -> Iterator[Excerpt]:
    spans: list[Span] = []
    for start, end in line_spans(text):
        line = text.content[start:end]
        is_comment = line.lstrip().startswith("#")
        if line.endswith("\\") and not is_comment:
            spans.append((start, end - 1))
            continue
        if not is_comment:
            spans.append((start, end))
        if spans:
            yield Excerpt(text, spans)
        spans = []
    if spans:
        yield Excerpt(text, spans)
