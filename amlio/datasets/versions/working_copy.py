"""The state behind a `Dataset`: its commit, its branch, and the changes that are not committed."""

import logging
import os
import weakref
from typing import Any

from amlio.datasets.errors import DatasetError
from amlio.datasets.format.commits import Record
from amlio.datasets.format.expiry import ExpiredCommit
from amlio.datasets.format.repository import MAIN, Repository
from amlio.datasets.versions.draft import Draft
from amlio.datasets.versions.rows import Rows
from amlio.diagnostics import AmlioError, shown
from amlio.diagnostics.reporter import Reporter


class WorkingCopy:
    """It takes a lease at its first change, and gives it back when it goes to another commit."""

    def __init__(self, repository: Repository, at: str = MAIN) -> None:
        self._repository = repository
        self._on_loss: weakref.finalize[..., WorkingCopy] | None = None
        self._go_to(at)

    def __getstate__(self) -> dict[str, Any]:
        """The copy has the same samples, and becomes a writer of its own once it is changed."""
        return vars(self) | {"_draft": self._draft.without_writer(), "_on_loss": None}

    def _go_to(self, revision: str) -> None:
        head = self._repository.head(revision).value
        record = self._repository.commit(head) if head else self._repository.resolve(revision)
        self._start(record, revision if head else None)

    def _start(self, record: Record, branch: str | None) -> None:
        if self._on_loss:
            self._on_loss.detach()
            assert self._draft.writer
            self._draft.writer.release()
        self._record, self._branch, self._on_loss = record, branch, None
        self._draft: Draft = Draft.on(self._repository, record)

    def _changing(self) -> Rows:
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
        """Changes that came along are left to their own writer, or each copy would commit them."""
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
    if draft.is_changed and process == os.getpid():
        where = shown(draft.repository.store.label)
        logging.getLogger("amlio").warning("amlio: changes to %s were never committed", where)
