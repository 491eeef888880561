"""The files that one piece of work adds on its way to a commit.

Each has the writer's token in its name, and the writer has a lease while it works. That is how
`gc` tells work in progress from what a dead writer left.
"""

import hashlib
import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import pyarrow as pa

from amlio.datasets.errors import DatasetError
from amlio.datasets.format import expiry, ledgers
from amlio.datasets.format.documents import damaged, dump_document, read_document
from amlio.datasets.format.filling import Filling
from amlio.datasets.format.leases import (
    TOKEN,
    lease_file,
    new_token,
    revocation_file,
    take_lease,
)
from amlio.datasets.format.repository import Repository
from amlio.datasets.format.segments import dump_table
from amlio.datasets.stores import Bytes, Store
from amlio.datasets.values.encoded import Encoded
from amlio.diagnostics import AmlioError

_FIRST_RESERVATION = 1024

Manifest = dict[str, dict[str, Any]]
"""The size and SHA-256 of each file, by name."""


def manifest_file(token: str) -> str:
    return f"manifests/{token}.json"


def read_manifest(store: Store, token: str) -> Manifest:
    if not TOKEN.fullmatch(token):
        raise damaged(store, manifest_file(token))
    manifest: Manifest = read_document(store, manifest_file(token), "files")["files"]
    return manifest


class Writer:
    def __init__(
        self, repository: Repository, *, base: str | None, token: str | None = None
    ) -> None:
        """`base`: the commit that it builds on, if any. `token`: of work that has its lease."""
        self.repository, self._store = repository, repository.store
        self.token = token or new_token()
        self.manifest: Manifest = {}
        self._has_lease = token is not None
        self._is_first = base is None and token is None  # It makes a dataset's first commit.
        self._pinned = {base} if base else set()
        self._filling = Filling(repository.unwritten, self._new_chunk_name, self._write)
        self._next_id = self._end_id = self._reserved = 0
        self._offered: set[str] = set()
        self._adopted: set[str] = set()
        self._process = os.getpid()
        self._leasing = threading.RLock()  # Chunks are written on threads.

    @property
    def is_inherited(self) -> bool:
        """After a fork, the token, the lease and the reserved ids are still the parent's."""
        return self._process != os.getpid()

    def hold(self) -> None:
        """Takes the lease, if the writer has none yet. Raises if its base has expired."""
        with self._leasing:
            if not self._has_lease:
                self.pin([])

    def pin(self, commit_ids: Iterable[str]) -> None:
        """Keeps these commits too from expiring until the writer is released."""
        with self._leasing:
            pinned = self._pinned.union(commit_ids)
            try:
                take_lease(self._store, self.token, outlives_process=False, commits=pinned)
                claimed = self._pinned if self._has_lease else set()
                expiry.claim(self._store, pinned - claimed)
            except BaseException:
                if not self._has_lease:
                    self._drop_lease()
                raise
            self._pinned, self._has_lease = pinned, True
            self._is_first = self._is_first and not pinned

    def pin_head(self, branch: str) -> ledgers.Entry:
        """Returns the branch's latest entry, and keeps its commit from expiring."""
        while True:
            head = self.repository.head(branch)
            try:
                if head.value and not (self._has_lease and head.value in self._pinned):
                    self.pin([head.value])
                return head
            except expiry.ExpiredCommit:
                if self.repository.head(branch) == head:
                    raise

    def new_ids(self, count: int) -> range:
        # Of two first writers only one can commit, so they need not agree on ids.
        if self._next_id + count > self._end_id and not self._is_first:
            wanted = max(_FIRST_RESERVATION, self._reserved, count)
            self._next_id = self._reserve(wanted)
            self._end_id, self._reserved = self._next_id + wanted, self._reserved + wanted
        self._next_id += count
        return range(self._next_id - count, self._next_id)

    def add(self, key: object, column: str, value: Encoded) -> dict[str, Any]:
        return self._filling.add(key, column, value)

    def write_table(self, table: pa.Table) -> tuple[str, int]:
        name, content = self._new_name("index", "parquet"), dump_table(table)
        self._write(name, content)
        return name, len(content)

    def flush(self) -> None:
        self._filling.flush()

    def prepare_commit(self, index_files: set[str]) -> None:
        """Stores the open chunks, and the manifest of the files that the commit adds."""
        self.flush()
        self.hold()
        self.require_unrevoked()  # Or a kill could leave a commit whose files are long gone.
        if self._is_first:
            self._reserve(self._next_id)
        # Those of an earlier attempt stay, since it may have succeeded without an answer.
        self._offered |= {n for n in self.manifest if n in index_files or n.endswith(".tar")}
        files = {name: self.manifest[name] for name in sorted(self._offered)}
        self._store.write(manifest_file(self.token), dump_document({"files": files}))

    def is_revoked(self) -> bool:
        """Whether `gc` has given up on this writer.

        Ask after writing the commit: `gc` revokes first, and looks for commits second.
        """
        return any(self._store.has(revocation_file(each)) for each in (self.token, *self._adopted))

    def require_unrevoked(self) -> None:
        if self.is_revoked():
            raise DatasetError(
                "`gc` took these changes for abandoned, and removed their files",
                "call reset() and make them again; give gc a longer --older-than",
            )

    def adopt(self, token: str, files: Manifest) -> None:
        """Lets the commit take chunks that workers wrote under another token."""
        self._adopted.add(token)
        self._offered |= files.keys()
        self.manifest |= files

    def release(self) -> None:
        """Gives up the lease. Files that no commit has taken are left to `gc`."""
        if self.is_inherited:
            return
        self._filling.discard()
        if self._has_lease:
            self._drop_lease()

    def abandon(self) -> None:
        """Removes the writer's files, but for those that a commit may have taken."""
        if self.is_inherited:
            return
        self._filling.discard()
        with suppress(AmlioError):
            for name in self.manifest.keys() - self._offered:
                self._store.delete(name)
        self.release()

    def _drop_lease(self) -> None:
        with suppress(AmlioError):
            self._store.delete(lease_file(self.token))
        self._has_lease = False

    def _reserve(self, wanted: int) -> int:
        while True:
            entry = ledgers.latest(self._store, "ids")
            if ledgers.advance(self._store, "ids", entry, (entry.value or 0) + wanted):
                return int(entry.value or 0)

    def _write(self, name: str, content: Bytes) -> None:
        self.hold()
        self._store.write(name, content)
        self.manifest[name] = {"bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}

    def _new_chunk_name(self) -> str:
        return self._new_name("chunks", "tar")

    def _new_name(self, folder: str, extension: str) -> str:
        return f"{folder}/{self.token}-{os.urandom(6).hex()}.{extension}"
