"""A commit: the whole state of a dataset, named by its content."""

import hashlib
import re
from typing import Any, NamedTuple

from amlio.datasets.errors import DatasetError
from amlio.datasets.format.column_ids import ColumnIds
from amlio.datasets.format.documents import damaged, dump_document, parse_document
from amlio.datasets.stores import Store
from amlio.datasets.values.columns import (
    Columns,
    columns_from_json,
    columns_to_json,
    format_version,
)
from amlio.diagnostics import shown

ID_LENGTH = 16
_DATA_FILE = re.compile(r"(chunks|index)/[\w-]+\.(tar|parquet)")


class Segment(NamedTuple):
    """Up to some thousand consecutive rows of the index."""

    file: str
    file_bytes: int
    columns: int
    """The file has this many of the dataset's first columns."""
    rows: int
    """The number of rows once the patch is applied."""
    min_id: int
    max_id: int
    index_bytes: int
    """The size of the rows in memory."""
    chunk_bytes: int
    label_runs: int
    """Stretches of equal values in the first label column."""
    patch: str | None = None
    token_counts: tuple[tuple[str, int], ...] = ()
    """How many numbers each column of tokens holds."""


class Record(NamedTuple):
    """A commit as it is stored. `history.Commit` is what users see of it."""

    id: str
    parents: list[str]
    depth: int
    """Greater than that of every ancestor."""
    time: str
    message: str
    writer: str
    columns: Columns
    samples: list[Segment]
    other_files: list[Segment]
    class_counts: dict[str, dict[str, int]]
    lineage: dict[str, Any] | None
    column_ids: ColumnIds | None = None
    """Stored once a column has been renamed or dropped."""

    @property
    def format_version(self) -> int:
        return max(format_version(self.columns), 2 if self.column_ids else 1)

    def ids_of_columns(self) -> ColumnIds:
        return self.column_ids or ColumnIds.implied(self.id, self.columns)


def commit_file(commit_id: str) -> str:
    return f"commits/{commit_id}.json"


def dump_commit(record: Record) -> tuple[Record, bytes]:
    """The record with its id, and its file."""
    fields = record._asdict() | {
        "columns": columns_to_json(record.columns),
        "samples": list(map(_segment_to_json, record.samples)),
        "other_files": list(map(_segment_to_json, record.other_files)),
    }
    del fields["id"], fields["column_ids"]
    if record.column_ids:
        fields["column_ids"] = record.column_ids.to_json()
    content = dump_document(fields, record.format_version)
    return record._replace(id=_digest(content)), content


def read_commit(store: Store, commit_id: str) -> Record:
    name = commit_file(commit_id)
    if not re.fullmatch("[0-9a-f]+", str(commit_id)):
        raise damaged(store, name)
    content = bytes(store.read(name))
    not_required = {"id", *Record._field_defaults}  # The id is the file's name.
    required = [field for field in Record._fields if field not in not_required]
    fields = parse_document(store, name, content, *required)
    if _digest(content) != commit_id:
        raise damaged(store, name)
    fields["columns"] = columns_from_json(fields["columns"])
    for table in ("samples", "other_files"):
        fields[table] = list(map(_segment_from_json, fields[table]))
    if "column_ids" in fields:
        fields["column_ids"] = ColumnIds.from_json(fields["column_ids"])
    return Record(commit_id, **fields)


def data_file(name: str) -> str:
    """Returns the name, unless it would lead a reader outside the dataset's data files."""
    if not _DATA_FILE.fullmatch(name):
        raise DatasetError(f"the dataset points to {shown(name)}, outside itself", "do not use it")
    return name


def _segment_to_json(segment: Segment) -> dict[str, Any]:
    fields = segment._asdict()
    counts = dict(fields.pop("token_counts"))
    if counts:
        fields["token_counts"] = counts
    return fields


def _segment_from_json(fields: dict[str, Any]) -> Segment:
    counts = tuple(fields.pop("token_counts", {}).items())
    return Segment(**fields, token_counts=counts)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:ID_LENGTH]
