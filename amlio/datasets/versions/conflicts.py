"""What decides where both sides of a merge changed a sample: a preferred side, or a function."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from amlio.datasets.errors import BadValue, DatasetError, reason, sample_name
from amlio.datasets.format.repository import Repository
from amlio.datasets.format.segments import Row
from amlio.datasets.reading.samples import Page, Sample, digest, fresh_value, row_of
from amlio.datasets.values.columns import IN_CHUNKS, Columns, no_such_column
from amlio.datasets.values.encoding import encode
from amlio.datasets.versions.column_merging import MergeInput
from amlio.diagnostics import shown

Side = Literal["ours", "theirs"]
_OTHER_SIDE: dict[MergeInput, MergeInput] = {"base": "base", "ours": "theirs", "theirs": "ours"}


class Dispute(NamedTuple):
    """A conflict as it is stored."""

    id: int
    column: str | None
    """None where one side deleted what the other changed."""
    rows: dict[MergeInput, Row]
    """In the merged columns. A state that lacks the sample has none."""

    def won_by(self, source: MergeInput) -> Row | None:
        """The cells to keep, or None to delete the sample."""
        row = self.rows.get(source)
        if self.column is None:
            return row
        return {self.column: row[self.column] if row else None}


class Conflict:
    """What `resolve` is given. `base`, `ours` and `theirs` are decoded when they are looked at.

    They are the values of the sample `id` in `column`. Where one side deleted the sample and the
    other changed it, `column` is None and they are whole samples, with None for the deleted one.
    """

    def __init__(self, id: int, column: str | None, samples: Mapping[MergeInput, Sample]) -> None:
        self.id, self.column, self._samples = id, column, samples

    def __repr__(self) -> str:
        where = "a delete and a change" if self.column is None else f"column {shown(self.column)}"
        return f"<Conflict in sample {self.id}: {where}>"

    @cached_property
    def base(self) -> Any:
        return self._value("base")

    @cached_property
    def ours(self) -> Any:
        return self._value("ours")

    @cached_property
    def theirs(self) -> Any:
        return self._value("theirs")

    def _value(self, source: MergeInput) -> Any:
        sample = self._samples.get(source)
        return sample if sample is None or self.column is None else sample[self.column]


Resolve = Callable[[Conflict], Any]


class Policy:
    """A caller's `prefer` and `resolve`."""

    def __init__(
        self, prefer: Side | None, resolve: Resolve | None = None, *, is_swapped: bool = False
    ) -> None:
        """`is_swapped`: the caller's side is the one that the merge takes as theirs."""
        check_policy(prefer, resolve)
        self._resolve, self._is_swapped = resolve, is_swapped
        self.winner: MergeInput | None = self._as_seen(prefer) if prefer else None
        self._answers: dict[bytes, Row | None] = {}

    @classmethod
    def undoing(cls) -> "Policy":
        """Settles each conflict by going back to the base."""
        policy = cls(None)
        policy.winner = "base"
        return policy

    @property
    def settles_samples(self) -> bool:
        return self.winner is not None or self._resolve is not None

    def settle(self, repository: Repository, columns: Columns, dispute: Dispute) -> Row | None:
        """The cells to keep, of which new files are not yet stored; or None to delete."""
        if self.winner:
            return dispute.won_by(self.winner)
        # A merge that loses a race is made again, and must not ask the same twice.
        key = hashlib.sha256(repr(dispute).encode()).digest()
        if key not in self._answers:
            self._answers[key] = self._ask(repository, columns, dispute)
        return self._answers[key]

    def _ask(self, repository: Repository, columns: Columns, dispute: Dispute) -> Row | None:
        assert self._resolve
        samples = {
            self._as_seen(source): Sample(Page(repository, columns, [row]), 0)
            for source, row in dispute.rows.items()
        }
        survivor = samples.get("ours") or samples["theirs"]
        name = sample_name(row_of(survivor))
        conflict = Conflict(dispute.id, dispute.column, samples)
        try:
            answer = self._resolve(conflict)
        except Exception as error:
            where = name if dispute.column is None else f"{name}, column {shown(dispute.column)}"
            message = f"{where}: `resolve` raised {type(error).__name__}: {reason(error)}"
            raise DatasetError(message, "nothing was changed; correct the function") from error
        # Only what the function has looked at can be its answer.
        seen = [sample for source, sample in samples.items() if source in vars(conflict)]
        if dispute.column is not None:
            return _cells({dispute.column: answer}, columns, seen, name)
        return _whole_sample(answer, columns, survivor, seen)

    def _as_seen(self, source: MergeInput) -> MergeInput:
        return _OTHER_SIDE[source] if self._is_swapped else source


def check_policy(prefer: object, resolve: object) -> None:
    if prefer not in (None, "ours", "theirs"):
        raise DatasetError(f"cannot prefer {shown(prefer)}", 'choose "ours" or "theirs"')
    if resolve is not None and not callable(resolve):
        hint = "pass a function that takes a conflict, and returns what to keep"
        raise DatasetError(f"resolve={shown(resolve)} is no function", hint)
    if prefer is not None and resolve is not None:
        raise DatasetError("`prefer` cannot go with `resolve`", "pass one of them")


def _whole_sample(
    answer: Any, columns: Columns, survivor: Sample, seen: list[Sample]
) -> Row | None:
    """The answer to a delete against a change."""
    if answer is None:
        return None
    if any(answer is sample for sample in seen):
        return row_of(answer)
    name = sample_name(row_of(survivor))
    if not isinstance(answer, Mapping):
        raise DatasetError(
            f"{name} was deleted on one side, and `resolve` gave {shown(answer)} for it",
            "where `column` is None, return the sample, a dict of new values, or None to delete it",
        )
    values = dict(answer)
    if values.pop("id", survivor["id"]) != survivor["id"]:
        raise DatasetError(
            f"{name}: ids are given by the dataset, and never change", "leave it out"
        )
    return row_of(survivor) | _cells(values, columns, seen, name)


def _cells(values: dict[str, Any], columns: Columns, seen: list[Sample], sample: str) -> Row:
    """Checks the values. A file that one of the `seen` samples gave stays where it is stored."""
    cells = {}
    for name, value in values.items():
        if name not in columns:
            error = no_such_column(name, columns)
            raise DatasetError(f"{sample}: {error.message}", error.hint)
        candidates = seen if columns[name].type in IN_CHUNKS else []
        owner = next((each for each in candidates if _is_its_file(each, name, value)), None)
        try:
            cells[name] = encode(columns[name], value) if owner is None else row_of(owner)[name]
        except BadValue as error:
            raise error.of(sample, name) from None
        if columns[name].type == "embedding" and value is not None:
            # As in `update`, the first one sets the size.
            columns[name] = replace(columns[name], shape=(len(cells[name]),))
    return cells


def _is_its_file(sample: Sample, name: str, value: Any) -> bool:
    """Whether `value` is the sample's own decoded file, and was not changed in place."""
    return value is sample[name] and _digests(value) == _digests(fresh_value(sample, name))


def _digests(value: Any) -> list[Any]:
    return [digest(each) for each in (value if isinstance(value, list) else [value])]
