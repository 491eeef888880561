"""Reads a text file however it was saved, and finds lines and columns in it."""

import json
import re
from bisect import bisect_right
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from amlio.diagnostics import InvalidJob, Position, closest, did_you_mean, shown
from amlio.diagnostics.secrets import remember_those_in
from amlio.system.reading import read_at_most

MAX_FILE_BYTES = 10 * 1024 * 1024
_SEARCHED_CHARACTERS = 128 * 1024
NEWLINE = re.compile(r"\r\n|\r|\n")


class Text:
    """A file's content with LF line ends and no byte order mark."""

    def __init__(self, name: str, content: str) -> None:
        self.name = name
        self.content = content.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self._lines: dict[int, str] = {}

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.content))]

    def line(self, number: int) -> str:
        if not 1 <= number <= len(self._line_starts):
            return ""
        if number not in self._lines:
            start = self._line_starts[number - 1]
            end = self.content.find("\n", start)
            self._lines[number] = self.content[start : None if end < 0 else end]
        return self._lines[number]

    def offset(self, line: int, column: int = 0) -> int:
        """The offset of a line that is counted from 1, and a column that is counted from 0."""
        return self._line_starts[min(line, len(self._line_starts)) - 1] + column

    def position(self, start: int, end: int = 0) -> Position:
        number = bisect_right(self._line_starts, start)
        column = start - self._line_starts[number - 1] + 1
        line = self.line(number)
        width = max(1, min(end - start, len(line) - column + 1))
        return Position(self.name, number, column, width, line)


class Mark(NamedTuple):
    """Some characters of a file that is not read as a job, such as a script or a Dockerfile."""

    text: Text
    start: int
    end: int = 0

    def position(self) -> Position:
        return self.text.position(self.start, self.end)


def read_text(path: Path, name: str = "") -> Text:
    name = name or str(path)
    try:
        raw = read_at_most(path, MAX_FILE_BYTES)
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from error
    if raw is None:
        hint = "keep large values in a file of their own, and pass that as an input"
        raise InvalidJob.at(Position(name), "file-limit", "the file is larger than 10 MB", hint)
    encoding = json.detect_encoding(raw)
    try:
        return Text(name, raw.decode(encoding))
    except UnicodeDecodeError as error:
        raw = error.object  # What `error.start` counts in: it lacks UTF-8's byte order mark.
        before = Text(name, raw[: error.start].decode(encoding, "replace"))
        whole = Text(name, raw.decode(encoding, "replace"))
        remember_secrets(whole)
        position = whole.position(len(before.content))
        message = f"the file is not UTF-8 text: it has the byte 0x{raw[error.start]:02X} here"
        raise InvalidJob.at(position, "file-encoding", message, "save it as UTF-8") from error


def encoded_like(original: bytes, content: str) -> bytes:
    """The content in the encoding of the original, and with its byte order mark if it has one."""
    encoding = json.detect_encoding(original)
    if encoding in ("utf-16", "utf-32"):  # These would write this machine's byte order.
        order = "le" if original.startswith(b"\xff\xfe") else "be"
        return f"\ufeff{content}".encode(f"{encoding}-{order}")
    return content.encode(encoding)


def remember_secrets(text: Text) -> None:
    """Hides a file's secrets before it is parsed, since a broken file is quoted too.

    Only its start is searched, so that a huge one is refused quickly.
    """
    remember_those_in(text.content[:_SEARCHED_CHARACTERS])


def nearby_name(path: Path, *, besides: str = "") -> str | None:
    """A "did you mean" for a path that does not exist. `besides` is the file that names it."""
    try:
        names = [entry.name for entry in path.parent.iterdir()]
    except (OSError, ValueError):
        return None
    # Without the endings, which would make any two short YAML files look alike.
    stems = {Path(name).stem for name in names if name != Path(besides).name}
    near = closest(path.stem, stems, cutoff=0.65)
    alike = [name for name in names if Path(name).stem == near and name != Path(besides).name]
    return did_you_mean(path.name, alike) if alike else None


def _unreadable(path: Path, error: Exception) -> InvalidJob:
    if isinstance(error, FileNotFoundError):
        message = f"no such file: {shown(path)}"
        hint = nearby_name(path) or "check the path, or start a job with `amlio init`"
    elif isinstance(error, IsADirectoryError):
        message, hint = f"{shown(path)} is a folder", "name the job file in it"
    else:
        message = f"cannot read the file: {getattr(error, 'strerror', error)}"
        hint = "check its path and permissions"
    return InvalidJob.at(Position(str(path)), "unreadable-file", message, hint)
