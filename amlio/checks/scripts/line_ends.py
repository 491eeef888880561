"""The rule about shell scripts that were saved with Windows line ends."""

import codecs
import re
from collections.abc import Iterator

from amlio.checks.registry import ERROR, Problem, rule
from amlio.scripts.launches import Language, Launch
from amlio.scripts.reading import reading_of
from amlio.spec import CommandJob
from amlio.syntax.text import Mark

_FIX = "save it with LF line ends; `*.sh text eol=lf` in .gitattributes keeps it so"
# The shell no longer sees a keyword, or looks for a script whose name ends in a carriage return.
_FATAL = re.compile(rb"^(?:(?:[^#\n]*;)?[ \t]*(?:then|do|fi|done|esac)|[^#\n]*\(\) *\{)\r$", re.M)
_ENDS_WITH_A_SCRIPT = re.compile(rb"^ *(?:python[\d.]*|bash|sh) (?:-\w )*[\w./-]+\r\s*\Z", re.M)


@rule("script-line-ends", ERROR)
def script_line_ends(job: CommandJob) -> Iterator[Problem]:
    """A shell script has Windows line ends (CRLF), which break its commands on Linux."""
    for launch in reading_of(job).launches:
        is_run_by_itself = launch.program is launch.script
        if launch.language is not Language.SHELL and not is_run_by_itself:
            continue
        if launch.code is None or launch.path is None or launch.session.edits_files:
            continue
        raw = launch.code.read(launch.path) or b""
        if problem := _in_script(raw, launch, Mark(launch.code.text(launch.path, raw), 0)):
            yield problem._replace(is_doubtful=problem.is_doubtful or not launch.is_certain)


def _in_script(raw: bytes, launch: Launch, start: Mark) -> Problem | None:
    first_line = raw.partition(b"\n")[0]
    if launch.program is launch.script and re.fullmatch(rb"#!.*\r", first_line):
        message = "the script has Windows line ends, so Linux will not find its interpreter"
        return Problem(start, message, _FIX, is_doubtful="/" not in launch.script.value)
    if launch.language is not Language.SHELL:
        return None
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return Problem(start, "the script is UTF-16, which a shell cannot read", "save it as UTF-8")
    if not re.search(rb"^[^#\n]*\r$", raw, re.M):
        return None
    message = (
        "the script has Windows line ends, so the last word of each line gets a stray character"
    )
    is_fatal = (
        _FATAL.search(raw) or _ENDS_WITH_A_SCRIPT.search(raw) or _has_broken_last_command(raw)
    )
    return Problem(start, message, _FIX, is_doubtful=not is_fatal)


def _has_broken_last_command(raw: bytes) -> bool:
    """Whether CRLF makes a failing command of the last line.

    That happens if the line is blank, or is meant to continue the line before it.
    """
    *_, before, last = [b"", *raw.removesuffix(b"\n").split(b"\n")]
    return last == b"\r" or (before.endswith(b"\\\r") and last.lstrip().startswith(b"-"))
