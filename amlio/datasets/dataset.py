"""A dataset as users hold it: on a branch, with changes that wait for a commit."""

import logging
import os
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from amlio.datasets.errors import DatasetError
from amlio.datasets.format.commits import Record
from amlio.datasets.format.documents import FORMAT_VERSION
from amlio.datasets.format.repository import BRANCHES, MAIN, TAGS, Repository
from amlio.datasets.query import saved as saved_views
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.samples import Page, Sample
from amlio.datasets.stores import Location, local_destination, local_source
from amlio.datasets.values.columns import Column
from amlio.datasets.versions import collecting, committing, differences
from amlio.datasets.versions.draft import Contents, Draft, Rows
from amlio.datasets.versions.history import Commit, ancestors
from amlio.datasets.versions.merging import Side, check_side
from amlio.datasets.versions.verifying import Damage, Verification
from amlio.datasets.view import Origin, View
from amlio.diagnostics import shown
from amlio.diagnostics.reporter import Reporter


class Dataset(View):
    """Get one from `open`, `create` or `pack`. It stays at its commit until it is told otherwise.

    Any number of threads may read it; only one may change it. After a fork or a pickle, each copy
    is a writer of its own.
    """

    def __init__(self, repository: Repository, at: str = MAIN) -> None:
        self._repository = repository
        self._on_loss: weakref.finalize[..., Dataset] | None = None
        self._go_to(at)

    def __getstate__(self) -> dict[str, Any]:
        """The copy has the same samples, and becomes a writer of its own once it is changed."""
        return vars(self) | {"_draft": self._draft.without_writer(), "_on_loss": None}

    @property
    def _index(self) -> Index:  # type: ignore[override]
        rows = self._draft.samples
        return Index(self._repository, rows.columns, rows.edits.parts)

    @property
    def _origin(self) -> Origin:  # type: ignore[override]
        return Origin(self._record, is_committed=not self._draft.is_changed)

    @property
    def branch(self) -> str | None:
        """None at a tag or a commit."""
        return self._branch

    @property
    def head(self) -> str:
        """The id of the current commit."""
        return self._record.id

    def info(self) -> dict[str, Any]:
        """The current commit's size, columns and class counts, and the dataset's names."""
        record = self._record
        segments = [*record.samples, *record.other_files]
        return {
            "dataset": self._repository.store.label,
            "format_version": FORMAT_VERSION,
            "branch": self.branch,
            "commit": record.id,
            "samples": sum(segment.rows for segment in record.samples),
            "other_files": sum(segment.rows for segment in record.other_files),
            "bytes": sum(segment.chunk_bytes + segment.file_bytes for segment in segments),
            "columns": {name: str(column) for name, column in record.columns.items()},
            "classes": {name: dict(counts) for name, counts in record.class_counts.items()},
            "branches": self.branches(),
            "tags": self.tags(),
            "views": self.views(),
        }

    def get(self, id: int) -> Sample:
        """A sample by its id."""
        rows = self._draft.samples
        return Sample(Page(self._repository, rows.columns, [rows.row(id)]), 0)

    def append(self, sample: Mapping[str, Any] | None = None, /, **values: Any) -> int:
        """Returns the new id. Columns that are left out are None."""
        given = values if sample is None else {**sample, **values} if values else sample
        return self._changing().append(given)

    def extend(self, samples: Iterable[Mapping[str, Any]]) -> list[int]:
        return [self.append(sample) for sample in samples]

    def update(self, id: int, values: Mapping[str, Any] | None = None, /, **more: Any) -> None:
        self._changing().update(id, {**(values or {}), **more})

    def delete(self, *ids: int | Sequence[int]) -> None:
        """If one id is unknown, none is deleted."""
        rows = self._changing()
        flat = (one for each in ids for one in np.ravel(np.array(each, object)))
        for sample_id in {rows.row(each)["id"]: None for each in flat}:
            rows.change(sample_id, None)

    def add_column(self, name: str, type: str | Column) -> None:
        """It is None in the samples that are there. No file is rewritten."""
        self._changing().add_column(name, type)

    def add_folder(self, source: Location, *, keep_corrupt: bool = False) -> None:
        """Packs a folder's files. One whose path is known replaces that sample's, if it differs."""
        from amlio.datasets.exchange.packing import pack_into
        from amlio.datasets.exchange.pinning import Pins

        self._changing()
        pack_into(self._draft, local_source(source), None, keep_corrupt, Pins(None), Reporter())

    def commit(self, message: str, *, prefer: Side | None = None) -> str:
        """Returns the commit's id; with nothing changed, the current one's.

        If others have committed meanwhile, the changes go on top of theirs. Where both changed a
        sample, it raises MergeConflict and keeps the changes, unless `prefer` chooses a side.
        """
        check_side(prefer)
        if self._draft.is_changed:
            branch = self._on_branch()
            if self._draft.is_foreign:
                message = "these changes were made before the dataset was forked or copied"
                raise DatasetError(message, "commit them where they were made, or call reset()")
            self._start(committing.commit(self._draft, branch, message, prefer), branch)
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

    def merge(self, branch: str, *, prefer: Side | None = None, message: str | None = None) -> str:
        """Brings a branch, tag or commit into the current branch, and returns the new head."""
        check_side(prefer)
        self._require_no_changes("merge")
        into, theirs = self._on_branch(), self._repository.resolve(branch)
        message = message or f"Merge {branch} into {into}"
        self._start(committing.merge(self._repository, into, theirs, message, prefer), into)
        return self.head

    def log(self) -> list[Commit]:
        """The current commit and its ancestors, newest first."""
        return list(map(Commit.of, ancestors(self._repository, self._record)))

    def diff(self, old: str | None = None, new: str | None = None) -> differences.Diff:
        """From `old`, or else the current commit, to `new`, or else the samples as they are now."""
        before = self._record if old is None else self._repository.resolve(old)
        after = self._draft.contents()
        if new is not None:
            after = Contents.of(self._repository, self._repository.resolve(new))
        return differences.diff(Contents.of(self._repository, before), after)

    def tag(self, name: str) -> None:
        """Names the current commit."""
        self._require_no_changes("tag")
        self._repository.add_name(TAGS, name, self.head)

    def tags(self) -> dict[str, str]:
        return self._repository.names(TAGS)

    def branches(self) -> dict[str, str]:
        return self._repository.names(BRANCHES)

    def delete_tag(self, name: str) -> None:
        self._repository.remove_name(TAGS, name)

    def delete_branch(self, name: str) -> None:
        """Its commits still open by id."""
        self._repository.remove_name(BRANCHES, name)

    def gc(
        self, *, older_than: float = collecting.DEFAULT_SILENCE, dry_run: bool = False
    ) -> collecting.Collected:
        """Removes what dead writers left.

        One on another machine counts as dead once it has written nothing for `older_than` seconds.
        """
        return collecting.collect(self._repository, older_than, dry_run)

    def verify(self) -> list[Damage]:
        """Reads every file of every commit. The list is empty if all are whole."""
        return Verification(self._repository, Reporter()).damage

    def unpack(self, folder: Location) -> int:
        """Writes the files into a new or empty folder, and returns their number."""
        from amlio.datasets.exchange.unpacking import unpack

        return unpack(list(self._draft.contents()), local_destination(folder), Reporter())

    def view(self, name: str) -> View:
        """A saved view, as it was."""
        saved = saved_views.read_view(self._repository, name)
        origin = Origin(self._repository.commit(saved["commit"]), tuple(saved["steps"]))
        return View(saved_views.view_rows(self._repository, saved), origin)

    def views(self) -> list[str]:
        return saved_views.view_names(self._repository)

    def delete_view(self, name: str) -> None:
        saved_views.delete_view(self._repository, name)

    def _as_target(self) -> tuple[str, Record]:
        return self._on_branch(), self._record

    def _frozen(self) -> View:
        return View(self._draft.contents().samples, self._origin)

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
            self._on_loss = weakref.finalize(self, _drop, self._draft, os.getpid())
        return self._draft.samples

    def _become_a_writer(self) -> None:
        """Changes that came along are left to their own writer, or each copy would commit them."""
        if self._draft.is_changed:
            Reporter().note(
                f"this copy of {shown(self._repository.store.label)} starts from its last commit; "
                "the changes made before it was forked or copied are left to the original"
            )
        self.reset()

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
