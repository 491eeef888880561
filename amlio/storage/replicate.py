"""Makes one tree hold the same files as another, or tells how they differ."""

import threading
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

from amlio.diagnostics import AmlioError, shown
from amlio.diagnostics.reporter import Advance
from amlio.storage.parallel import WORKERS, in_parallel
from amlio.storage.trees import Entry, LocalTree, Tree, md5_of

if TYPE_CHECKING:
    from amlio.storage.blobs import BlobTree


class Outcome(Enum):
    COPIED = "copied"
    REPLACED = "replaced"
    SAME = "same"
    MISSING = "missing"
    DIFFERENT = "different"
    EXTRA = "extra"


class Replication(NamedTuple):
    source: "LocalTree | BlobTree"
    files: list[Entry]
    check_only: bool = False
    overwrite: bool = False
    workers: int = WORKERS

    def to(self, destination: "LocalTree | BlobTree", advance: Advance) -> dict[Outcome, list[str]]:
        """Names by outcome. It keeps no state of its own: what is there is what was done."""
        present = {entry.name: entry for entry in destination.entries()}
        if not present and not self.check_only and not isinstance(destination, LocalTree):
            destination.create_container()
        stopped = threading.Event()

        def handle(entry: Entry) -> tuple[Outcome, str]:
            transfer = _Transfer(self, destination, entry, advance, stopped)
            outcome = transfer.run(present.get(entry.name))
            advance(entry.size - transfer.reported)
            return outcome, entry.name

        outcomes: dict[Outcome, list[str]] = {outcome: [] for outcome in Outcome}
        for outcome, name in in_parallel(handle, self.files, self.workers, stopped):
            outcomes[outcome].append(name)
        outcomes[Outcome.EXTRA] = list(present.keys() - {entry.name for entry in self.files})
        return {outcome: sorted(names) for outcome, names in outcomes.items()}


class _Transfer:
    def __init__(
        self,
        job: Replication,
        destination: "LocalTree | BlobTree",
        entry: Entry,
        advance: Advance,
        stopped: threading.Event,
    ) -> None:
        self._job, self._destination, self._entry = job, destination, entry
        self._advance, self._stopped = advance, stopped
        self.reported = 0

    def run(self, there: Entry | None) -> Outcome:
        job, destination = self._job, self._destination
        if there and there.unfinished and not isinstance(destination, LocalTree):
            if job.check_only:
                return Outcome.DIFFERENT
            if not destination.await_copy(there.name, self._stopped):
                self._copy(overwrite=True)  # What a failed copy leaves holds no one's data.
                return Outcome.COPIED
            there = destination.entry(there.name)
        if there and self._is_same(destination, there):
            return Outcome.SAME
        if job.check_only or (there and not job.overwrite):
            return Outcome.DIFFERENT if there else Outcome.MISSING
        self._copy(overwrite=there is not None)
        return Outcome.REPLACED if there else Outcome.COPIED

    def _is_same(self, destination: Tree, there: Entry) -> bool:
        entry = self._entry
        if there.size != entry.size:
            return False
        if entry.version and there.copied_from == entry.version and not self._job.check_only:
            return True
        return md5_of(self._job.source, entry) == md5_of(destination, there)

    def _copy(self, *, overwrite: bool) -> None:
        source, destination, entry = self._job.source, self._destination, self._entry
        if isinstance(destination, LocalTree):
            destination.write(entry, self._counted(source.read(entry.name)), overwrite=overwrite)
        elif isinstance(source, LocalTree):
            # With a checksum on the blob, later comparisons need not download it.
            entry = entry._replace(md5=md5_of(source, entry))
            destination.write(entry, self._counted(source.read(entry.name)), overwrite=overwrite)
        else:
            destination.copy_from(source, entry, self._stopped, overwrite=overwrite)

    def _counted(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            if self._stopped.is_set():
                raise InterruptedError
            yield chunk
            self.reported += len(chunk)
            self._advance(len(chunk))
        if self.reported != self._entry.size:
            message = f"{shown(self._entry.name or 'the file')} changed while it was being copied"
            raise AmlioError(message, "run this again once nothing writes to the source")
