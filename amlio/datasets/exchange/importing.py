"""Makes a dataset from a file or a database."""

import inspect
import re
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

from amlio.datasets.errors import BadValue, DatasetError
from amlio.datasets.exchange.folders import unreadable
from amlio.datasets.exchange.pinning import Pins
from amlio.datasets.exchange.source_ids import SOURCE_ID, free_source_id, note_renamed
from amlio.datasets.exchange.sources import Source, adapt
from amlio.datasets.format.repository import Repository
from amlio.datasets.stores import local_source
from amlio.datasets.values.columns import Declared, declare, no_such_column
from amlio.datasets.versions.committing import new_dataset
from amlio.datasets.versions.draft import Rows
from amlio.diagnostics import one_of, shown
from amlio.diagnostics.reporter import Reporter

# Each is the `read` of a module, imported only when it is needed.
_MODULES = {
    "csv": "csv_files",
    "parquet": "parquet_files",
    "coco": "coco",
    "webdataset": "shards",
    "sql": "databases",
}
_EXTENSIONS = {
    "csv": r"\.(csv|tsv|txt)",
    "parquet": r"\.(parquet|parq|pq)",
    "coco": r"\.json",
    "webdataset": r"\.(tar|tar\.gz|tgz)",
    "sql": r"\.(db|sqlite3?)",
}
_STORAGE_URL = re.compile(r"(https?|wasbs?|abfss?|az|azureml|s3|gs|memory)://", re.IGNORECASE)


def import_into(
    repository: Repository,
    source: str,
    format: str | None,
    declared: Declared,
    pins: Pins,
    options: dict[str, Any],
) -> None:
    format = format or _format_of(source)
    if format not in _MODULES:
        raise DatasetError(f"cannot import {shown(format)}", f"choose {one_of(_MODULES)}")
    if format != "sql":
        local_source(source)
    read = import_module(f"amlio.datasets.exchange.{_MODULES[format]}").read
    for name in options.keys() - inspect.signature(read).parameters.keys():
        raise DatasetError(f"the option {shown(name)} is not for {format}", "leave it out")
    columns = {name: declare(name, given, {}) for name, given in declared.items()}
    is_url = "://" in source
    label = re.sub(r"(?<=://).*@|\?.*", "", source) if is_url else str(Path(source).absolute())
    folder = Path() if is_url else Path(source).parent
    lineage = {"source": label, "format": format}
    with new_dataset(repository, f"Import {Path(label).name}", lineage) as draft:
        try:
            found = read(source, columns, **options)
            _append_all(draft.samples, found, folder, pins)
        except OSError as error:
            raise unreadable(error.filename or label, error) from None
        for name in columns.keys() - found.columns.keys():
            raise no_such_column(name, found.columns)
        pins.check(draft.samples.columns)


def _append_all(rows: Rows, source: Source, folder: Path, pins: Pins) -> None:
    names: dict[str, str] = {}

    def add_columns() -> None:
        for name in list(source.columns)[len(names) :]:
            names[name] = name
            if name.lower() == "id":  # The dataset gives ids of its own.
                names[name] = free_source_id(source.columns)
                if names[name] != SOURCE_ID:
                    note_renamed(name, names[name])
            rows.add_column(names[name], pins.column(name, source.columns))

    def cell(name: str, value: Any) -> Any:
        column = rows.types[names[name]]
        if column.type == "json" and not source.json_is_text:
            return value
        try:
            return pins.value(name, adapt(column, value, folder))
        except BadValue as error:
            raise error.of("the new sample", name) from None

    with Reporter().transfer("importing", None, in_bytes=False) as advance:
        for place, values in source.samples:
            if len(names) != len(source.columns):
                add_columns()
            try:
                rows.append({names[name]: cell(name, value) for name, value in values.items()})
            except BadValue as error:
                message = error.message.replace("the new sample", place, 1)
                raise DatasetError(message, f"{error.hint} (--column NAME=TYPE sets one)") from None
            advance(1)
    add_columns()


def _format_of(source: str) -> str:
    if "://" in source and not _STORAGE_URL.match(source):
        return "sql"
    local_source(source)
    path = Path(source)
    if path.is_dir():  # Its own files count before those of its subfolders.
        searches = [
            (path.glob, "webdataset"),
            (path.glob, "parquet"),
            (path.rglob, "parquet"),
            (path.rglob, "webdataset"),
        ]
        found = (format for find, format in searches if _any_named_as(format, find("*")))
    else:
        found = (format for format in _EXTENSIONS if _any_named_as(format, [path]))
    if format := next(found, None):
        return format
    hint = f"name it with --from: {one_of(_MODULES)}; for a folder of files, use `pack`"
    raise DatasetError(f"cannot tell the format of {shown(source)}", hint)


def _any_named_as(format: str, paths: Iterable[Path]) -> bool:
    return any(re.search(f"{_EXTENSIONS[format]}$", path.name, re.IGNORECASE) for path in paths)
