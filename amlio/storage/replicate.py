"""Makes one tree hold the same files as another, or tells how they differ."""

import threading
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

from amlio.diagnostics import AmlioError, AzureError, shown
from amlio.diagnostics.reporter import Advance
from amlio.storage.trees import Entry, LocalTree, Tree, md5_of
from amlio.system.threads import WORKERS, in_parallel, pause

if TYPE_CHECKING:
    from amlio.storage.blobs import BlobTree

_MOST_COPIES = 3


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
        """Copies to a destination, or compares with it, and returns the names by outcome.

        No state is kept between runs: what is at the destination shows what was done.
        """
        present = {entry.name: entry for entry in destination.entries()}
        if not present and not self.check_only and not isinstance(destination, LocalTree):
            destination.create_container()
        outcomes: dict[Outcome, list[str]] = {outcome: [] for outcome in Outcome}
        # All copies between accounts are started before any is waited for.
        waiting: Iterable[_Transfer] = (
            _Transfer(self, destination, entry, present.get(entry.name), advance)
            for entry in self.files
        )
        while waiting:
            stopped, under_way = threading.Event(), []
            for transfer in in_parallel(_Transfer.proceed, waiting, self.workers, stopped):
                if transfer.outcome is None:
                    under_way.append(transfer)
                else:
                    outcomes[transfer.outcome].append(transfer.entry.name)
            waiting = under_way
        outcomes[Outcome.EXTRA] = list(present.keys() - {entry.name for entry in self.files})
        return {outcome: sorted(names) for outcome, names in outcomes.items()}


class _Transfer:
    """Copies one file to one destination, or compares it with the file there."""

    def __init__(
        self,
        replication: Replication,
        destination: "LocalTree | BlobTree",
        entry: Entry,
        existing: Entry | None,
        advance: Advance,
    ) -> None:
        self._replication = replication
        self._destination = destination
        self.entry = entry
        self._existing = existing
        self._advance = advance
        self._reported = 0
        self._is_under_way = False
        self._copies_started = 0
        self.outcome: Outcome | None = None
        """None while the service is copying."""

    def proceed(self) -> "_Transfer":
        """Starts the transfer, or waits for the copy that an earlier call started."""
        self.outcome = self._finish() if self._is_under_way else self._begin()
        self._is_under_way = self.outcome is None
        if self.outcome:
            self._advance(self.entry.size - self._reported)
        return self

    def _begin(self) -> Outcome | None:
        replication, existing = self._replication, self._existing
        if existing and existing.unfinished:  # An earlier run's copy.
            return Outcome.DIFFERENT if replication.check_only else None
        if existing and self._is_same(self._destination, existing):
            return Outcome.SAME
        if existing and (replication.check_only or not replication.overwrite):
            return Outcome.DIFFERENT
        if replication.check_only:
            return Outcome.MISSING
        return self._copy(overwrite=existing is not None)

    def _finish(self) -> Outcome | None:
        destination = self._destination
        assert not isinstance(destination, LocalTree)
        if destination.await_copy(self.entry.name):
            if self._copies_started:
                return self._outcome_of_a_copy
            self._existing = destination.entry(self.entry.name)
            return self._begin()
        if self._copies_started == _MOST_COPIES:
            name = shown(self.entry.name)
            message = f"Azure gave up copying {name} to {shown(destination.label)}"
            raise AzureError(message, "run this again to retry it")
        # The source's SAS may have run out. What a failed copy leaves holds no one's data.
        return self._copy(overwrite=True)

    @property
    def _outcome_of_a_copy(self) -> Outcome:
        if self._existing and not self._existing.unfinished:
            return Outcome.REPLACED
        return Outcome.COPIED

    def _is_same(self, destination: Tree, existing: Entry) -> bool:
        entry = self.entry
        if existing.size != entry.size:
            return False
        is_our_copy = entry.version and existing.copied_from == entry.version
        if is_our_copy and not self._replication.check_only:
            return True
        return md5_of(self._replication.source, entry) == md5_of(destination, existing)

    def _copy(self, *, overwrite: bool) -> Outcome | None:
        source, destination, entry = self._replication.source, self._destination, self.entry
        if isinstance(source, LocalTree) or isinstance(destination, LocalTree):
            destination.write(entry, self._counted(source.read(entry.name)), overwrite=overwrite)
            return self._outcome_of_a_copy
        self._copies_started += 1
        is_done = destination.start_copy(source, entry, overwrite=overwrite)
        return self._outcome_of_a_copy if is_done else None

    def _counted(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            pause(0)  # Raises if the work was stopped meanwhile.
            yield chunk
            self._reported += len(chunk)
            self._advance(len(chunk))
        if self._reported != self.entry.size:
            message = f"{shown(self.entry.name or 'the file')} changed while it was being copied"
            raise AmlioError(message, "run this again once nothing writes to the source")
