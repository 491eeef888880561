"""A logical line, put together from several of a file, that still knows where each part stands."""

from bisect import bisect_right
from itertools import accumulate

from amlio.diagnostics import Span
from amlio.syntax.text import Mark, Text


class Excerpt:
    def __init__(self, text: Text, spans: list[Span]) -> None:
        self._text, self._spans = text, spans
        self._starts = [0, *accumulate(end - start for start, end in spans)][:-1]
        self.content = "".join(text.content[start:end] for start, end in spans)

    def mark(self, start: int, end: int) -> Mark:
        """The place in the file of `content[start:end]`."""
        return Mark(self._text, self._offset(start), self._offset(max(start, end - 1)) + 1)

    def _offset(self, index: int) -> int:
        part = bisect_right(self._starts, index) - 1
        return self._spans[part][0] + index - self._starts[part]


def line_spans(text: Text) -> list[Span]:
    spans, start = [], 0
    for line in text.content.split("\n"):
        spans.append((start, start + len(line)))
        start += len(line) + 1
    return spans
