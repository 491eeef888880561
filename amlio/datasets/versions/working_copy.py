"""The version control of a `Dataset`: its commit, its branch and its uncommitted changes."""

import logging
import os
import weakref
from typing import Any

from amlio.datasets.errors import DatasetError
from amlio.datasets.format.commits import Record
from amlio.datasets.format.expiry import ExpiredCommit
from amlio.datasets.format.repository import BRANCHES, MAIN, TAGS, Repository
from amlio.datasets.versions import collecting, committing, compacting, differences, expiring
from amlio.datasets.versions.ages import Age
from amlio.datasets.versions.conflicts import Policy, Resolve, Side, check_policy
from amlio.datasets.versions.draft import Draft, State
from amlio.datasets.versions.history import Commit, ancestors
from amlio.datasets.versions.rows import Rows
from amlio.datasets.versions.verifying import Damage, Verification
from amlio.diagnostics import AmlioError, shown
from amlio.diagnostics.reporter import Reporter


class WorkingCopy:
    """The commit that a dataset is at, and the changes made since.

    It takes a lease at its first change, and gives it back when it goes to another commit.
    """

    def __init__(self, repository: Repository, at: str = MAIN) -> None:
        self._repository = repository
        self._on_loss: weakref.finalize[..., WorkingCopy] | None = None
        self._go_to(at)

    def __getstate__(self) -> dict[str, Any]:
        """The copy has the same samples, and becomes a writer of its own once it is changed."""
        return vars(self) | {"_draft": self._draft.without_writer(), "_on_loss": None}

    @property
    def branch(self) -> str | None:
        """The name of the current branch, or None at a tag or a commit."""
        return self._branch

    @property
    def head(self) -> str:
        """The id of the current commit."""
        return self._record.id

    def commit(
        self, message: str, *, prefer: Side | None = None, resolve: Resolve | None = None
    ) -> str:
        """Stores the changes, and returns the new commit's id, or the current one if none.

        If others have committed meanwhile, the changes go on top of theirs. Where both changed a
        sample, it raises MergeConflict and keeps the changes, unless `prefer` or `resolve` settles
        it as in `merge`. These changes are "ours".
        """
        check_policy(prefer, resolve)
        if self._draft.is_changed:
            branch = self._on_branch()
            if self._draft.is_foreign:
                message = "these changes were made before the dataset was forked or copied"
                raise DatasetError(message, "commit them where they were made, or call reset()")
            record = committing.commit(self._draft, branch, message, prefer, resolve=resolve)
            self._start(record, branch)
        else:
            self.reset()  # A change that was refused may have left a lease.
        return self.head

    def reset(self) -> None:
        """Drops the changes that are not committed."""
        self._start(self._record, self._branch)

    def checkout(self, name: str, *, create: bool = False) -> None:
        """Goes to a branch's latest commit, a tag or a commit. A new branch keeps the changes."""
        if create:
            self._repository.add_name(BRANCHES, name, self.head)
            self._branch: str | None = name
        else:
            self._require_no_changes("check out")
            self._go_to(name)

    def merge(
        self,
        branch: str,
        *,
        prefer: Side | None = None,
        resolve: Resolve | None = None,
        message: str | None = None,
    ) -> str:
        """Brings a branch, tag or commit into the current branch, and returns the new head.

        A conflict raises MergeConflict, unless `prefer` chooses a side or `resolve` settles it.
        That function gets the `id`, `column`, `base`, `ours` and `theirs` of each conflict as one
        object, and returns the value to keep.
        """
        policy = Policy(prefer, resolve)
        self._require_no_changes("merge")
        into, theirs = self._on_branch(), self._repository.resolve(branch)
        message = message or f"Merge {branch} into {into}"
        self._start(committing.merge(self._repository, into, theirs, message, policy), into)
        return self.head

    def log(self) -> list[Commit]:
        """The current commit and its ancestors, newest first."""
        return list(map(Commit.of, ancestors(self._repository, self._record)))

    def diff(self, old: str | None = None, new: str | None = None) -> differences.Diff:
        """Compares two versions.

        `old` is by default the current commit, and `new` the samples as they are now.
        """
        before = self._record if old is None else self._repository.resolve(old)
        after = self._draft.state()
        if new is not None:
            after = State.of(self._repository, self._repository.resolve(new))
        return differences.diff(State.of(self._repository, before), after)

    def tag(self, name: str) -> None:
        """Names the current commit."""
        self._require_no_changes("tag")
        self._repository.add_name(TAGS, name, self.head)

    def tags(self) -> dict[str, str]:
        """The id of each tag's commit, by the tag's name."""
        return self._repository.names(TAGS)

    def branches(self) -> dict[str, str]:
        """The id of each branch's latest commit, by the branch's name."""
        return self._repository.names(BRANCHES)

    def delete_tag(self, name: str) -> None:
        """Deletes a tag. Its commit still opens by id, until it expires."""
        self._repository.remove_name(TAGS, name)

    def delete_branch(self, name: str) -> None:
        """Deletes a branch. Its commits still open by id, until they expire."""
        self._repository.remove_name(BRANCHES, name)

    def compact(self, *, dry_run: bool = False) -> compacting.Compacted:
        """Commits the same samples, in files that hold nothing deleted. Small files are joined."""
        self._require_no_changes("compact")
        branch = self._on_branch()
        compacted = compacting.compact(self._repository, branch, dry_run)
        if not dry_run:
            self._go_to(branch)
        return compacted

    def expire(
        self,
        *,
        keep: int | None = None,
        older_than: Age | None = None,
        dry_run: bool = False,
    ) -> expiring.Expired:
        """Drops old commits, but never a tagged one. `gc` then removes what only they held.

        `older_than` is text with a unit such as "30d", a number of seconds, or a timedelta.
        """
        return expiring.expire(self._repository, keep, older_than, dry_run)

    def gc(
        self,
        *,
        older_than: Age = collecting.DEFAULT_SILENCE,
        abandon: str | None = None,
        dry_run: bool = False,
    ) -> collecting.Collected:
        """Removes what dead writers left, and what only expired commits held.

        A writer on another machine counts as dead after `older_than` without a write. That is
        text with a unit such as "7d", a number of seconds, or a timedelta.
        The writer or transform that `abandon` names, as its pin does, counts as dead at once.
        """
        return collecting.collect(self._repository, older_than, dry_run, abandon)

    def verify(self) -> list[Damage]:
        """Reads every file of every commit. The list is empty if all are whole."""
        return Verification(self._repository, Reporter()).damage

    def _go_to(self, revision: str) -> None:
        head = self._repository.head(revision).value
        record = self._repository.commit(head) if head else self._repository.resolve(revision)
        self._start(record, revision if head else None)

    def _start(self, record: Record, branch: str | None) -> None:
        """Drops any changes, and begins an empty draft on this commit."""
        if self._on_loss:
            self._on_loss.detach()
            assert self._draft.writer
            self._draft.writer.release()
        self._record, self._branch, self._on_loss = record, branch, None
        self._draft: Draft = Draft.on(self._repository, record)

    def _changing(self) -> Rows:
        """Prepares for a change by taking the lease, and returns the rows to change."""
        self._on_branch()
        if self._draft.is_foreign:
            self._become_a_writer()
        if self._on_loss is None:
            assert self._draft.writer
            try:
                self._draft.writer.hold()
            except ExpiredCommit:
                raise
            except AmlioError:
                pass  # A read-only dataset can be changed in memory. The first write tries again.
            self._on_loss = weakref.finalize(self, _drop, self._draft, os.getpid())
        return self._draft.samples

    def _become_a_writer(self) -> None:
        """Restarts a forked or pickled copy from its last commit.

        Changes that came along are left to their own writer, or each copy would commit them.
        """
        if self._draft.is_changed:
            Reporter().note(
                f"this copy of {shown(self._repository.store.label)} starts from its last commit; "
                "the changes made before it was forked or copied are left to the original"
            )
        self._start(self._record, self._branch)

    def _on_branch(self) -> str:
        if self._branch is None:
            hint = "check out a branch, or start one here with checkout(NAME, create=True)"
            raise DatasetError("a tag or an old commit cannot be changed", hint)
        return self._branch

    def _require_no_changes(self, action: str) -> None:
        if self._draft.is_changed:
            message = f"cannot {action} while there are uncommitted changes"
            raise DatasetError(message, "call commit(message), or reset() to drop them")


def _drop(draft: Draft, process: int) -> None:
    """Warns if a dataset is discarded with changes that were never committed."""
    if draft.is_changed and process == os.getpid():
        where = shown(draft.repository.store.label)
        logging.getLogger("amlio").warning("amlio: changes to %s were never committed", where)
