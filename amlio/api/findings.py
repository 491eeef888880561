"""Reports findings the way Python programs expect: as warnings at the caller's line."""

import sys
import warnings
from collections.abc import Iterable
from types import FrameType

from amlio.diagnostics import Finding, JobWarning, Position

_LIBRARIES = ("amlio.", "azure.ai.ml.")


def caller() -> Position:
    """The line of the user's program that called amlio."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_back and frame.f_globals.get("__name__", "").startswith(_LIBRARIES):
        frame = frame.f_back
    return Position(frame.f_code.co_filename, frame.f_lineno) if frame else Position("<python>")


def warn(findings: Iterable[Finding]) -> None:
    for finding in findings:
        text = f"{finding.message} [{finding.rule}]; fix: {finding.hint}"
        warnings.warn_explicit(text, JobWarning, finding.position.file, finding.position.line)
