"""One dataset's files: its commits, the names for them, and the data that they point to."""

import re
import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow as pa

from amlio.datasets.errors import DatasetError
from amlio.datasets.format import expiry, leases, ledgers
from amlio.datasets.format.chunks import Pointer, Tar
from amlio.datasets.format.commits import ID_LENGTH, Record, Segment, data_file
from amlio.datasets.format.expiry import Node, Tombstone
from amlio.datasets.format.segments import read_segment
from amlio.datasets.stores import Bytes, Store
from amlio.datasets.values.columns import Columns
from amlio.diagnostics import AmlioError, did_you_mean, shown

MAIN = "main"
BRANCHES, TAGS = "branches", "tags"
FOLDERS = (BRANCHES, TAGS, "chunks", "commits", "ids", "index", "manifests", "views", "writers")
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}(?<!\.)(?<!\.json)")
_CACHE_BYTES = 256 * 2**20


class Repository:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.unwritten: dict[str, Tar] = {}
        """Chunks that this process is still filling or writing."""
        self._segments: OrderedDict[tuple[Segment, tuple[str, ...]], pa.Table] = OrderedDict()
        self._cached_bytes = 0
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Repository, (self.store,), {"unwritten": self.unwritten}

    def read_chunk(
        self, name: str, start: int, length: int, values: Sequence[Pointer] = ()
    ) -> Bytes:
        """Reads a range of a chunk. Given its `values`, a cache may skip the bytes between them."""
        tar = self.unwritten.get(name)
        # After a fork or a pickle, this may be only the start of what its writer has committed.
        if tar is not None and start + length <= tar.size:
            return tar.read(start, length)
        return self.store.read(data_file(name), start, length)

    def cached_segment(self, segment: Segment, columns: Columns) -> pa.Table:
        key = segment, tuple(columns)
        with self._lock:
            if key not in self._segments:
                self._segments[key] = read_segment(self.store, segment, columns)
                self._cached_bytes += self._segments[key].nbytes
            self._segments.move_to_end(key)
            while self._cached_bytes > _CACHE_BYTES and len(self._segments) > 1:
                _, oldest = self._segments.popitem(last=False)
                self._cached_bytes -= oldest.nbytes
            return self._segments[key]

    def commit(self, commit_id: str) -> Record:
        node = self.node(commit_id)
        if isinstance(node, Tombstone):
            raise expiry.expired(self.store, commit_id)
        return node

    def node(self, commit_id: str) -> Node:
        """A commit or, if it has expired, its place in the history."""
        return expiry.read_node(self.store, commit_id)

    def commit_ids(self) -> Iterator[str]:
        for file in self.store.files("commits"):
            if found := re.fullmatch(r"commits/([0-9a-f]+)\.json", file.name):
                yield found[1]

    def head(self, name: str, kind: str = BRANCHES) -> ledgers.Entry:
        return ledgers.latest(self.store, f"{kind}/{name}") if is_name(name) else ledgers.Entry()

    def move(self, name: str, after: ledgers.Entry, to: str | None, kind: str = BRANCHES) -> bool:
        """Points a branch or tag at a commit. Returns False if someone else moved it first.

        A lease must keep `to` from expiring. None deletes the name.
        """
        return ledgers.advance(self.store, f"{kind}/{name}", after, to)

    @contextmanager
    def pinning(self, commit_ids: Iterable[str]) -> Iterator[None]:
        """Keeps the commits from expiring during the block. Raises if it is too late for that."""
        token, pinned = leases.new_token(), set(commit_ids)
        try:
            leases.take_lease(self.store, token, outlives_process=False, commits=pinned)
            expiry.claim(self.store, pinned)
            yield
        finally:
            with suppress(AmlioError):
                self.store.delete(leases.lease_file(token))

    def names(self, kind: str) -> dict[str, str]:
        entries = ledgers.all_latest(self.store, kind)
        return {name: entry.value for name, entry in entries.items() if entry.value}

    def add_name(self, kind: str, name: str, commit_id: str) -> None:
        check_name(name)
        other_kind = TAGS if kind == BRANCHES else BRANCHES
        entry = self.head(name, kind)
        if not entry.value and not self.head(name, other_kind).value:
            with self.pinning([commit_id]):
                if self.move(name, entry, commit_id, kind):
                    return
        raise DatasetError(f"a branch or tag is called {shown(name)}", "choose another name")

    def remove_name(self, kind: str, name: str) -> None:
        if (kind, name) == (BRANCHES, MAIN):
            raise DatasetError("the branch 'main' cannot be deleted", "name another branch")
        entry = self.head(name, kind)
        if not entry.value:
            hint = did_you_mean(name, self.names(kind)) or "check the name"
            raise DatasetError(f"{shown(name)} is not among the {kind}", hint)
        if not self.move(name, entry, None, kind):
            raise DatasetError(f"someone has just changed {shown(name)}", "look, and try again")

    def resolve(self, revision: str) -> Record:
        """The commit that a branch, a tag or the start of an id names, perhaps with `~N`."""
        name, tilde, steps = str(revision).partition("~")
        if not re.fullmatch(r"\d{0,9}", steps):
            raise self._unknown(revision)
        node = self.node(self.head(name).value or self.head(name, TAGS).value or self._id(name))
        generations = int(steps or 1) if tilde else 0
        for _ in range(generations):
            if not node.parents:
                message = f"{shown(revision)} lies before the first commit"
                raise DatasetError(message, "`amlio dataset log` lists the commits")
            node = self.node(node.parents[0])
        if isinstance(node, Tombstone):
            raise expiry.expired(self.store, node.id)
        return node

    def require_dataset(self) -> None:
        if not self.head(MAIN).value:
            hint = "check the path, or make one with `amlio dataset pack`"
            raise DatasetError(f"there is no dataset at {shown(self.store.label)}", hint)

    def require_room(self) -> None:
        """Raises unless a new dataset can go here. What a killed attempt left is no obstacle."""
        where = shown(self.store.label)
        if self.head(MAIN).value:
            hint = "choose another place, or add to it with `amlio dataset commit`"
            raise DatasetError(f"there is a dataset at {where} already", hint)
        is_file = self.store.folder is not None and self.store.folder.is_file()
        if is_file or any(f.name.partition("/")[0] not in FOLDERS for f in self.store.files()):
            raise DatasetError(f"{where} is not an empty folder", "choose a new or empty one")

    def _id(self, start: str) -> str:
        found = []
        if re.fullmatch(rf"[0-9a-f]{{4,{ID_LENGTH}}}", start):
            found = [each for each in self.commit_ids() if each.startswith(start)]
        if len(found) > 1:
            raise DatasetError(f"several commits start with {shown(start)}", "give more of the id")
        if not found:
            raise self._unknown(start)
        return found[0]

    def _unknown(self, revision: str) -> DatasetError:
        self.require_dataset()
        known = self.names(BRANCHES) | self.names(TAGS)
        hint = did_you_mean(revision, known) or "`amlio dataset info` lists branches and tags"
        return DatasetError(f"no branch, tag or commit is called {shown(revision)}", hint)


def is_name(name: object) -> bool:
    return isinstance(name, str) and all(map(_NAME.fullmatch, name.split("/")))


def check_name(name: str) -> None:
    if not is_name(name):
        hint = "use letters, digits, '_', '-' and '.', with '/' between words"
        raise DatasetError(f"{shown(name)} cannot be a name", hint)
