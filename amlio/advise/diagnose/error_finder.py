"""Finds the errors among a log's lines: tracebacks, and lines that tools print when they fail."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from amlio.advise.diagnose import line_kinds
from amlio.advise.diagnose.errors import FRAME, HEADER, Error
from amlio.advise.diagnose.line_kinds import Kind
from amlio.advise.diagnose.lines import Line
from amlio.advise.diagnose.signatures import matches

_RAISED = re.compile(r"[A-Za-z_][\w.<>]*(?::(?: |$)|$)")
_LINK = re.compile(
    r"(?P<direct>The above exception was the direct cause)|During handling of the above exception"
)
_NESTED = re.compile(
    r"(?:Original|Remote) ?Traceback|-- Process (?P<rank>\d{1,6}) terminated with the"
)
_BUILD_STEP = re.compile(r"Step \d+/\d+ : [A-Z]{3,} |#\d+ \[[^\]]*\d+/\d+\] ")
_CONDA_WORKS = re.compile(r"Collecting package metadata|Solving environment|.{0,60}Pip subprocess")
_BUILD_ENDS = re.compile(
    r"Successfully (?:tagged|pushed|built [0-9a-f]{12}$)|Run ID: \S+ was successful"
    r"|#\d+ (?:exporting|naming to|pushing)"
)
_BUILD_GOES_ON = re.compile(f"{_BUILD_STEP.pattern}|{_BUILD_ENDS.pattern}|Successfully installed")
_MOST_SAID, _MOST_FRAMES, _LINES_BEFORE, _LONGEST_PAUSE = 300, 400, 30, 40
_MOST_LINES_BETWEEN = 8
"""Blank lines, and other ranks' lines, within one message."""
_PART_OF_A_MESSAGE = (Kind.PLAIN, Kind.DETAIL)


class Mark(NamedTuple):
    """A line that is no error."""

    place: int
    line: Line
    kind: Kind


class _Stream:
    """What one rank is in the middle of printing."""

    def __init__(self) -> None:
        self.recent: list[Line] = []
        self.unfinished: Error | None = None
        """A traceback whose exception is still to come."""
        self.margin: re.Pattern[str] | None = None
        """What a logger or a pipe put before that traceback's header, and so before each line."""
        self.last: Error | None = None
        self.is_continued = False
        """Whether the next line may be more of the last error's message."""
        self.link: re.Match[str] | None = None


class ErrorFinder:
    def __init__(self, lines: list[Line], *, in_build: bool, is_error_field: bool) -> None:
        self.errors: list[Error] = []
        self.marks: list[Mark] = []
        self._streams: dict[int | None, _Stream] = {}
        self._in_build, self._is_error_field = in_build, is_error_field
        self._has_steps = in_build
        for index, line in enumerate(lines):
            if line.is_bookkeeping:
                continue
            stream = self._streams.setdefault(line.rank, _Stream())
            self._read(stream, index, line)
            stream.recent = [*stream.recent[1 - _LINES_BEFORE :], line]
        for stream in self._streams.values():
            error = stream.unfinished
            if error and error.has_header and error.traceback[-1].number == lines[-1].number:
                error.said, error.index = [error.traceback.pop()], len(lines)  # The log is cut off.
                self.errors.append(error)

    def _read(self, stream: _Stream, index: int, line: Line) -> None:
        if header := HEADER.search(line.text):
            self._begin_traceback(stream, index, line, line.text[: header.start()])
        elif stream.unfinished and self._add_to_traceback(stream, stream.unfinished, index, line):
            pass
        elif link := _LINK.search(line.text):
            stream.link, stream.is_continued = link, False
        elif FRAME.match(line.text.lstrip()) and not stream.is_continued:
            self._begin_traceback(stream, index, line, "")  # A SyntaxError has no header.
        else:
            self._read_other_line(stream, index, line)

    def _begin_traceback(self, stream: _Stream, index: int, line: Line, margin: str) -> None:
        error = Error(index, line.rank, self._in_build, stream.recent, [line])
        texts = (each.text for each in (*stream.recent[-1:], line))
        nested = next(filter(None, map(_NESTED.search, texts)), None)
        if stream.last and (stream.link or nested):
            error.earlier, error.is_nested = stream.last, nested is not None
            error.is_caused_by_earlier = bool(stream.link and stream.link["direct"])
            if stream.last in self.errors:
                self.errors.remove(stream.last)
        if nested and nested["rank"]:
            error.rank = int(nested["rank"])
        margin = re.sub(r"\d+", r"\\d+", re.escape(margin))
        stream.margin = re.compile(margin) if margin else None
        stream.unfinished, stream.link, stream.is_continued = error, None, False

    def _add_to_traceback(self, stream: _Stream, error: Error, index: int, line: Line) -> bool:
        """Adds a line to an open traceback. False if something else printed it in between."""
        if stream.margin and (margin := stream.margin.match(line.text)):
            line = line._replace(text=line.text[margin.end() :] or " ")
        is_inside = line.text[0] in " \t│╰" or FRAME.match(line.text)
        is_due = stream.recent[-1].number == error.traceback[-1].number and error.has_header
        if line_kinds.is_exception(line.text.removeprefix(" ")) or (
            not is_inside and is_due and _is_raised(line.text)
        ):
            error.said, error.index = [line._replace(text=line.text.strip())], index
            stream.unfinished = None
            self._add(stream, error)
            return True
        if is_inside:
            if len(error.traceback) > _MOST_FRAMES:
                del error.traceback[_MOST_FRAMES // 2]
            error.traceback.append(line)
        elif len(error.traceback) > 1 and line.number > error.traceback[-1].number + _LONGEST_PAUSE:
            stream.unfinished = None  # It was a dump of the stack, or the rest is lost.
        return bool(is_inside)

    def _read_other_line(self, stream: _Stream, index: int, line: Line) -> None:
        text = line.text
        if _BUILD_GOES_ON.match(text):
            self._has_steps = self._has_steps or bool(_BUILD_STEP.match(text))
            # pip's success ends a script's installing, but only one step of an image's build.
            self._in_build = self._has_steps = self._has_steps and not _BUILD_ENDS.match(text)
            self.marks.append(Mark(index, line, Kind.SUCCESS))
            stream.is_continued = False
            return
        self._in_build = self._in_build or bool(_CONDA_WORKS.match(text))
        kind, form = line_kinds.kind_of(text), _form(text, self._in_build)
        goes_on = stream.last if stream.is_continued else None
        if goes_on and line.number > stream.recent[-1].number + _MOST_LINES_BETWEEN:
            goes_on, stream.is_continued = None, False
        # A tool's first line begins an error of its own, and a vaguer one continues a traceback.
        if goes_on and goes_on.traceback and form is _Form.MARKED:
            form, kind = None, Kind.DETAIL
        is_first_of_field = self._is_error_field and not self.errors
        if form or is_first_of_field:
            error = Error(index, line.rank, self._in_build, stream.recent, said=[line])
            error.is_in_field = self._is_error_field
            self._add(stream, error)
            return
        if goes_on and (kind in _PART_OF_A_MESSAGE or self._is_error_field):
            if len(goes_on.said) < _MOST_SAID:
                goes_on.said.append(line)
        elif kind is not Kind.CHATTER:
            stream.is_continued = False
        if kind is Kind.PROGRESS and line_kinds.is_training(text) and not self._has_steps:
            self._in_build = False  # It was the job's own command that ran conda.
        # conda prints pip's ordinary output after pip's errors.
        self.marks.append(Mark(index, line, Kind.CHATTER if self._in_build else kind))

    def _add(self, stream: _Stream, error: Error) -> None:
        self.errors.append(error)
        stream.last, stream.is_continued, stream.link = error, True, None


class _Form(Enum):
    KNOWN = auto()
    """An exception, or a line that a certain tool prints."""
    MARKED = auto()
    """Any other that says that something failed."""


@lru_cache(maxsize=4096)
def _form(text: str, in_build: bool) -> _Form | None:
    """In which way the line is an error, if it is one."""
    if line_kinds.is_noise(text[-60:]):
        return None
    kind = line_kinds.kind_of(text)
    has_bad_news = line_kinds.has_bad_news(text)
    is_work = kind in (Kind.PROGRESS, Kind.SAVING, Kind.BAR)
    if is_work and not has_bad_news and text[-1] in "0123456789]":
        return None  # Most lines of most logs, and too many to hold against the table.
    for signature, found in matches(text, in_build=in_build, whole_lines_only=True):
        is_mention = line_kinds.is_only_mentioned(text, found.start())
        if signature.is_logged_as_notice or not is_mention:
            return _Form.KNOWN
    if line_kinds.is_exception(text):
        return _Form.KNOWN
    if kind in (Kind.RECOVERY, Kind.CHATTER) and not line_kinds.is_last_words(text):
        return None
    if line_kinds.is_marked_as_error(text):
        return _Form.MARKED
    for signature, found in matches(text, in_build=in_build):
        if signature.after or signature.raised_in:
            continue  # Such a row only tells errors apart.
        before = text[: found.start()]
        is_quoted = before.endswith(("'", '"', "`")) and "essage" not in before
        is_evident = (has_bad_news and not is_quoted) or not before.strip()
        if is_evident and not line_kinds.is_only_mentioned(text, found.start()):
            return _Form.MARKED
    return None


def _is_raised(text: str) -> bool:
    """Whether a line could name an exception such as `StopIteration` or `socket.timeout`."""
    raised = _RAISED.match(text)
    return bool(raised and not raised[0].isupper()) and not line_kinds.is_training(text)
