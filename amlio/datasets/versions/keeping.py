"""Which commits `expire` keeps, and why."""

import time
from collections import defaultdict
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

from amlio.datasets.format import leases
from amlio.datasets.format.commits import Record
from amlio.datasets.format.expiry import Node
from amlio.datasets.format.repository import BRANCHES, TAGS, Repository
from amlio.datasets.versions import references
from amlio.datasets.versions.history import common_ancestors, walk, whole_history

Kind = Literal["branch", "tag", "view", "commit", "merge base", "writer", "transform", "file"]


class Reason(NamedTuple):
    kind: Kind
    name: str
    """Empty for the commits that `Retention` keeps, which count as one."""
    view: str = ""
    """For a merge base that only a saved view needs, the view's name."""


class Retention(NamedTuple):
    keep: int | None
    older_than: float | None


class Keeping:
    def __init__(self, repository: Repository, retention: Retention) -> None:
        """Works out the reasons for keeping each commit.

        The order matters: commits, then leases, then names and views.

        A commit that is listed has its lease already, and a lease that is gone has left its name.
        """
        self._repository = repository
        self._nodes = whole_history(repository)
        self.records = {key: node for key, node in self._nodes.items() if isinstance(node, Record)}
        """The commits that had not expired when they were listed."""
        self.leases = leases.held_leases(repository.store)
        self.branches, self.tags = repository.names(BRANCHES), repository.names(TAGS)
        views = references.saved_views(repository.store)
        self.views = {name: references.commits_of_view(view) for name, view in views.items()}
        self.reasons = defaultdict[str, list[Reason]](list)
        self._keep_named()
        self._keep_recent(retention)
        self._keep_for_writers()
        self._keep_merge_bases()

    @property
    def unkept(self) -> set[str]:
        if any(lease.commits is None for lease in self.leases):  # It may need any of them.
            return set()
        return self.records.keys() - self.reasons.keys()

    def node(self, commit_id: str) -> Node:
        if commit_id not in self._nodes:  # It is newer than the list.
            self._nodes[commit_id] = self._repository.node(commit_id)
        return self._nodes[commit_id]

    def keep_the_rest(self) -> None:
        """Counts every remaining commit as kept, for the report after the decision."""
        for commit_id in self.unkept:
            self._keep(commit_id, "commit")

    def expired_writers(self) -> set[str]:
        gone = (node for key, node in self._nodes.items() if key not in self.reasons)
        return {node.writer for node in gone}

    def deleted_heads(self, commit_id: str) -> list[str]:
        """The last commits of deleted branches that share unmerged work with this commit."""
        own = self._unmerged_ancestors(commit_id)
        lines = self._deleted_branches.items()
        return [head for head, line in lines if head != commit_id and not own.isdisjoint(line)]

    @cached_property
    def _unmerged(self) -> set[str]:
        """The commits that no branch leads to, whether or not they have expired."""
        heads = map(self.node, self.branches.values())
        on_branches = {node.id for head in heads for node in walk(self.node, head)}
        return self._nodes.keys() - on_branches

    @cached_property
    def _deleted_branches(self) -> dict[str, set[str]]:
        """The unmerged commits of each, by its last one."""
        parents = {parent for each in self._unmerged for parent in self.node(each).parents}
        return {head: self._unmerged_ancestors(head) for head in self._unmerged - parents}

    def _unmerged_ancestors(self, commit_id: str) -> set[str]:
        found, latest = set[str](), {commit_id} & self._unmerged
        while latest:
            found |= latest
            parents = {parent for each in latest for parent in self.node(each).parents}
            latest = (parents & self._unmerged) - found
        return found

    def _keep(self, commit_id: str, kind: Kind, name: str = "", view: str = "") -> None:
        reason = Reason(kind, name, view)
        if isinstance(self.node(commit_id), Record) and reason not in self.reasons[commit_id]:
            self.reasons[commit_id].append(reason)

    def _keep_named(self) -> None:
        for name, commit_id in self.branches.items():
            self._keep(commit_id, "branch", name)
        for name, commit_id in self.tags.items():
            self._keep(commit_id, "tag", name)
        for name, commit_ids in self.views.items():
            for commit_id in commit_ids:
                self._keep(commit_id, "view", name)

    def _keep_recent(self, retention: Retention) -> None:
        heads, recent = set(self.branches.values()), set[str]()
        if retention.keep:
            for head in heads:
                nodes = walk(self.node, self.node(head))
                log = (node for node in nodes if isinstance(node, Record))
                recent.update(record.id for record in islice(log, retention.keep))
        if retention.older_than is not None:
            limit = time.time() - retention.older_than
            for record in self.records.values():
                if datetime.fromisoformat(record.time).timestamp() > limit:
                    recent.add(record.id)
        for commit_id in recent - heads:
            self._keep(commit_id, "commit")

    def _keep_for_writers(self) -> None:
        """Keeps what each writer builds on, and the commit that it is about to publish."""
        for lease in self.leases:
            own = [record.id for record in self.records.values() if record.writer == lease.token]
            for commit_id in (*(lease.commits or ()), *own):
                self._keep(commit_id, "writer", lease.token)

    def _keep_merge_bases(self) -> None:
        """Keeps what is needed to merge any branch, tag or view's commit into any branch."""
        named = list(self.tags.items())
        for branch, head in self.branches.items():
            for name, commit_id in named:
                for base in self._bases_beyond(head, commit_id):
                    self._keep(base, "merge base", f"{name} and {branch}")
            for view, commit_ids in self.views.items():
                for commit_id in commit_ids:
                    for base in self._bases_beyond(head, commit_id):
                        self._keep(base, "merge base", f"{view} and {branch}", view)
            named.append((branch, head))

    def _bases_beyond(self, one: str, other: str) -> set[str]:
        """The commits that a merge of these two needs, besides themselves."""
        return self._bases([self.node(one)], self.node(other)) - {one, other}

    def _bases(self, ours: list[Node], theirs: Node) -> set[str]:
        """The ids of the merge bases, and of the bases needed to merge those with each other."""
        bases = common_ancestors(self.node, ours, theirs)
        needed = {base.id for base in bases}
        for done, other in enumerate(bases[1:], 1):
            needed |= self._bases(bases[:done], other)
        return needed
