"""What the data runtime's logs say went wrong, and the fix in amlio's terms."""

import math
import re
import statistics
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from amlio.advise.diagnose.findings import Diagnosed
from amlio.advise.diagnose.prefetch_fixes import SlowMount
from amlio.advise.diagnose.runtime_scan import LogScan, Seen, Session, Sighting
from amlio.backends import Log
from amlio.diagnostics import count, shown
from amlio.vocabulary.settings import BY_VARIABLE, human_size

_MANY_FILES, _SMALL_FILE, _FEW_THREADS = 100, 2**20, 16
_MANY_FOLDERS, _SLOW_LISTING_SECONDS = 500, 10
_STRAGGLER_FACTOR, _STRAGGLER_SECONDS = 2, 5
_USUAL_NAME = re.compile(r"^(rslex|data-capability)|\.log(\.[\d-]+)?$")
_MOST_EVIDENCE, _MOST_ROWS = 3, 2000

_PACKING = "pack the files with `amlio dataset pack`, or use premium storage"
_FIXES = {
    "throttled": "spread the load over more accounts with `replicas` (`amlio replicate` makes "
    "them, `amlio plan` says how many), pack small files, or ask Azure support for a higher limit",
    "access-denied": "set `identity: {type: user_identity}`, or give the compute's managed "
    "identity the Storage Blob Data Reader role on the account; check the account's firewall",
    "write-denied": "give the identity that the job runs as the Storage Blob Data Contributor role "
    "on the account, or put the output's `path` on another datastore",
    "cannot-mount": "copy the file to a datastore, and put that in the input's `path`",
    "not-found": "correct the input's `path`, and its `type`: uri_file or uri_folder",
    "bad-setting": "set it under `amlio.settings`, which converts units and checks the value",
    "disk-full": "mount in place of `download`; stream with `profile: sequential`; limit "
    "`amlio.settings.cache_size`; write only to declared outputs; or take a VM with a larger disk",
    "low-parallelism": "add `profile: download-many` to the input",
    "slow-listing": "keep fewer folders, or use `amlio dataset pack`; list with os.scandir, not "
    "os.listdir",
    "small-files": f"{_PACKING}; to mount them as they are, choose `profile: small-files` or "
    "`multi-epoch`",
    "straggler": "check that the node's copy is in the same region and not throttled; spread ranks "
    "with `replicas`; if it is always one node, have Azure replace it",
}
# Gravest first, since the first seen of a kind gives the message.
_MEANINGS = {
    "throttling": ("throttled", "storage throttled requests until the retries ran out"),
    "gave-up": ("throttled", "storage throttled requests until the retries ran out"),
    "retry": ("throttled", "storage throttled requests, which were retried after a delay"),
    "authentication": ("access-denied", "storage refused the job's identity"),
    "forbidden": ("access-denied", "storage refused the job's identity"),
    "write-denied": ("write-denied", "storage does not let the job's identity write an output"),
    "no-length": (
        "cannot-mount",
        "the web server gives no Content-Length, so its file cannot be mounted",
    ),
    "not-found": ("not-found", "a path does not exist in storage"),
    "no-data": ("not-found", "a path does not exist in storage"),
    "out-of-space": ("disk-full", "the node's disk is full"),
    "no-space": ("disk-full", "the node's disk is full"),
    "cache-full": ("disk-full", "a file did not fit the disk cache, and was streamed instead"),
}
_SURVIVABLE = ("retry", "cache-full", "forbidden")


class Throughput(NamedTuple):
    input: str
    node: str
    files: int
    bytes: int
    seconds: float
    first: Sighting


class DataPath:
    """Collects findings from the runtime's logs. Give it each log to `read`, then `finish`."""

    def __init__(self) -> None:
        self.fatal_signals = 0
        """How many of the things seen so far would stop a job."""
        self._slow_mounts: dict[SlowMount, None] = {}
        self._mount_fixes: dict[str, dict[str, None]] = {}
        self._scans: list[LogScan] = []
        self._found: dict[tuple[str, str], Diagnosed] = {}
        self._rows: dict[tuple[str, str], Throughput] = {}
        self._activities: dict[str, dict[str, Seen]] = {}

    def finish(self) -> None:
        for signal, (kind, message) in _MEANINGS.items():
            for seen in filter(None, (scan.signals.get(signal) for scan in self._scans)):
                self._add(kind, message, seen.first, seen.count)
        if ("write-denied", "") in self._found and not self._was_refused_a_read():
            self._found.pop(("access-denied", ""), None)  # Those are the same 403s.
        self._find_stragglers()
        for kind, fixes in self._mount_fixes.items():
            # A mount needs no word on mounting, and `small-files` would take away its cache.
            others = _PACKING if kind == "small-files" else _FIXES[kind]
            fix = "; ".join((*list(fixes)[:_MOST_EVIDENCE], f"or {others}" if fixes else others))
            self._found[kind, ""] = self._found[kind, ""]._replace(fix=fix)

    def take_slow_mounts(self) -> list[SlowMount]:
        """The slow mounts in the logs that were read since the last call."""
        taken, self._slow_mounts = list(self._slow_mounts), {}
        return taken

    def add_fixes(self, slow: SlowMount, fixes: list[str]) -> None:
        """Adds fixes for one slow mount. They go before the general fix for its kind."""
        self._mount_fixes.setdefault(slow.kind, {}).update(dict.fromkeys(fixes))

    def _was_refused_a_read(self) -> bool:
        return any("authentication" in scan.signals for scan in self._scans)

    @property
    def findings(self) -> list[Diagnosed]:
        return sorted(self._found.values(), key=lambda each: list(_FIXES).index(each.kind))

    @property
    def throughput(self) -> list[Throughput]:
        return sorted(self._rows.values())

    def _add(
        self, kind: str, message: str, seen_at: Sighting, times: int = 1, about: str = ""
    ) -> None:
        known = self._found.get((kind, about)) or Diagnosed(kind, message, [], _FIXES[kind], 0)
        if len(known.evidence) < _MOST_EVIDENCE and seen_at.evidence() not in known.evidence:
            known.evidence.append(seen_at.evidence())
        self._found[kind, about] = known._replace(times=known.times + times)

    def read(self, log: Log, chunks: Iterator[bytes]) -> bool:
        """Scans a log, and tells whether the runtime wrote it. If not, chunks may be left."""
        scan = LogScan(log.name)
        for session in scan.sessions(chunks):
            if scan.is_runtime_log:
                self._judge(session)
                self._add_throughput(session, log)
        if not scan.is_runtime_log:
            return False
        self._scans.append(scan)
        self.fatal_signals += sum(signal not in _SURVIVABLE for signal in scan.signals)
        for (variable, value, refused), seen in scan.settings.items():
            if refused or not _is_usable(variable, value):
                message = f"the runtime cannot use {shown(value)} for {variable}"
                if setting := BY_VARIABLE.get(variable):
                    message += f"; amlio.settings.{setting.name} takes {setting.kind.expected}"
                self._add("bad-setting", message, seen.first, seen.count, about=variable)
                self.fatal_signals += 1
        listings = [seen for name, seen in scan.activities.items() if "list" in name.lower()]
        for seen in filter(None, (scan.longest_search, *listings)):
            if seen.value >= _SLOW_LISTING_SECONDS:
                self._add("slow-listing", f"listing the files took {seen.value:,.0f} s", seen.first)
        for name, seen in scan.activities.items():
            self._activities.setdefault(name, {})[_node(log, "")] = seen
        return True

    def _judge(self, session: Session) -> None:
        if (lookups := session.lookups) and lookups.count >= _MANY_FOLDERS:
            message = f"{lookups.count:,} folders or absent files were looked up, one by one"
            self._add("slow-listing", message, lookups.first)
            self._note_slow_mount("slow-listing", session)
        files = sum(each.files for each in session.transfers.values())
        mean = sum(each.bytes for each in session.transfers.values()) / (files or 1)
        if files >= _MANY_FILES and mean < _SMALL_FILE:
            message = (
                f"{files:,} files of {human_size(mean)} on average were fetched, a request each"
            )
            self._add("small-files", message, next(iter(session.transfers.values())).first, files)
            self._note_slow_mount("small-files", session)
            if (at_once := session.parallelism) and at_once.value < _FEW_THREADS:
                message = f"{files:,} files were downloaded only {at_once.value:.0f} at a time"
                self._add("low-parallelism", message, at_once.first)

    def _note_slow_mount(self, kind: str, session: Session) -> None:
        if session.reads_a_mount and len(self._slow_mounts) < _MOST_ROWS:
            folder = min(session.targets) if len(session.targets) == 1 else None
            self._slow_mounts[SlowMount(kind, folder)] = None

    def _add_throughput(self, session: Session, log: Log) -> None:
        groups = {source: [each] for source, each in session.transfers.items()}
        if len(session.targets) == 1 and groups:
            name = PurePosixPath(*session.targets).name.removeprefix("INPUT_")
            groups = {name: list(session.transfers.values())}
        for name, group in groups.items():
            seconds = max(each.end for each in group) - min(each.start for each in group)
            key = name, _node(log, name)
            has_room = key in self._rows or len(self._rows) < _MOST_ROWS
            if math.isfinite(seconds) and seconds > 0 and has_room:
                row = self._rows.get(key) or Throughput(*key, 0, 0, 0, group[0].first)
                self._rows[key] = row._replace(
                    files=row.files + sum(each.files for each in group),
                    bytes=row.bytes + sum(each.bytes for each in group),
                    seconds=row.seconds + seconds,
                )

    def _find_stragglers(self) -> None:
        by_node: dict[str, list[Throughput]] = {}
        for row in self._rows.values():
            by_node.setdefault(row.node, []).append(row)
        # Nodes may read different amounts, so each is timed for the amount that it read.
        totals = {
            node: (sum(row.bytes for row in rows), sum(row.seconds for row in rows))
            for node, rows in by_node.items()
        }
        for node, (size, seconds) in totals.items():
            others = [
                size / their_size * their_seconds
                for other, (their_size, their_seconds) in totals.items()
                if other != node and their_size
            ]
            if message := _lag(node, "fetching", seconds, others):
                self._add("straggler", message, by_node[node][0].first, about=node)
        for name, nodes in self._activities.items():
            for node, seen in nodes.items():
                others = [each.value for other, each in nodes.items() if other != node]
                if message := _lag(node, shown(name), seen.value, others):
                    self._add("straggler", message, seen.first, about=node)


def _lag(node: str, what: str, seconds: float, others: list[float]) -> str | None:
    """A message if the node took much longer than the others."""
    usual = statistics.median(others) if others else math.inf
    if seconds >= max(usual * _STRAGGLER_FACTOR, usual + _STRAGGLER_SECONDS):
        peers = count(len(others), "other")
        took = f"node {shown(node)} took {seconds:,.0f} s for {what}"
        return f"{took}, against {usual:,.0f} s for {peers}"
    return None


def _node(log: Log, input_name: str) -> str:
    """The node that wrote a log: its path, without the parts that name no node."""
    plain = ("system_logs", "data_capability", "artifacts", input_name)
    parts = (part for part in PurePosixPath(log.place).parts if part not in plain)
    return "/".join(filter(None, (_USUAL_NAME.sub("", part).strip("._-") for part in parts)))


def _is_usable(variable: str, value: str) -> bool:
    """False for a zero that the runtime accepts, and on which it then fails or hangs."""
    try:
        if value == "0" and variable in BY_VARIABLE:
            BY_VARIABLE[variable].kind.convert(value)
    except ValueError:
        return False
    return True
