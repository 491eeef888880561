"""Reads the data runtime's logs in bounded memory, keeping only counts and a few lines.

Logs run to gigabytes, so nothing here works line by line: each chunk is searched for literal text.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from amlio.advise.diagnose.chunks import CHUNK_BYTES
from amlio.advise.diagnose.findings import Evidence
from amlio.advise.diagnose.quoting import cut
from amlio.diagnostics import printable, redact

_SNIFFED_BYTES = 4 * CHUNK_BYTES
_LONGEST_LINE, _MOST_KEYS = 65536, 200
_RUNTIME_LINES = {
    b"rslex": re.compile(rb"Z +(?:TRACE|DEBUG|INFO|WARN|ERROR) [^\n]{0,400}?rslex"),
    b"] - ": re.compile(rb",\d{3} \S{1,200}:\d+ \[\d+\] - "),
}
_SESSION = b"initializing Environment"
_THROTTLED = rb".{0,2000}?response_status_code=(?:503|429)"


class _Signal(NamedTuple):
    needle: bytes
    """The literal text that starts it. Looking for that is much faster than for the pattern."""
    pattern: re.Pattern[bytes]


def _signal(needle: bytes, then: bytes = b"") -> _Signal:
    return _Signal(needle, re.compile(re.escape(needle) + then))


_SIGNALS = {
    "retry": _signal(b"retrying after delay ", _THROTTLED),
    "gave-up": _signal(b"ran out of backoff_delays", _THROTTLED),
    "throttling": _signal(b"StreamAccess.Throttling"),
    "forbidden": _signal(b"} status=403", rb"\b"),
    "authentication": _signal(b"StreamAccess.Authentication"),
    "write-denied": _signal(b"WriteStreams.Authentication"),
    "no-length": _signal(b"Content-Length", rb".{1,2} header to be returned"),
    "not-found": _signal(b"StreamAccess.NotFound"),
    "no-data": _signal(b"DataAccessError(NotFound"),
    "out-of-space": _signal(b"WriteStreams.OutOfSpace"),
    "no-space": _signal(b"No space left on device"),
    "cache-full": _signal(b"not enough space in cache"),
}
_SETTING = re.compile(
    rb'Environment variable "(\w{1,99})" has been set '
    rb'(?:to "?([^\s"]{0,99})|but .{0,99}?Value: "(.{0,99}?)" )'
)
_COPIED = re.compile(
    rb"copied file size=(\d{1,18}) \S+ source_resource_id=((?:[^/\s?]{0,99}/){0,5})"
    rb".{0,2000}? duration=(\d{1,9}(?:\.\d{1,12})?)"
)
_TARGET = re.compile(rb"(?:mount created\. mount_point|destination_path)=(\S{1,500})")
_READ_ONLY_MOUNT = re.compile(rb"mount created\. .{0,4000}?mount_mode: ReadOnly")
_PARALLELISM = re.compile(rb"parallelization_degree=(\d{1,6})")
_SEARCH = re.compile(rb"searcher: close time\.busy=\S{1,20} time\.idle=(\d{1,9}(?:\.\d{1,9})?)s")
_FOLDER_LOOKUP = b"} status=404"
_ACTIVITY = re.compile(
    rb"ActivityCompleted: Activity=([^,\n]{1,200}), HowEnded=\w+, "
    rb"Duration=(\d{1,12}(?:\.\d+)?) ?\[ms\]"
)
_TIME = re.compile(rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}")


class Sighting(NamedTuple):
    """A line as it was written. Few become evidence, and hiding secrets takes time."""

    file: str
    line: int
    raw: bytes
    offset: int

    def evidence(self) -> Evidence:
        # Masked before it is cut, so that no part of a secret is left without its name.
        text = redact(self.raw.decode(errors="replace").rstrip())
        return Evidence(self.file, self.line, printable(cut(text, self.offset)))


@dataclass
class Seen:
    """How often a kind of line occurs, its first occurrence, and any number that it gives."""

    count: int
    first: Sighting
    value: float = 0


@dataclass
class Transfers:
    """Whole files that one run of the runtime fetched from one place."""

    first: Sighting
    start: float
    files: int = 0
    bytes: int = 0
    end: float = 0


@dataclass
class Session:
    """One run of the runtime. A log may hold many, and each is judged alone."""

    transfers: dict[str, Transfers] = field(default_factory=dict)
    targets: set[str] = field(default_factory=set)
    reads_a_mount: bool = False
    """Whether it mounted something that cannot be written, as an input is."""
    parallelism: Seen | None = None
    """How many files it downloaded at once."""
    lookups: Seen | None = None
    """Its requests for a name that is a folder, or absent."""


class LogScan:
    def __init__(self, name: str) -> None:
        self.name = name
        self.is_runtime_log = False
        self.signals: dict[str, Seen] = {}
        self.settings: dict[tuple[str, str, bool], Seen] = {}
        """By variable, value, and whether the runtime refused it."""
        self.activities: dict[str, Seen] = {}
        self.longest_search: Seen | None = None
        self._session = Session()
        self._chunk, self._counted_to, self._line = b"", 0, 1

    def sessions(self, chunks: Iterable[bytes]) -> Iterator[Session]:
        """Reads the log. It soon gives up on one that is not the runtime's."""
        read = 0
        for chunk in chunks:
            self._chunk, self._counted_to, first_line = chunk, 0, self._line
            self.is_runtime_log = self.is_runtime_log or has_runtime_line(chunk)
            read += len(chunk)
            if not self.is_runtime_log and read > _SNIFFED_BYTES:
                return
            self._find_signals()
            self._find_settings()
            self._find_longest_search()
            self._find_activities()
            yield from self._find_sessions()
            self._line = first_line + chunk.count(b"\n")
        yield self._session

    def _sighting(self, offset: int) -> Sighting:
        chunk, known = self._chunk, self._counted_to
        self._line += chunk.count(b"\n", known, offset) - chunk.count(b"\n", offset, known)
        self._counted_to = offset
        start = max(chunk.rfind(b"\n", 0, offset) + 1, offset - _LONGEST_LINE)
        line = chunk[start : offset + _LONGEST_LINE].partition(b"\n")[0]
        return Sighting(self.name, self._line, line, offset - start)

    def _find_signals(self) -> None:
        chunk = self._chunk
        for name, (needle, pattern) in _SIGNALS.items():
            if needle in chunk and (first := pattern.search(chunk)):
                if name not in self.signals:
                    self.signals[name] = Seen(0, self._sighting(first.start()))
                self.signals[name].count += len(pattern.findall(chunk, first.start()))

    def _find_settings(self) -> None:
        if b"Environment variable" not in self._chunk:
            return
        for found in _SETTING.finditer(self._chunk):
            value = (found[2] or found[3] or b"").decode(errors="replace")
            key = found[1].decode(), value, found[2] is None
            if key in self.settings:
                self.settings[key].count += 1
            elif len(self.settings) < _MOST_KEYS:
                self.settings[key] = Seen(1, self._sighting(found.start()))

    def _find_longest_search(self) -> None:
        if b"searcher: close" not in self._chunk:
            return
        for found in _SEARCH.finditer(self._chunk):
            seconds = float(found[1])
            longest = self.longest_search.value if self.longest_search else 0
            if seconds > longest:
                self.longest_search = Seen(1, self._sighting(found.start()), seconds)

    def _find_activities(self) -> None:
        if b"ActivityCompleted" not in self._chunk:
            return
        for found in _ACTIVITY.finditer(self._chunk):
            name, seconds = found[1].decode(errors="replace"), float(found[2]) / 1000
            known = self.activities.get(name)
            is_longer = known is not None and seconds > known.value
            is_new = known is None and len(self.activities) < _MOST_KEYS
            if is_longer or is_new:
                self.activities[name] = Seen(1, self._sighting(found.start()), seconds)

    def _find_sessions(self) -> Iterator[Session]:
        start = 0
        while (end := self._chunk.find(_SESSION, start)) >= 0:
            self._add_to_session(start, end)
            yield self._session
            self._session, start = Session(), end + len(_SESSION)
        self._add_to_session(start, len(self._chunk))

    def _add_to_session(self, start: int, end: int) -> None:
        chunk, session = self._chunk, self._session
        for marker in (b"mount created.", b"destination_path="):
            at = chunk.find(marker, start, end)
            while at >= 0 and len(session.targets) < 2 and (found := _TARGET.match(chunk, at)):
                session.targets.add(found[1].decode(errors="replace"))
                at = chunk.find(marker, found.end(), end)
        if session.targets and not session.reads_a_mount:
            session.reads_a_mount = bool(_READ_ONLY_MOUNT.search(chunk, start, end))
        if not session.parallelism and (found := _PARALLELISM.search(chunk, start, end)):
            session.parallelism = Seen(1, self._sighting(found.start()), int(found[1]))
        if lookups := chunk.count(_FOLDER_LOOKUP, start, end):
            if session.lookups is None:
                session.lookups = Seen(0, self._sighting(chunk.find(_FOLDER_LOOKUP, start)))
            session.lookups.count += lookups
        self._add_transfers(start, end)

    def _add_transfers(self, start: int, end: int) -> None:
        chunk, session = self._chunk, self._session
        files: Counter[bytes] = Counter()
        sizes: dict[bytes, int] = defaultdict(int)
        first: dict[bytes, re.Match[bytes]] = {}
        last = {}
        for found in _COPIED.finditer(chunk, start, end):
            source = found[2]
            files[source] += 1
            sizes[source] += int(found[1])
            first.setdefault(source, found)
            last[source] = found
        for source, found in first.items():
            key = source.decode(errors="replace")
            if key not in session.transfers and len(session.transfers) >= _MOST_KEYS:
                key = "others"
            if key not in session.transfers:
                began = self._time(found.start()) - float(found[3])
                session.transfers[key] = Transfers(self._sighting(found.start()), began)
            transfers = session.transfers[key]
            transfers.files += files[source]
            transfers.bytes += sizes[source]
            transfers.end = max(transfers.end, self._time(last[source].start()))

    def _time(self, offset: int) -> float:
        """The time stamp of the line that holds the offset, or NaN if that was cut off."""
        found = _TIME.search(self._chunk, self._chunk.rfind(b"\n", 0, offset) + 1, offset)
        if found is None:
            return float("nan")
        try:
            return datetime.fromisoformat(f"{found[0].decode()}+00:00").timestamp()
        except ValueError:
            return float("nan")


def has_runtime_line(chunk: bytes) -> bool:
    return any(needle in chunk and line.search(chunk) for needle, line in _RUNTIME_LINES.items())
