"""Writes a dataset's files into a folder, and nowhere else."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from amlio.datasets.errors import DatasetError, sample_name
from amlio.datasets.format.chunks import member_name
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.samples import Page, as_stored, pages, row_of
from amlio.datasets.threads import in_order
from amlio.datasets.values.columns import IN_CHUNKS
from amlio.diagnostics import shown
from amlio.diagnostics.reporter import Reporter

_WRITERS = 4


def unpack(indexes: list[Index], folder: Path, reporter: Reporter) -> int:
    """A sample's first file goes to its `path`, and any other to ID.COLUMN.EXTENSION.

    A sequence of images is a ZIP file, and takes the `path` only if that names one.
    """
    total = sum(part.sizes(index.columns)[1] for index in indexes for part in index.parts)
    written = 0
    with filling(folder), reporter.transfer("unpacking", total) as advance:
        for index in indexes:
            media = [name for name, column in index.columns.items() if column.type in IN_CHUNKS]
            columns = index.only_named(media)
            for sizes in in_order(partial(_write, folder=folder), pages(index, columns), _WRITERS):
                written += len(sizes)
                advance(sum(sizes))
    return written


@contextmanager
def filling(folder: Path) -> Iterator[None]:
    """Makes or takes an empty folder to write into, and leaves it as it was on a failure.

    An empty folder holds no link that a write could follow.
    """
    existed = folder.exists()
    if existed and (not folder.is_dir() or any(folder.iterdir())):
        raise DatasetError(f"{shown(folder)} is not an empty folder", "choose a new or empty one")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except BaseException as error:
        with suppress(OSError):
            _remove_written(folder, keep_folder=existed)
        if isinstance(error, OSError):
            message = f"cannot write {shown(error.filename or folder)}: {error.strerror}"
            raise DatasetError(message, "check free space and permissions") from None
        raise


def _remove_written(folder: Path, *, keep_folder: bool) -> None:
    if not keep_folder:
        shutil.rmtree(folder)
        return
    for entry in folder.iterdir():
        if entry.is_dir():
            shutil.rmtree(entry)
        else:
            entry.unlink()


def _write(page: Page, folder: Path) -> list[int]:
    sizes = []
    media = [name for name, column in page.columns.items() if column.type in IN_CHUNKS]
    for sample in page:
        row = row_of(sample)
        path = row["path"] if isinstance(row.get("path"), str) else None
        for name in media:
            if row[name] is None:
                continue
            value = as_stored(sample, name)
            is_sequence = page.columns[name].type == "images"
            if path and (not is_sequence or path.lower().endswith(".zip")):
                relative, path = path, None
            else:
                relative = member_name(row["id"], name, value.format)
            if not _is_inside(relative):
                message = f"{sample_name(row)} would be written outside {shown(folder)}"
                raise DatasetError(message, "give it a relative path without '..'")
            target = os.path.join(folder, relative)
            try:
                os.makedirs(os.path.dirname(target), exist_ok=True)
                with open(target, "xb") as file:
                    sizes.append(file.write(value.data))
            except (FileExistsError, NotADirectoryError):
                message = f"{sample_name(row)} has a path that another file has taken"
                raise DatasetError(message, "give each sample a path of its own") from None
    return sizes


def _is_inside(relative: str) -> bool:
    path = Path(relative)
    return not (path.anchor or ".." in path.parts or "\0" in relative)
