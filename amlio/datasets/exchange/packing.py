"""Packs a folder into a dataset."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amlio.datasets.errors import BadValue, DatasetError, some
from amlio.datasets.exchange import folders
from amlio.datasets.exchange.folder_reading import read_all
from amlio.datasets.exchange.pinning import Pins
from amlio.datasets.format.chunks import pointer
from amlio.datasets.format.segments import MOST_ROWS, Row, table_of
from amlio.datasets.format.writer import Writer
from amlio.datasets.reading.index import Index
from amlio.datasets.values.columns import Column, is_in_chunks
from amlio.datasets.values.encoded import Encoded
from amlio.datasets.values.encoding import describe_file, encode
from amlio.datasets.versions.draft import Draft
from amlio.datasets.versions.equality import hold_the_bytes
from amlio.datasets.versions.rows import Rows
from amlio.diagnostics import count, one_of, shown
from amlio.diagnostics.reporter import Reporter


def pack_into(
    draft: Draft, source: Path, kind: str | None, keep_corrupt: bool, pins: Pins, reporter: Reporter
) -> None:
    """Adds a folder's files to the draft.

    A file whose path the dataset has already replaces that sample's file, if it differs. A corrupt
    file never does: its sample stays as it was, with its id and annotations.
    """
    inside = draft.repository.store.folder
    if inside and inside.resolve().is_relative_to(source.resolve()):
        message = f"the dataset would lie inside {shown(source)}"
        raise DatasetError(message, "choose a place outside the folder")
    listing = folders.list_folder(source)
    kind = _choose_kind(draft, listing, kind)
    _declare(draft.samples, listing, kind, pins)
    pins.check(draft.samples.columns)
    # Shuffled now, so that neighbours, which are read together, are of all classes.
    shuffled = listing.take(np.random.RandomState(0).permutation(len(listing)))
    assert draft.writer
    contents = draft.contents()
    samples = _Packer(draft.writer, draft.samples, contents.samples, kind, pins)
    others = _Packer(draft.writer, draft.other_files, contents.other_files, "file", pins)
    corrupt: dict[str, str] = {}
    with reporter.transfer("packing", pc.sum(listing["size"]).as_py()) as advance:
        for chosen, rest in read_all(source, shuffled, kind):
            advance(sum(len(data) for _, data in (*chosen, *rest)))
            for path, data in samples.new_or_changed(chosen):
                try:
                    samples.add(path, data)
                except BadValue as error:
                    corrupt[path] = error.message
                    if not samples.had(path):
                        rest.append((path, data))
            for path, _ in chosen:
                if path not in corrupt or samples.had(path):
                    others.remove(path)  # An earlier pack may have kept it apart from the samples.
            for path, data in others.new_or_changed(rest):
                others.add(path, data)
            if corrupt and not keep_corrupt:
                path, problem = min(corrupt.items())
                hint = "remove it, or pass --keep-corrupt to keep such files apart from the samples"
                if samples.had(path):
                    hint = "restore it, or pass --keep-corrupt to leave its sample as it is"
                raise DatasetError(f"{shown(source / path)} is {problem}", hint)
    samples.flush()
    others.flush()
    if apart := sorted(path for path in corrupt if not samples.had(path)):
        kept = f"kept {count(len(apart), 'corrupt file')} apart from the samples"
        reporter.note(f"{kept}: {some(map(shown, apart))}")
    if skipped := sorted(filter(samples.had, corrupt)):
        kept = f"kept the stored version of {count(len(skipped), 'file')} that became corrupt"
        reporter.note(f"{kept}: {some(map(shown, skipped))}")


class _Packer:
    """Adds files to one table: the samples, or the other files that are kept for `unpack`."""

    def __init__(self, writer: Writer, rows: Rows, index: Index, column: str, pins: Pins) -> None:
        self._writer, self._pins = writer, pins
        self._new: list[Row] = []
        self._repository, self._rows, self._column = index.repository, rows, column
        names = [name for name in ("id", "path", column, "label") if name in index.columns]
        self._columns = index.only(names)
        self._ids: dict[str, int] = {}
        """The id of each path that the dataset already has."""
        self._pointers: dict[str, Any] = {}
        """Where the bytes of each of those paths are stored."""
        for table in index.tables(index.only(["id", "path", column])):
            for row in table.to_pylist():
                self._ids[row["path"]] = row["id"]
                self._pointers[row["path"]] = pointer(row[column])

    def had(self, path: str) -> bool:
        """Whether the table had this path before this pack."""
        return path in self._ids

    def new_or_changed(self, files: list[tuple[str, bytes]]) -> list[tuple[str, bytes]]:
        if not self._ids:
            return files
        pairs = [(self._pointers.get(path), data) for path, data in files]
        unchanged = hold_the_bytes(self._repository, pairs)
        return [file for file, is_same in zip(files, unchanged, strict=True) if not is_same]

    def add(self, path: str, data: bytes) -> None:
        sample_id = self._ids.get(path)
        is_plain = self._column == "file"
        value = folders.plain_file(data, path) if is_plain else describe_file(self._column, data)
        if sample_id is not None:
            self._rows.update(sample_id, {self._column: value})
        else:
            self._append(path, value)

    def remove(self, path: str) -> None:
        """Deletes the row with this path, if the dataset had one before this pack."""
        if path in self._ids:
            self._rows.change(self._ids.pop(path), None)

    def flush(self) -> None:
        """Rows go to the draft a table at a time, which is several times faster than one by one."""
        if self._new:
            self._rows.put_rows(table_of(self._new, self._columns))
        self._new = []

    def _append(self, path: str, value: Encoded) -> None:
        label = self._pins.value("label", folders.label_of(path))
        value = encode(self._columns[self._column], value)
        (sample_id,) = self._writer.new_ids(1)
        cell = self._writer.add(sample_id, self._column, value)
        self._new.append({"id": sample_id, "path": path, self._column: cell, "label": label})
        if len(self._new) == MOST_ROWS:
            self.flush()


def _choose_kind(draft: Draft, listing: pa.Table, kind: str | None) -> str:
    if kind not in (None, *folders.KINDS):
        raise DatasetError(f"cannot pack samples as {shown(kind)}", f"use {one_of(folders.KINDS)}")
    columns = draft.samples.columns
    present = [name for name in folders.KINDS if name in columns and is_in_chunks(columns[name])]
    return kind or next(iter(present), None) or folders.commonest_kind(listing)


def _declare(rows: Rows, listing: pa.Table, kind: str, pins: Pins) -> None:
    is_sample = pc.field("kind") != "" if kind == "file" else pc.field("kind") == kind
    nested = listing.filter(is_sample & pc.match_substring(pc.field("path"), "/"))["path"]
    classes = pc.unique(pc.list_element(pc.split_pattern(nested, "/"), 0)).to_pylist()
    wanted = {"path": "text", kind: kind} | ({"label": "label"} if classes else {})
    for name, column in wanted.items():
        if name not in rows.columns:
            rows.add_column(name, pins.column(name, {name: Column(column)}))
        elif str(rows.columns[name]) != column:
            message = f"the column {shown(name)} is of type {rows.columns[name]}, not {column}"
            raise DatasetError(message, "pack the folder into a new dataset")
    if classes:
        rows.classes("label").add(pins.value("label", classes))
