"""Notes that would otherwise be repeated for every step or trial of a run."""

from collections.abc import Sequence

from amlio.diagnostics.reporter import Reporter

_MOST_LISTED = 20


def note_each_once(reporter: Reporter, texts: Sequence[str]) -> None:
    """Like `Reporter.note_each`, but leaves out what the run has said already."""
    for text in texts[:_MOST_LISTED]:
        reporter.note_once(text)
    if len(texts) > _MOST_LISTED:
        reporter.note_once(f"and {len(texts) - _MOST_LISTED:,} more like these")
