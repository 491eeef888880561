"""Reports findings the way Python programs expect: as errors and warnings at the caller's line."""

import sys
import warnings
from collections.abc import Iterable, Sequence
from types import FrameType

from amlio.diagnostics import Finding, InvalidJob, JobWarning, Position, did_you_mean

_LIBRARIES = ("amlio.", "azure.ai.ml.", "azure.core.", "marshmallow.")


class WrongKind(InvalidJob, TypeError):
    """An object that a function does not take, which Python programs catch as a TypeError."""


def refusal(rule: str, message: str, hint: str, kind: type[InvalidJob] = InvalidJob) -> InvalidJob:
    """The error to raise for one finding."""
    return kind.at(caller(), rule, message, hint)


def caller() -> Position:
    """The line of the user's program that called amlio."""
    frame = sys._getframe(1)
    while frame.f_back and module_of(frame).startswith(_LIBRARIES):
        frame = frame.f_back
    return Position(frame.f_code.co_filename, frame.f_lineno)


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", ""))


def warn(findings: Iterable[Finding]) -> None:
    for finding in findings:
        text = f"{finding.message} [{finding.rule}]; fix: {finding.hint}"
        warnings.warn_explicit(text, JobWarning, finding.position.file, finding.position.line)


def refuse_unknown_keywords(function: str, given: Iterable[str], known: Sequence[str]) -> None:
    """Raises TypeError for a keyword that the SDK would drop without a word."""
    for keyword in given:
        if keyword in known:
            continue
        message = f"{function}() has no keyword {keyword!r}"
        if hint := did_you_mean(keyword, known):
            message += f"; {hint}"
        raise TypeError(message)
