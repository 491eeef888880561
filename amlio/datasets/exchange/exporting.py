"""Writes samples in another format."""

import os
from pathlib import Path

from amlio.datasets.errors import DatasetError, some
from amlio.datasets.exchange import coco_export, parquet_export, shard_export
from amlio.datasets.reading.index import Index
from amlio.diagnostics import one_of, shown
from amlio.diagnostics.reporter import Reporter

_WRITERS = {
    "parquet": parquet_export.write,
    "webdataset": shard_export.write,
    "coco": coco_export.write,
}
_BY_SUFFIX = {".parquet": "parquet", "": "webdataset", ".json": "coco"}


def export(index: Index, destination: Path, format: str | None, reporter: Reporter) -> None:
    by_name = _BY_SUFFIX.get(destination.suffix.lower())
    if (format := format or by_name) not in _WRITERS:
        hint = f"name a .parquet or .json file or a folder, or choose {one_of(_WRITERS)} with --to"
        raise DatasetError(f"cannot tell how to write {shown(destination)}", hint)
    is_one_file = format == "parquet" or format == by_name == "coco"
    if is_one_file and os.path.lexists(destination):
        raise DatasetError(
            f"{shown(destination)} exists already", "remove it, or choose another name"
        )
    try:
        with reporter.transfer("exporting", len(index), in_bytes=False) as advance:
            _WRITERS[format](index, destination, advance)
    except OSError as error:
        message = f"cannot write {shown(destination)}: {error.strerror}"
        raise DatasetError(message, "check free space and permissions") from None
    if linked := [name for name, column in index.columns.items() if column.linked]:
        names = some(map(shown, linked))
        reporter.note(f"the export holds the linked files, and not their addresses: {names}")
