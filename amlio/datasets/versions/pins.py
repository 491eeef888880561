"""Names what will keep deleted data in a dataset even after `gc`, and what to do about each."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import get_args

from amlio.datasets.errors import some
from amlio.datasets.format.leases import Lease, lease_file
from amlio.datasets.format.repository import MAIN, Repository
from amlio.datasets.versions import references
from amlio.datasets.versions.keeping import Keeping, Kind, Reason
from amlio.datasets.versions.remains import Loss, Remains
from amlio.diagnostics import count, shown

_ABANDON = "`amlio dataset gc DS --abandon {name}` or gc(abandon='{name}')"
_COMPACT = "`amlio dataset compact DS --at {name}` or compact() on that branch"
_DELETE_BRANCH = "`amlio dataset checkout DS {name} --delete` or delete_branch('{name}')"
_FIXES = {
    "tag": "delete the tag with `amlio dataset tag DS {name} --delete` or delete_tag('{name}')",
    "view": "delete the view with `amlio dataset delete-view DS {name}` or delete_view('{name}')",
    "commit": "expire with a smaller keep or older_than",
    "merge base": "merge the one into the other, or delete one",
    "writer": f"let it commit or reset; if it is dead, run {_ABANDON}",
    "transform": f"run it to its end, or give it up with {_ABANDON}",
    "file": "after an hour, run `amlio dataset gc DS --older-than 1h` or gc(older_than=3600)",
}


@dataclass(frozen=True)
class Pin:
    """Something that holds data which a branch has deleted or replaced."""

    kind: str
    """branch, tag, view, commit, merge base, writer, transform or file."""
    name: str
    """For the kind `commit`, the newest of `commits`."""
    commits: list[str]
    """Those through which it holds the data, newest first."""
    samples: list[int]
    """The ids of samples that it is known to hold, or earlier values of."""
    columns: list[str]
    """Dropped columns that it shows."""
    holds_more: bool
    """Whether it may hold data that `samples` and `columns` do not tell of."""
    fix: str

    def __str__(self) -> str:
        held = []
        if self.samples:
            held.append(f"old data of {count(len(self.samples), 'sample')} ({some(self.samples)})")
        held += [f"the dropped column {shown(name)}" for name in self.columns]
        what = f"holds {', '.join(held)}" if held else "may hold deleted data"
        more = ", and perhaps more" if held and self.holds_more else ""
        subject = f"{self.kind} {shown(self.name)}"
        if self.kind == "commit" and len(self.commits) > 1:
            subject += f", with {count(len(self.commits) - 1, 'older one')},"
        return f"{subject} {what}{more}: {self.fix}"


@dataclass
class _Held:
    commits: list[str] = field(default_factory=list)
    losses: set[Loss] = field(default_factory=set)
    holds_more: bool = False
    deleted_on: set[str] = field(default_factory=set)
    """The branches that have done away with what it shows."""


def find_pins(repository: Repository, keeping: Keeping) -> list[Pin]:
    remains, held = Remains(repository, keeping), defaultdict[Reason, _Held](_Held)
    for commit_id in sorted(keeping.reasons, key=lambda each: (-keeping.node(each).depth, each)):
        record, reasons = repository.commit(commit_id), keeping.reasons[commit_id]
        shown_rows = remains.in_rows(record)
        holds_more = remains.is_in_doubt(record) or remains.in_files(record)
        if not shown_rows and not holds_more:
            continue
        for reason in reasons:
            held[reason].commits.append(commit_id)
            held[reason].losses.update(remains.under_patches(record), *shown_rows.values())
            held[reason].deleted_on.update(shown_rows)
            held[reason].holds_more |= holds_more
    for reason in _beyond_commits(repository, keeping):
        held[reason].holds_more = True
    in_order = sorted(held, key=lambda reason: (get_args(Kind).index(reason.kind), reason.name))
    return [_pin(reason, held[reason], keeping.leases) for reason in in_order]


def _beyond_commits(repository: Repository, keeping: Keeping) -> Iterator[Reason]:
    """Files that `gc` leaves alone, and that were made from commits which cannot be looked into."""
    store = repository.store
    for name, commit_ids in keeping.views.items():
        if not commit_ids <= keeping.reasons.keys():
            yield Reason("view", name)
    for file in references.stray_rows(store):
        yield Reason("file", file.name)
    if not keeping.leases:
        return
    names = [file.name for folder in ("chunks", "index", "writers") for file in store.files(folder)]
    expired_writers = keeping.expired_writers()
    for lease in keeping.leases:
        own = [name for name in names if lease.token in name and name != lease_file(lease.token)]
        if lease.commits is None or lease.token in expired_writers or (own and not lease.commits):
            has_checkpoints = any(name.startswith(f"writers/{lease.token}-") for name in own)
            yield Reason("transform" if has_checkpoints else "writer", lease.token)


def _pin(reason: Reason, held: _Held, leases: list[Lease]) -> Pin:
    of_samples = [loss for loss in held.losses if loss.is_sample]
    samples = sorted({loss.id for loss in of_samples if loss.id is not None})
    columns = sorted({loss.column for loss in of_samples if loss.id is None and loss.column})
    holds_more = held.holds_more or len(of_samples) < len(held.losses)
    name, fix = reason.name or held.commits[0], _fix(reason, held, leases)
    return Pin(reason.kind, name, held.commits, samples, columns, holds_more, fix)


def _fix(reason: Reason, held: _Held, leases: list[Lease]) -> str:
    if reason.kind == "branch":
        if not held.deleted_on:
            return f"compact it with {_COMPACT.format(name=reason.name)}"
        others = " and ".join(map(shown, sorted(held.deleted_on)))
        fix = f"if that is to go, merge {others} into it and compact it"
        if reason.name == MAIN:
            return fix
        return f"{fix}, or delete it with {_DELETE_BRANCH.format(name=reason.name)}"
    if reason.view:
        return _FIXES["view"].format(name=reason.view)
    for lease in leases:
        if lease.token == reason.name and lease.is_local:
            return f"let the process {lease.pid} on this machine commit, reset or end"
    return _FIXES[reason.kind].format(name=reason.name)
