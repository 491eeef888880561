"""The data files that commits refer to, found by reading their index.

Manifests should list them all. But processes that once shared a writer's token have overwritten
each other's manifest, so only the index is binding.
"""

from collections.abc import Iterable, Iterator

import pyarrow.compute as pc

from amlio.datasets.format.commits import Record, Segment
from amlio.datasets.format.repository import Repository
from amlio.datasets.reading.index import Index
from amlio.datasets.values.columns import Columns, is_in_chunks
from amlio.datasets.versions.draft import Contents


def index_files(records: Iterable[Record]) -> set[str]:
    segments = (each for record in records for each in (*record.samples, *record.other_files))
    return {name for segment in segments for name in (segment.file, segment.patch) if name}


def distinct_segments(repository: Repository, records: Iterable[Record]) -> Iterator[Index]:
    """Each segment once, as an index of its own."""
    seen: set[Segment | None] = set()
    for record in records:
        for index in Contents.of(repository, record):
            for part in index.parts:
                if part.segment not in seen:
                    seen.add(part.segment)
                    yield Index(repository, index.columns, [part])


def chunks_of(index: Index) -> set[str]:
    columns = stored_columns(index)
    if not columns:
        return set()
    table = index.table(columns)
    names = (pc.unique(pc.struct_field(table[name], "chunk")).drop_null() for name in columns)
    return {name for found in names for name in found.to_pylist()}


def stored_columns(index: Index) -> Columns:
    return {name: column for name, column in index.columns.items() if is_in_chunks(column)}
