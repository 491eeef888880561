"""What can go wrong with a dataset."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from amlio.diagnostics import AmlioError, count, shown

_LISTED = 10
NAMING = ("id", "path")
"""The columns by which an error names a sample."""


class DatasetError(AmlioError):
    """A dataset cannot be read or changed as asked. Nothing committed is lost."""


class MissingFile(DatasetError):
    """A file is not in the store."""


class NewerFormat(DatasetError):
    """A file was written in a format version that this release cannot read."""


class BadValue(DatasetError):
    """A value that cannot be stored or decoded. Whoever knows the sample adds its name."""

    def of(self, sample: str, column: str) -> "BadValue":
        """The same error, with the sample and the column named."""
        return BadValue(f"{sample}, column {shown(column)}: {self.message}", self.hint)


class MergeConflict(DatasetError):
    """Both sides changed the same samples or columns in different ways.

    `ids` holds all the samples, and `columns` says by name what is wrong with each column.
    """

    def __init__(self, ids: Sequence[int], columns: Mapping[str, str] | None = None) -> None:
        self.ids, self.columns = list(ids), dict(columns or {})
        problems = [f"the column {shown(name)} {problem}" for name, problem in self.columns.items()]
        if self.ids or not problems:
            samples = count(len(ids), "sample")
            problems.append(f"both sides changed {samples} in different ways: {some(ids)}")
        hint = 'nothing was changed; choose a side with prefer="ours" or "theirs" (--prefer)'
        if self.columns:
            hint += ", or rename or drop the column so that the sides agree"
        super().__init__("; ".join(problems), hint)
        self.args = (self.ids, self.columns)  # So that it survives pickling.


def some(items: Iterable[object]) -> str:
    """The first few items between commas, and how many more there are."""
    texts = list(map(str, items))
    more = f" and {len(texts) - _LISTED:,} more" if len(texts) > _LISTED else ""
    return ", ".join(texts[:_LISTED]) + more


def sample_name(row: Mapping[str, Any]) -> str:
    name = "a sample" if row.get("id") is None else f"sample {row['id']}"
    return f"{name} ({shown(row['path'])})" if isinstance(row.get("path"), str) else name


def reason(error: BaseException) -> str:
    """A library's message, cut to a line."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200]
