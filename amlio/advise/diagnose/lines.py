"""A log's lines as the program wrote them: without colours, redrawn bars, and added prefixes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from amlio.advise.diagnose.prefetch_lines import without_prefetch
from amlio.advise.diagnose.tail import RawLines

_DRAWINGS_KEPT = 6
"""Of a line that was drawn again and again, as a progress bar is."""
_TERMINAL_CODE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]{0,300}(?:\x07|\x1b\\))|[\ufeff\x08]"
)
_QUOTED_RETURN = re.compile(r"""\r(?=[:'"\u2019])""")
"""A shell quotes the carriage return of a script with CRLF as it is."""
_JSON_MESSAGE = re.compile(r"""["'](?:error_?)?message\\?["'] ?: ?""", re.IGNORECASE)
_JSON_ESCAPE = re.compile(r"""\\+(?:(?P<quote>["'])|(?P<line>(?:r\\+)?n)|t|u0027)""")
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_PREFIX = re.compile(
    rf"""
    \[?(?P<time>\d{{4}}[-/]\d\d[-/]\d\d[T\ ]{_CLOCK})(?:Z|\ UTC|[+-]\d\d:?\d\d)?\]?:?\ ?
    | \[?(?P<clock>{_CLOCK})\]?:?\ ?
    | \[(?:rank|default|trainer)\ ?(?P<torch>\d{{1,6}})\]:?\ ?
    | \[\d+,(?P<mpi>\d{{1,6}})\]<std(?:out|err)>:(?:\ (?!\ [^\ ]))?
    | \[(?P<label>\d{{1,6}})\]\ (?!\ *\d)
    | [^|]{{0,200}}\d%\|[^\[]{{0,300}}\[[^\]]{{0,400}}\](?=\S)  # A bar that was not ended
    | (?:node|worker)-\d+:[ ]
    | \#\d{{1,3}}\ (?:\d+\.\d+\ |(?=ERROR))  # BuildKit
    | \d{{1,5}}\.\d{{1,3}}\ (?=[A-Za-z/\ ])  # BuildKit, when it repeats what a failed step printed
    """,
    re.VERBOSE,
)
_RANK_IN_TEXT = re.compile(r"\[(?:PG [^\]]{0,60})?Rank (\d{1,6})\]")
_TIME_IN_TEXT = re.compile(rf"\[?[EWF]\d{{3,4}} ({_CLOCK})")
_REPORT_START = re.compile(r"Failures:|Root Cause \(first observed failure\):")
_REPORT_RANK = re.compile(r" +rank +: (\d{1,6}) \(local_rank")
_REPORT_FIELD = re.compile(r"  (?:time|host|rank|error_file|exitcode|traceback) *: (?!Traceback)")


class Line(NamedTuple):
    number: int
    whole: str
    """With its prefixes, for quoting."""
    text: str
    rank: int | None = None
    time: str | None = None
    """A date and time, or only a time, in a form that sorts."""
    is_bookkeeping: bool = False
    """Whether it is a part of torchrun's report that says nothing of why the job failed."""


def readable(raw: RawLines) -> list[Line]:
    """Cleans a log's lines, and drops blank ones and those of `prefetch`.

    A line that was redrawn or unescaped gives several, all with its number.
    """
    lines = (
        _without_prefixes(number, without_prefetch(piece))
        for number in sorted(raw)
        for piece in _pieces(raw[number].decode(errors="replace"))
    )
    return list(_with_reported_ranks(line for line in lines if line.text))


def _pieces(text: str) -> list[str]:
    text = _QUOTED_RETURN.sub(r"\\r", _TERMINAL_CODE.sub("", text).strip("\0"))
    pieces = text.rstrip("\r").split("\r")[-_DRAWINGS_KEPT:]
    if "\\" in text and _JSON_MESSAGE.search(text):  # Azure's error, as the SDK prints it.
        return _JSON_ESCAPE.sub(_unescaped, pieces[-1]).split("\n")
    return pieces


def _unescaped(escape: re.Match[str]) -> str:
    if escape["line"]:
        return "\n"
    if escape[0].endswith("t"):  # A tab.
        return " "
    return escape["quote"] or "'"


def _without_prefixes(number: int, whole: str) -> Line:
    whole, start, rank, time = whole.rstrip(), 0, None, None
    while prefix := _PREFIX.match(whole, start):
        start = prefix.end()
        rank = prefix["torch"] or prefix["mpi"] or prefix["label"] or rank
        time = prefix["time"] or prefix["clock"] or time
    text = whole[start:]
    if rank is None and (named := _RANK_IN_TEXT.search(text)):
        rank = named[1]
    if time is None and (stamp := _TIME_IN_TEXT.match(text)):
        time = stamp[1]
    if time is not None:
        time = time.replace("/", "-").replace("T", " ").replace(",", ".")
    return Line(number, whole, text, None if rank is None else int(rank), time)


def _with_reported_ranks(lines: Iterator[Line]) -> Iterator[Line]:
    """Gives each line of torchrun's closing report the rank that its entry is about."""
    section, rank = None, None
    for line in lines:
        if _REPORT_START.fullmatch(line.text):
            section, rank = line.text, None
        elif line.text.startswith("====="):
            section, rank = None, None
        elif section and (entry := _REPORT_RANK.match(line.text)):
            rank = int(entry[1])
        if rank is None or not line.text.startswith("  "):
            yield line
        elif _REPORT_FIELD.match(line.text):
            is_of_the_first = section != "Failures:" and "exitcode" in line.text
            yield line._replace(rank=rank, is_bookkeeping=not is_of_the_first)
        else:  # A traceback that the rank left in its error file.
            yield line._replace(rank=rank, text=line.text[2:].removeprefix("traceback : "))
