"""Turns a draft, or the merge of two commits, into the head of a branch."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow.compute as pc

from amlio.datasets.errors import DatasetError, some
from amlio.datasets.format.commits import Record, Segment
from amlio.datasets.format.expiry import ExpiredCommit
from amlio.datasets.format.ledgers import Entry
from amlio.datasets.format.repository import MAIN, Repository
from amlio.datasets.reading.index import Index
from amlio.datasets.values.columns import OTHER_FILES, Columns, has_classes
from amlio.datasets.versions.conflicts import Policy, Resolve, Side
from amlio.datasets.versions.draft import Draft, State
from amlio.datasets.versions.history import merge_bases
from amlio.datasets.versions.merging import common_state, keeps_class_numbers, merge_into
from amlio.datasets.versions.publishing import head_commit, publish
from amlio.datasets.versions.rows import Rows
from amlio.diagnostics import shown
from amlio.diagnostics.reporter import Reporter

Lineage = dict[str, Any] | None


def commit(
    draft: Draft,
    branch: str,
    message: str,
    prefer: Side | None = None,
    lineage: Lineage = None,
    resolve: Resolve | None = None,
) -> Record:
    """Commits a draft. If the branch has moved on, the changes go on top of its new head."""
    repository = draft.repository
    assert draft.writer
    draft.samples.edits.seal(draft.samples.columns)
    policy = Policy(prefer, resolve, is_swapped=True)
    while True:
        head, attempt, notes = Entry(), draft, []
        if draft.base is None:
            repository.require_room()
        else:
            head = draft.writer.pin_head(branch)
            current = head_commit(repository, branch, head)
            if current.id != draft.base.id:
                attempt = Draft(repository, current, draft.writer)
                notes = merge_into(attempt, State.of(repository, draft.base), draft.state(), policy)
        if record := _publish(attempt, branch, head, message, None, lineage):
            Reporter().note_each(notes)
            return record


def merge(
    repository: Repository, branch: str, theirs: Record, message: str, policy: Policy
) -> Record:
    """Merges a commit into a branch, and returns the new head. A lost race is tried again."""
    while True:
        head = repository.head(branch)
        try:
            if record := _merge_at(repository, branch, head, theirs, message, policy):
                return record
        except ExpiredCommit:  # It may be the head, which others have replaced meanwhile.
            if repository.head(branch) == head:
                raise


def _merge_at(
    repository: Repository, branch: str, head: Entry, theirs: Record, message: str, policy: Policy
) -> Record | None:
    """One attempt at a merge into `head`. Returns None if another writer came first."""
    ours, their_state = head_commit(repository, branch, head), State.of(repository, theirs)
    bases = merge_bases(repository, [ours], theirs)
    if not bases:
        raise DatasetError("the two have no commit in common", "name another branch")
    if bases[0].id == theirs.id:
        return ours
    if bases[0].id == ours.id and keeps_class_numbers(State.of(repository, ours), their_state):
        with repository.pinning([theirs.id]):
            return theirs if repository.move(branch, head, theirs.id) else None
    with working_on(repository, ours) as draft:
        assert draft.writer
        draft.writer.pin(each.id for each in (theirs, *bases))
        notes = merge_into(draft, common_state(repository, bases), their_state, policy)
        record = _publish(draft, branch, head, message, theirs, None)
        if record:
            Reporter().note_each(notes)
        return record


@contextmanager
def working_on(repository: Repository, base: Record | None) -> Iterator[Draft]:
    """A draft whose files are removed unless it is committed."""
    draft = Draft.on(repository, base)
    assert draft.writer
    try:
        if base:
            draft.writer.hold()
        yield draft
    finally:
        draft.writer.abandon()


@contextmanager
def new_dataset(repository: Repository, message: str, lineage: Lineage = None) -> Iterator[Draft]:
    """Yields a draft, which becomes a dataset's first commit if the block ends well."""
    repository.require_room()
    with working_on(repository, None) as draft:
        yield draft
        commit(draft, MAIN, message, lineage=lineage)


def _note_misnumbered(rows: Rows) -> None:
    for name, column in rows.columns.items():
        found = rows.classes(name).misnumbered() if has_classes(column) else {}
        if found:
            listed = some(f"{shown(label)} as {number}" for label, number in found.items())
            Reporter().note(
                f"in the column {shown(name)}, some numbers count as names, and so a model "
                f"gets {listed}; to keep such numbers, use an int column"
            )


def _publish(
    draft: Draft, branch: str, head: Entry, message: str, merged: Record | None, lineage: Lineage
) -> Record | None:
    writer, columns = draft.writer, draft.samples.columns
    assert writer
    samples, files = draft.samples.edits.seal(columns), draft.other_files.edits.seal(OTHER_FILES)
    column_ids = draft.samples.column_ids
    contents = Record(
        id="",
        parents=[],
        depth=0,
        time="",
        message=str(message),
        writer="",
        columns=columns,
        samples=samples,
        other_files=files,
        class_counts=_class_counts(draft, columns, samples),
        lineage=lineage,
        column_ids=column_ids if column_ids.is_stored else None,
    )
    parents = [each for each in (draft.base, merged) if each]
    record = publish(writer, contents, parents, branch, head)
    if record:
        writer.release()
        _note_misnumbered(draft.samples)
    return record


def count_classes(index: Index, name: str) -> Counter[str]:
    counts = Counter[str]()
    for table in index.tables(index.only([name])):
        cells = table[name] if index.columns[name].type == "label" else pc.list_flatten(table[name])
        found = pc.value_counts(cells.drop_null()).to_pylist()
        counts.update({each["values"]: each["counts"] for each in found})
    return counts


def _class_counts(draft: Draft, columns: Columns, now: list[Segment]) -> dict[str, dict[str, int]]:
    """Counts the classes, from the parent's counts and only the segments that differ."""
    before, known = (draft.base.samples, draft.base.class_counts) if draft.base else ([], {})
    if set(before).isdisjoint(now):  # As after a rename or a drop, which changes what a name means.
        before, known = [], {}
    gone = Index.stored(draft.repository, columns, list(set(before) - set(now)))
    new = Index.stored(draft.repository, columns, list(set(now) - set(before)))
    totals = {}
    for name, column in columns.items():
        if has_classes(column):
            counts = Counter(known.get(name)) + count_classes(new, name) - count_classes(gone, name)
            totals[name] = dict(sorted(counts.items()))
    return totals
