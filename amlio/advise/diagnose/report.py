"""Findings as text and as JSON."""

from collections.abc import Iterator

from amlio.advise.diagnose.findings import Diagnosed, Evidence
from amlio.diagnostics import printable

_NEXT_LINE = 3
"""Evidence this close is one passage, with only blank lines left out."""


def as_json(finding: Diagnosed) -> dict[str, object]:
    return {
        "kind": finding.kind,
        "message": finding.message,
        "count": finding.times,
        "evidence": [quote._asdict() for quote in finding.evidence],
        "fix": finding.fix,
    }


def headline(finding: Diagnosed) -> str:
    """What follows the kind."""
    is_counted = finding.times > 1 and finding.kind != "small-files"
    return printable(finding.message) + (f" ({finding.times:,} times)" if is_counted else "")


def evidence_lines(evidence: list[Evidence]) -> Iterator[str]:
    """Each passage under its place."""
    before = None
    for quote in evidence:
        is_next = (
            before and before.file == quote.file and 0 <= quote.line - before.line <= _NEXT_LINE
        )
        if not is_next:
            yield f"  {printable(quote.file)}:{quote.line}"
        yield f"    {quote.text}"
        before = quote
