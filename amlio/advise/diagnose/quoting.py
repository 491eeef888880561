"""Lines of a log as evidence: short, without secrets, and unable to steer a terminal."""

from collections.abc import Sequence

from amlio.advise.diagnose.findings import Evidence
from amlio.advise.diagnose.lines import Line
from amlio.diagnostics import printable, redact

_QUOTED, _BEFORE_THE_POINT = 420, 100


def quote(
    file: str, lines: Sequence[Line], *, context: Sequence[Line] = (), point: str = ""
) -> list[Evidence]:
    """Turns lines into evidence. A long line is cut around `point`.

    A secret may span lines, so those of `context`, which come before, help to find it.
    """
    if not lines:
        return []
    # Masked before it is cut, so that no part of a secret is left without its name.
    masked = redact("\n".join(line.whole for line in (*context, *lines))).split("\n")
    return [
        Evidence(file, line.number, printable(cut(text, line.whole.find(point))))
        for line, text in zip(lines, masked[len(context) :], strict=True)
    ]


def cut(text: str, offset: int) -> str:
    """Shortens a line for quoting, and keeps what stands at the offset."""
    if len(text) <= _QUOTED:
        return text
    start = offset - _BEFORE_THE_POINT if offset > _QUOTED - _BEFORE_THE_POINT else 0
    opening = "..." if start else ""
    closing = "..." if len(text) > start + _QUOTED else ""
    return opening + text[start : start + _QUOTED] + closing
