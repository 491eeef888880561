"""A commit in the making: its parent, and the changes so far."""

from collections.abc import Mapping
from typing import NamedTuple

from amlio.datasets.errors import DatasetError, some
from amlio.datasets.format.column_ids import ColumnIds
from amlio.datasets.format.commits import Record
from amlio.datasets.format.repository import Repository
from amlio.datasets.format.writer import Writer
from amlio.datasets.reading.index import Index
from amlio.datasets.values.columns import (
    ID,
    OTHER_FILES,
    Columns,
    declare,
    no_such_column,
)
from amlio.datasets.versions.edits import Edits
from amlio.datasets.versions.rows import Rows
from amlio.diagnostics import did_you_mean, shown


class Contents(NamedTuple):
    samples: Index
    other_files: Index
    """What a packed folder held besides its samples."""

    @classmethod
    def of(cls, repository: Repository, record: Record) -> "Contents":
        return cls(
            Index.stored(repository, record.columns, record.samples),
            Index.stored(repository, OTHER_FILES, record.other_files),
        )


class State(NamedTuple):
    """A commit or a draft, as a diff or a merge compares it with another."""

    samples: Index
    other_files: Index
    column_ids: ColumnIds

    @classmethod
    def of(cls, repository: Repository, record: Record) -> "State":
        return cls(*Contents.of(repository, record), record.ids_of_columns())


class Draft:
    def __init__(self, repository: Repository, base: Record | None, writer: Writer | None) -> None:
        self.repository, self.base, self.writer = repository, base, writer
        samples, files = (base.samples, base.other_files) if base else ([], [])
        columns, ids = (base.columns, base.ids_of_columns()) if base else (ID, None)
        self.samples = Rows(columns, Edits(repository, samples, writer), writer, ids)
        self.other_files = Rows(OTHER_FILES, Edits(repository, files, writer), writer)

    @classmethod
    def on(cls, repository: Repository, base: Record | None) -> "Draft":
        return cls(repository, base, Writer(repository, base=base.id if base else None))

    @property
    def is_changed(self) -> bool:
        return self.samples.is_changed or self.other_files.is_changed

    @property
    def is_foreign(self) -> bool:
        """Whether it came through a fork or a pickle, and so can only be read."""
        return self.writer is None or self.writer.is_inherited

    def without_writer(self) -> "Draft":
        """A copy for reading."""
        copied = Draft(self.repository, self.base, None)
        copied.samples = self.samples.without_writer()
        copied.other_files = self.other_files.without_writer()
        return copied

    def delete_file(self, path: str) -> None:
        index = self.contents().other_files
        files = index.table(index.only(["id", "path"])).to_pydict()
        # After a merge of two sides that each added it, a path is there twice.
        ids = [key for key, each in zip(files["id"], files["path"], strict=True) if each == path]
        if not ids:
            listed = some(map(shown, sorted(files["path"]))) or "none"
            hint = (
                did_you_mean(path, files["path"])
                or f"delete a sample by its id; other files: {listed}"
            )
            raise DatasetError(f"{shown(path)} is not among the files that are no samples", hint)
        for key in ids:
            self.other_files.change(key, None)

    def drop_column(self, name: str) -> None:
        others = self._columns_beside(name, "dropped")
        self.rename_columns({each: each for each in others})

    def rename_column(self, old: str, new: str) -> None:
        others = self._columns_beside(old, "renamed")
        declare(new, self.samples.types[old], others)
        self.rename_columns({each: new if each == old else each for each in self.samples.types})

    def rename_columns(self, names: Mapping[str, str]) -> None:
        """Renames the columns as `names` maps them, and drops those that it lacks.

        Readers find columns by name, so the index is written anew. Chunks stay as they are.
        """
        if names == {name: name for name in self.samples.types}:
            return
        if self.writer:
            self.writer.flush()  # Or a later column of the old name would share a chunk.
        self.samples = self.samples.renamed(names)  # In one step, for readers on other threads.

    def state(self) -> State:
        return State(*self.contents(), self.samples.column_ids)

    def contents(self) -> Contents:
        """A snapshot of the rows, which later changes leave alone."""
        return Contents._make(
            Index(self.repository, rows.columns, rows.edits.snapshot())
            for rows in (self.samples, self.other_files)
        )

    def _columns_beside(self, name: str, action: str) -> Columns:
        columns = dict(self.samples.types)
        if name == "id":
            raise DatasetError(f"the column 'id' cannot be {action}", "every sample needs its id")
        if not isinstance(name, str) or name not in columns:
            raise no_such_column(name, columns)
        del columns[name]
        return columns
