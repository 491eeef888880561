"""How a commit expires, although others may start to use it at that very moment.

One ledger settles it. `expire` enters a proposal, looks at leases and names once more, and enters
its decision. Whoever needs a commit takes a lease that names it, and then claims it: if a proposal
has the commit, they enter an empty decision first. So either `expire` sees the lease, or its
proposal fails, or the other is told that the commit has expired. Nobody waits, and no kill leaves
a lock behind.

The file of an expired commit is then replaced by a tombstone.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import NamedTuple, TypeVar

from amlio.datasets.errors import DatasetError, MissingFile, NewerFormat
from amlio.datasets.format import ledgers
from amlio.datasets.format.commits import Record, commit_file, read_commit
from amlio.datasets.format.documents import dump_document, read_document
from amlio.datasets.stores import Store
from amlio.datasets.threads import in_order
from amlio.diagnostics import shown

_Result = TypeVar("_Result")
_LEDGER = "expiry"
_TOMBSTONE_VERSION = 2


class ExpiredCommit(DatasetError):
    pass


class Tombstone(NamedTuple):
    """An expired commit's place in the history, and the writer whose manifest it had."""

    id: str
    parents: list[str]
    depth: int
    writer: str

    @classmethod
    def of(cls, node: "Node") -> "Tombstone":
        return cls(node.id, node.parents, node.depth, node.writer)


Node = Record | Tombstone


class LedgerState(NamedTuple):
    """The ledger's latest entry, which is a proposal or a decision."""

    entry: ledgers.Entry
    proposed: frozenset[str]
    expired: frozenset[str]

    @property
    def has_run(self) -> bool:
        return self.entry.number > 0


def latest(store: Store) -> LedgerState:
    entry = ledgers.latest(store, _LEDGER)
    lists = entry.value or {}
    return LedgerState(
        entry, frozenset(lists.get("proposed", ())), frozenset(lists.get("expired", ()))
    )


def propose(store: Store, after: LedgerState, commit_ids: Collection[str]) -> LedgerState | None:
    """Proposes that the commits expire. Returns None if someone else wrote an entry first.

    Call `bury` before, so that the decision in `after` has its tombstones.
    """
    value = {"proposed": sorted(commit_ids)}
    if not ledgers.advance(store, _LEDGER, after.entry, value):
        return None
    return LedgerState(
        ledgers.Entry(after.entry.number + 1, value), frozenset(commit_ids), frozenset()
    )


def decide(store: Store, proposal: LedgerState, commit_ids: Collection[str]) -> bool:
    """Records which proposed commits expire. Returns False if someone else decided first."""
    return ledgers.advance(store, _LEDGER, proposal.entry, {"expired": sorted(commit_ids)})


def bury(store: Store) -> LedgerState:
    """Writes the tombstones that the latest decision still lacks, and gives the ledger's state."""

    def write_tombstone(commit_id: str) -> None:
        with suppress(MissingFile):  # It lost a race, and its writer took it back.
            node = read_node(store, commit_id)
            if isinstance(node, Record):
                fields = {"expired": True, **Tombstone.of(node)._asdict()}
                store.write(commit_file(commit_id), dump_document(fields, _TOMBSTONE_VERSION))

    state = latest(store)
    list(in_order(write_tombstone, sorted(state.expired)))
    return state


def claim(store: Store, commit_ids: Collection[str]) -> None:
    """Stops the commits from expiring, or raises if one has. Hold a lease that names them."""
    if not commit_ids:
        return
    state = latest(store)
    while not state.proposed.isdisjoint(commit_ids):
        decide(store, state, [])
        state = latest(store)
    if not state.has_run:
        return
    # The ledger comes first: once it has moved on, the tombstones are there.
    for commit_id in commit_ids:
        if commit_id in state.expired or isinstance(read_node(store, commit_id), Tombstone):
            raise expired(store, commit_id)


def undisturbed(store: Store, read: Callable[[], _Result]) -> _Result:
    """Repeats a reading of the whole history until no commit has expired during it.

    A file may also vanish because a writer lost a race and took its commit back. So one counts as
    missing only if the next reading misses it too.
    """
    missed = None
    while True:
        before = latest(store)
        try:
            result = read()
        except (MissingFile, ExpiredCommit) as error:
            if error.message == missed:
                raise
            missed = error.message
            continue
        if latest(store) == before:
            return result


def read_node(store: Store, commit_id: str) -> Node:
    try:
        return read_commit(store, commit_id)
    except (MissingFile, NewerFormat):
        raise
    except DatasetError:
        if tombstone := _read_tombstone(store, commit_id):
            return tombstone
        raise


def expired(store: Store, commit_id: str) -> ExpiredCommit:
    return ExpiredCommit(
        f"the commit {commit_id[:8]} of {shown(store.label)} has expired",
        "open or check out a branch or tag again; `amlio dataset log` lists the commits left",
    )


def _read_tombstone(store: Store, commit_id: str) -> Tombstone | None:
    if not str(commit_id).isalnum():
        return None
    fields = read_document(store, commit_file(commit_id))
    if fields.pop("expired", None) and tuple(fields) == Tombstone._fields:
        return Tombstone(**fields) if fields["id"] == commit_id else None
    return None
