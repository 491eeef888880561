"""Keeps the parts of a log that can say why it ended, in bounded memory.

What stops a process is the last thing that it prints, so that is the log's end. The tracebacks
before it are kept too, since other ranks may print much after one has died.
"""

from collections import deque
from collections.abc import Iterator

_KEPT_BYTES = 4 * 2**20
_LINE_END_BYTES = 2048
"""Of a longer line, this much of each end is kept."""
_TRACEBACK = b"Traceback (most recent call last)"
_LINES_BEFORE, _LINES_AFTER = 3, 150
_MOST_TRACEBACKS, _MOST_OLDER_TRACEBACKS = 200, 8
_BYTES_PER_LINE = 256
"""With the number of lines asked for, this bounds what is returned when lines are long."""

RawLines = dict[int, bytes]
"""By line number."""


class Tail:
    def __init__(self) -> None:
        self._kept = bytearray()
        self._first_number = 1
        self._older: deque[RawLines] = deque(maxlen=_MOST_OLDER_TRACEBACKS)

    def add(self, chunk: bytes) -> None:
        self._kept += chunk if b"\n" in chunk else _clipped(chunk)
        if len(self._kept) > 2 * _KEPT_BYTES:
            self._drop(self._kept.rfind(b"\n", 0, len(self._kept) - _KEPT_BYTES) + 1)

    def last_lines(self, count: int) -> RawLines:
        kept, room = self._kept, count * _BYTES_PER_LINE
        lines: RawLines = {}
        end = len(kept) - kept.endswith(b"\n")
        number = self._first_number + kept.count(b"\n", 0, end)
        while end >= 0 and len(lines) < count and room > 0:
            start = kept.rfind(b"\n", 0, end) + 1
            lines[number] = _clipped(kept[start:end])
            room -= len(lines[number])
            end, number = start - 1, number - 1
        return lines

    def has_near_its_end(self, text: bytes, distance: int) -> bool:
        return self._kept.find(text, max(0, len(self._kept) - distance)) >= 0

    def lines_around_tracebacks(self) -> RawLines:
        lines = {number: line for window in self._older for number, line in window.items()}
        number, counted_to = self._first_number, 0
        for offset in sorted(self._last_tracebacks()):
            number += self._kept.count(b"\n", counted_to, offset)
            counted_to = offset
            lines |= self._around(offset, number)
        return lines

    def _last_tracebacks(self) -> Iterator[int]:
        offset = len(self._kept)
        for _ in range(_MOST_TRACEBACKS):
            offset = self._kept.rfind(_TRACEBACK, 0, offset)
            if offset < 0:
                return
            yield offset

    def _drop(self, size: int) -> None:
        offset = self._kept.rfind(_TRACEBACK, 0, size)
        if offset >= 0:
            number = self._first_number + self._kept.count(b"\n", 0, offset)
            self._older.append(self._around(offset, number))
        self._first_number += self._kept.count(b"\n", 0, size)
        del self._kept[:size]

    def _around(self, offset: int, number: int) -> RawLines:
        """The lines about the one that holds the offset, and has that number."""
        kept, lines, room = self._kept, {}, _LINES_AFTER * _BYTES_PER_LINE
        start, last = kept.rfind(b"\n", 0, offset) + 1, number + _LINES_AFTER
        for _ in range(_LINES_BEFORE):
            if start:
                start, number = kept.rfind(b"\n", 0, start - 1) + 1, number - 1
        while start < len(kept) and number <= last and room > 0:
            end = kept.find(b"\n", start)
            end = len(kept) if end < 0 else end
            lines[number] = _clipped(kept[start:end])
            room -= len(lines[number])
            start, number = end + 1, number + 1
        return lines


def _clipped(line: bytes | bytearray) -> bytes:
    if len(line) <= 2 * _LINE_END_BYTES:
        return bytes(line)
    # A word that was cut goes whole, since it may be the rest of a secret whose name is gone.
    ending = line[-_LINE_END_BYTES:].partition(b" ")[2]
    return bytes(line[:_LINE_END_BYTES] + b" ... " + ending)
