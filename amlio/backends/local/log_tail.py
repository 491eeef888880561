"""The end of a log, as it is shown when a job fails."""

from pathlib import Path

from amlio.diagnostics import redact

_TAIL_LINES, _TAIL_BYTES = 15, 8192


def tail_of(log: Path) -> str:
    with log.open("rb") as file:
        # More is read than is shown, so that no secret is cut off from what gives it away.
        file.seek(max(0, log.stat().st_size - 2 * _TAIL_BYTES))
        text = redact(file.read().decode(errors="replace"))[-_TAIL_BYTES:]
    return "".join(f"  | {line}\n" for line in text.splitlines()[-_TAIL_LINES:])
