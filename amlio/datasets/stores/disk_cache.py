"""A bounded folder of entries, which the processes of one user share.

Reading takes no lock. Each entry carries a checksum, so one that is torn, cut short or still being
written is simply a miss, and no temporary file is needed. Whoever adds or removes an entry holds
the lock on the ledger, which counts the bytes in use. It goes up before a file is written and down
after one is removed, so a kill can only leave it too high, and the next survey corrects that.
"""

import hashlib
import heapq
import os
import re
import stat
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from amlio.datasets.errors import reason
from amlio.datasets.stores.base import Bytes
from amlio.datasets.stores.cache_files import (
    HEADER_BYTES,
    PAGE_BYTES,
    cost_of_file,
    cost_of_size,
    locked,
    read_count,
    read_entry,
    remove_entry,
    remove_quietly,
    write_count,
    write_entry,
)
from amlio.diagnostics import shown
from amlio.diagnostics.reporter import Reporter

_OWNER_DIGITS = 8
_ENTRY = re.compile(r"[0-9a-f]{8}-[0-9a-f]{32}")
_LEDGER, _CLAIM = "ledger", ".claim"
_EMPTY_BYTES = 4 * PAGE_BYTES  # The ledger, and the folders themselves.
_ABANDONED_NS = 600 * 10**9
_SECONDS_BETWEEN_SURVEYS = 60
_MOST_VICTIMS = 2**17
_MOST_LEFT_FREE = 2**30


class _Found(NamedTuple):
    """An entry, in the order of eviction: other datasets' first, and then the longest unused."""

    is_own: bool
    used_ns: int
    name: str


class DiskCache:
    """One loader's use of the cache.

    It evicts only entries that nobody has used since it began to read, and those of other datasets
    that have long been idle. If there are none, it adds nothing. An epoch that is too large for the
    cache therefore hits the same part of it every time, where plain LRU would never hit.
    """

    def __init__(self, folder: Path, size: int) -> None:
        self._given, self._size = folder, size
        self._folder = os.path.join(folder, f"amlio-{os.getuid()}")
        self._owners: set[str] = set()
        self._began_ns = 0
        self._is_readable = self._is_writable = False
        self._victims: list[_Found] = []
        self._next_survey = 0.0
        self._was_refused = False
        self._beginning, self._first_note = threading.Lock(), threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return DiskCache, (self._given, self._size)

    @property
    def has_room(self) -> bool:
        """Whether a new entry is likely to be kept."""
        is_full = self._was_refused and time.monotonic() < self._next_survey
        return self._is_writable and not is_full

    def name(self, owner: str, *key: object) -> str:
        """An entry's name. It is all digests, since a URL may hold a secret."""
        prefix = _digest(owner)[:_OWNER_DIGITS]
        self._owners.add(prefix)
        return f"{prefix}-{_digest((owner, *key))[:32]}"

    def get(self, name: str) -> memoryview | None:
        self._begin()
        return read_entry(self._path(name)) if self._is_readable else None

    def put(self, name: str, data: Bytes) -> None:
        self.update(name, lambda _: data)

    def update(self, name: str, change: Callable[[memoryview | None], Bytes]) -> None:
        """Replaces an entry with what `change` makes of it, if room can be found for that."""
        self._begin()
        if not self._is_writable:
            return
        path = self._path(name)
        with self._giving_up_on_failure(), self._ledger() as ledger:
            data = change(read_entry(path))
            cost = cost_of_size(HEADER_BYTES + len(data))
            if _EMPTY_BYTES + cost > self._size:
                return
            growth = cost - cost_of_file(path)
            used = self._used(ledger)
            limit = self._limit(ledger, used, growth)
            used = self._make_room(used, limit - growth)
            self._was_refused = used + growth > limit
            if self._was_refused:
                write_count(ledger, used)
            else:
                write_count(ledger, used - remove_entry(path) + cost)
                write_entry(path, data)

    @contextmanager
    def claiming(self, name: str) -> Iterator[None]:
        """Waits for whoever is fetching this entry. Look for it again before you fetch it."""
        with ExitStack() as stack:
            if self._is_writable:
                path = self._path(name + _CLAIM)
                with suppress(OSError):  # At worst it is fetched twice.
                    stack.enter_context(locked(path))
                    stack.callback(remove_quietly, path)
            yield

    def _begin(self) -> None:
        """Opens the cache at its first use. A loader may be made long before, or elsewhere."""
        with self._beginning:
            if self._began_ns:
                return
            self._began_ns, self._is_writable = time.time_ns(), True
            with self._giving_up_on_failure(), self._ledger() as ledger:
                self._remove_dead_claims()
                # It may have been filled under a larger size.
                write_count(ledger, self._make_room(self._survey(), self._size))

    @contextmanager
    def _giving_up_on_failure(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            pass  # Someone is deleting the folder. The next entry makes it again.
        except OSError as error:
            self._is_writable = False
            self._note_once(error.strerror or reason(error))

    def _note_once(self, cause: str) -> None:
        if self._first_note.acquire(blocking=False):
            where = shown(str(self._given))
            Reporter().note(f"the cache in {where} cannot grow ({cause}); the rest is fetched")

    @contextmanager
    def _ledger(self) -> Iterator[int]:
        """Locks the ledger. Checks the folder each time, since it may be deleted while in use."""
        if not os.path.lexists(self._folder):
            self._make_folder()
        found = os.lstat(self._folder)
        self._is_readable = stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid()
        if not self._is_readable:
            raise PermissionError(f"{os.path.basename(self._folder)} is not a folder of this user")
        if found.st_mode & 0o077:
            os.chmod(self._folder, found.st_mode & 0o700)
        with locked(self._path(_LEDGER)) as ledger:
            yield ledger

    def _make_folder(self) -> None:
        try:
            self._given.mkdir(0o700, parents=True, exist_ok=True)
        except FileNotFoundError as error:  # As under /proc. It must not pass for a deletion.
            raise OSError(error.strerror) from None
        Path(self._folder).mkdir(0o700, exist_ok=True)

    def _used(self, ledger: int) -> int:
        count = read_count(ledger)
        return self._survey() if count is None else count

    def _limit(self, ledger: int, used: int, cost: int) -> int:
        """The size, or less if the disk would otherwise have no space left for checkpoints."""
        disk = os.fstatvfs(ledger)
        if not disk.f_blocks:  # Some mounts tell no size.
            return self._size
        left_free = min(disk.f_blocks * disk.f_frsize // 20, _MOST_LEFT_FREE)
        on_disk = used + disk.f_bavail * disk.f_frsize - left_free
        if on_disk >= min(used + cost, self._size):
            return self._size
        self._note_once("the disk is nearly full")
        return on_disk

    def _make_room(self, used: int, most: int) -> int:
        """Evicts until at most so many bytes are in use, if it may. Gives how many then are."""
        while used > most:
            if self._victims:
                victim = self._victims.pop()
                used -= remove_entry(self._path(victim.name), victim.used_ns)
            elif time.monotonic() >= self._next_survey:
                used = self._survey()
            else:
                break
        return used

    def _survey(self) -> int:
        """Counts the bytes in use, and lists what may be evicted."""
        used, entries, last_use = _EMPTY_BYTES, [], dict[str, int]()
        started = time.monotonic()
        for name in filter(_ENTRY.fullmatch, os.listdir(self._folder)):
            with suppress(FileNotFoundError):
                status, owner = os.lstat(self._path(name)), name[:_OWNER_DIGITS]
                used += cost_of_size(status.st_size)
                last_use[owner] = max(last_use.get(owner, 0), status.st_mtime_ns)
                entries.append(_Found(owner in self._owners, status.st_mtime_ns, name))
        now = time.time_ns()

        def may_go(entry: _Found) -> bool:
            is_abandoned = last_use[entry.name[:_OWNER_DIGITS]] < now - _ABANDONED_NS
            is_in_use = self._began_ns <= entry.used_ns <= now  # A clock may have been set back.
            return not is_in_use or (is_abandoned and not entry.is_own)

        self._victims = heapq.nsmallest(_MOST_VICTIMS, filter(may_go, entries))[::-1]
        pause = max(_SECONDS_BETWEEN_SURVEYS, 100 * (time.monotonic() - started))
        has_more = len(self._victims) == _MOST_VICTIMS
        self._next_survey = 0 if has_more else time.monotonic() + pause
        return used

    def _remove_dead_claims(self) -> None:
        for name in os.listdir(self._folder):
            if name.endswith(_CLAIM) and _ENTRY.fullmatch(name.removesuffix(_CLAIM)):
                with suppress(OSError), locked(self._path(name), wait=False):
                    os.unlink(self._path(name))

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, name)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
