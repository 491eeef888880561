"""Makes a dataset from a file or a database."""

import glob
import inspect
import os
import re
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from amlio.datasets.errors import DatasetError
from amlio.datasets.exchange.appending import Appender
from amlio.datasets.exchange.fetching import SourceFiles, fetching
from amlio.datasets.exchange.folders import unreadable
from amlio.datasets.exchange.mirrors import Mirror
from amlio.datasets.exchange.notes import Notes
from amlio.datasets.exchange.pinning import Pins
from amlio.datasets.exchange.shard_export import DESCRIPTION
from amlio.datasets.exchange.shard_files import brace_range, find_shards
from amlio.datasets.format.repository import Repository
from amlio.datasets.stores import Options
from amlio.datasets.stores.remotes import Remote, is_storage_url
from amlio.datasets.values.columns import Declared, declare, no_such_column
from amlio.datasets.versions.committing import new_dataset
from amlio.diagnostics import one_of, shown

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


def import_into(
    repository: Repository,
    source: str | Remote,
    format: str | None,
    declared: Declared,
    pins: Pins,
    options: dict[str, Any],
    source_options: Options,
) -> None:
    if format and format not in _MODULES:
        raise DatasetError(f"cannot import {shown(format)}", f"choose {one_of(_MODULES)}")
    columns = {name: declare(name, given, {}) for name, given in declared.items()}
    with fetching(source_options) as files:
        located = _locate(source, format, files)
        _refuse_a_pattern(located)
        read = import_module(f"amlio.datasets.exchange.{_MODULES[located.format]}").read
        accepted = inspect.signature(read).parameters.keys() - {"files"}
        for name in options:
            if name not in accepted:
                message = f"the option {shown(name)} is not for {located.format}"
                raise DatasetError(message, "leave it out")
        if located.format == "coco":  # It searches for its images.
            options = options | {"files": files}
        lineage = {"source": located.label, "format": located.format}
        with new_dataset(repository, f"Import {Path(located.label).name}", lineage) as draft:
            try:
                if located.mirror:
                    _fetch_what_is_opened(located.mirror, located.format)
                found = read(located.source, columns, **options)
                Appender(draft.samples, found, located.folder, files, pins).append_all()
            except OSError as error:
                raise unreadable(error.filename or located.label, error) from None
            for name in columns:
                if name not in found.columns:
                    raise no_such_column(name, found.columns)
            pins.check(draft.samples.columns)


class _Located(NamedTuple):
    source: str
    """As the reader takes it: a path, or a database's URL."""
    format: str
    label: str
    folder: Path
    """Where the paths that the source holds start from."""
    mirror: Mirror | None = None


def _locate(source: str | Remote, format: str | None, files: SourceFiles) -> _Located:
    may_be_sql = format in (None, "sql") and not is_storage_url(source)
    if isinstance(source, str) and "://" in source and may_be_sql:
        without_secrets = re.sub(r"(?<=://).*@|\?.*", "", source)
        return _Located(source, "sql", label=without_secrets, folder=Path())
    path = files.add(source)
    if not files.mirrors:
        return _Located(str(source), format or _format_of(path), str(path.absolute()), path.parent)
    mirror = files.mirrors[0]
    mirror.lay_out()
    return _Located(str(path), format or _format_of(path), mirror.remote.label, path.parent, mirror)


def _refuse_a_pattern(located: _Located) -> None:
    """Refuses a pattern for any format but shards, unless a file has that very name."""
    source = located.source
    if located.format in ("webdataset", "sql") or os.path.exists(source):
        return
    if glob.escape(source) != source or brace_range(source):
        hint = "name one file" + (", or their folder" if located.format == "parquet" else "")
        message = f"{shown(located.label)} names no file, and {located.format} takes no pattern"
        raise DatasetError(message, hint)


def _fetch_what_is_opened(mirror: Mirror, format: str) -> None:
    """Downloads the files that the importer opens. Files that samples name come later."""
    opened, beside = [mirror.path], []
    if format == "webdataset":
        opened = find_shards(str(mirror.path), Notes())
        beside = list(dict.fromkeys(shard.with_name(DESCRIPTION) for shard in opened))
    elif format == "sql":  # SQLite's latest commits may still be in its log.
        beside = [mirror.path.with_name(f"{mirror.path.name}-wal")]
    elif format == "parquet":
        opened += [
            path
            for path in mirror.paths
            if _any_named_as(format, [path]) or path.match("_delta_log/*.json")
        ]
    for path in beside:
        mirror.look_for(path)
    mirror.fill([*opened, *beside])


def _format_of(path: Path) -> str:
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
    raise DatasetError(f"cannot tell the format of {shown(path)}", hint)


def _any_named_as(format: str, paths: Iterable[Path]) -> bool:
    return any(re.search(f"{_EXTENSIONS[format]}$", path.name, re.IGNORECASE) for path in paths)
