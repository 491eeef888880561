"""The data files that commits refer to, found by reading their index.

Manifests should list them all. But processes that once shared a writer's token have overwritten
each other's manifest, so only the index is binding.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import pyarrow.compute as pc

from amlio.datasets.errors import DatasetError, MissingFile
from amlio.datasets.format.commits import Record, Segment
from amlio.datasets.format.documents import read_document
from amlio.datasets.format.repository import Repository, is_name
from amlio.datasets.reading.index import Index
from amlio.datasets.stores import Listed, Store
from amlio.datasets.values.columns import Columns, is_in_chunks
from amlio.datasets.versions.draft import Contents

_ROWS_OF_A_VIEW = re.compile(r"views/(?:\.amlio-[0-9a-f]+-)?[0-9a-f]{16}\.parquet")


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


def saved_views(store: Store) -> dict[str, dict[str, Any]]:
    views = {}
    for file in store.files("views"):
        name = file.name.removeprefix("views/").removesuffix(".json")
        if file.name.endswith(".json") and is_name(name):
            with suppress(MissingFile):  # It has just been deleted.
                views[name] = read_document(store, file.name, "commit", "steps", "rows")
    return views


def commits_of_view(view: dict[str, Any]) -> set[str]:
    """Its own, and the other versions that its queries read."""
    others = (each for step in view["steps"] for each in step.get("commits", {}).values())
    return {view["commit"], *others}


def stray_rows(store: Store) -> list[Listed]:
    """Row files of no view: it is being saved, or saving or deleting it was cut short."""
    files = [file for file in store.files("views") if _ROWS_OF_A_VIEW.fullmatch(file.name)]
    try:
        used = {f"views/{view['rows']}.parquet" for view in saved_views(store).values()}
    except DatasetError:  # Any of them may belong to the view that cannot be read.
        return []
    return [file for file in files if file.name not in used]


def stored_columns(index: Index) -> Columns:
    return {name: column for name, column in index.columns.items() if is_in_chunks(column)}
