"""Writes samples in another format."""

from pathlib import Path

from amlio.datasets.errors import DatasetError, some
from amlio.datasets.exchange import parquet_export, shard_export
from amlio.datasets.reading.index import Index
from amlio.diagnostics import one_of, shown
from amlio.diagnostics.reporter import Reporter

_WRITERS = {"parquet": parquet_export.write, "webdataset": shard_export.write}


def export(index: Index, destination: Path, format: str | None, reporter: Reporter) -> None:
    by_name = {".parquet": "parquet", "": "webdataset"}.get(destination.suffix.lower())
    if (format := format or by_name) not in _WRITERS:
        hint = f"name a .parquet file or a folder, or choose {one_of(_WRITERS)} with --to"
        raise DatasetError(f"cannot tell how to write {shown(destination)}", hint)
    if format == "parquet" and destination.exists():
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
