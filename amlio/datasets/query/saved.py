"""Saved views. The rows are kept beside the query, so a view never changes."""

import os
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from amlio.datasets.errors import DatasetError, MissingFile, reason
from amlio.datasets.format import number_lists
from amlio.datasets.format.documents import damaged, dump_document, read_document
from amlio.datasets.format.repository import Repository, check_name, is_name
from amlio.datasets.format.segments import dump_table
from amlio.datasets.query.functions import AS_TOKENS
from amlio.datasets.query.recipes import input_types
from amlio.datasets.reading.index import Index
from amlio.datasets.values.columns import (
    COMPUTED,
    columns_from_json,
    columns_to_json,
    format_version,
    parse_column,
)
from amlio.datasets.versions.references import commits_of_view
from amlio.diagnostics import did_you_mean, shown


def save_view(index: Index, name: str, lineage: dict[str, Any]) -> None:
    check_name(name)
    with index.repository.pinning(commits_of_view(lineage)):
        _write_view(index, name, lineage)


def _write_view(index: Index, name: str, lineage: dict[str, Any]) -> None:
    store, rows = index.repository.store, os.urandom(8).hex()
    try:
        store.write(_rows_file(rows), dump_table(index.table(index.columns)))
    except pa.ArrowException as error:
        raise DatasetError(f"cannot save the view: {reason(error)}", "cast that column") from None
    fields = {key: lineage[key] for key in ("commit", "steps")}
    fields |= {"columns": columns_to_json(index.columns), "rows": rows}
    content = dump_document(fields, _format_version(index))
    if not store.create(_file(name), content) and store.read(_file(name)) != content:
        store.delete(_rows_file(rows))
        raise DatasetError(f"there is a view called {shown(name)} already", "choose another name")


def view_names(repository: Repository) -> list[str]:
    files = (file.name.removeprefix("views/") for file in repository.store.files("views"))
    names = (file.removesuffix(".json") for file in files if file.endswith(".json"))
    return sorted(filter(is_name, names))


def read_view(repository: Repository, name: str) -> dict[str, Any]:
    try:
        check_name(name)
        saved = read_document(repository.store, _file(name), "commit", "steps", "columns", "rows")
    except MissingFile:
        hint = did_you_mean(name, view_names(repository)) or "`amlio dataset info` lists the views"
        raise DatasetError(f"there is no view called {shown(name)}", hint) from None
    if not str(saved["rows"]).isalnum():
        raise damaged(repository.store, _file(name))
    return saved


def view_rows(repository: Repository, saved: dict[str, Any]) -> Index:
    name = _rows_file(saved["rows"])
    data = pa.py_buffer(repository.store.read(name))
    try:
        table = pq.ParquetFile(data, page_checksum_verification=True).read()
    except (pa.ArrowException, OSError):
        raise damaged(repository.store, name) from None
    return Index.in_memory(
        repository, columns_from_json(saved["columns"]), number_lists.restored(table)
    )


def delete_view(repository: Repository, name: str) -> None:
    rows = read_view(repository, name)["rows"]
    repository.store.delete(_file(name))
    repository.store.delete(_rows_file(rows))


def _format_version(index: Index) -> int:
    """The format version that the view needs, for its columns and for its recipes' inputs."""
    computed = {name: column for name, column in index.columns.items() if column == COMPUTED}
    if not computed:
        return format_version(index.columns)
    inputs: set[str] = set()
    for cells in index.table(computed).columns:
        for recipe in pc.struct_field(cells, "recipe").unique().drop_null().to_pylist():
            inputs.update(input_types(recipe))
            if AS_TOKENS in recipe:
                inputs.add("tokens")
    input_columns = {each: parse_column(each) for each in inputs}
    return max(format_version(index.columns), format_version(input_columns))


def _file(name: str) -> str:
    return f"views/{name}.json"


def _rows_file(rows: str) -> str:
    return f"views/{rows}.parquet"
