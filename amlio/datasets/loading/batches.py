"""Decodes, transforms and collates one batch. It runs on a worker thread."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from amlio.datasets.errors import NAMING, BadValue, DatasetError, reason, sample_name
from amlio.datasets.format.chunks import checked
from amlio.datasets.format.repository import Repository
from amlio.datasets.loading.loads import Load
from amlio.datasets.query.recipes import evaluate_one
from amlio.datasets.reading.links import read_link
from amlio.datasets.values.columns import COMPUTED, Column, Columns, is_in_chunks
from amlio.datasets.values.decoding import decode_cell, decode_file
from amlio.datasets.values.images import as_recorded, decode_image, decode_jpeg_into

Batch = dict[str, Any]
Transform = Callable[[dict[str, Any]], Mapping[str, Any]]
_AS_THEY_ARE = ("int", "float", "bool", "text", "label", "labels", "value")
_NEVER_STACKED = ("boxes", "json")


class Piece(NamedTuple):
    load: Load
    start: int
    stop: int

    def files(self, name: str) -> Iterator[tuple[Any, Any]]:
        """Each value's bytes, and its pointer."""
        part = slice(self.start, self.stop)
        return zip(self.load.files[name][part], self.load.pointers[name][part], strict=True)

    def dtypes(self, name: str) -> list[str | None]:
        cells = self.load.table[name][self.start : self.stop]
        return list(pc.struct_field(cells, "dtype").to_pylist())

    def name(self, place: int) -> dict[str, Any]:
        names = [name for name in NAMING if name in self.load.table.column_names]
        return {name: self.load.table[name][self.start + place].as_py() for name in names}


class Made(NamedTuple):
    batch: Batch
    skipped: list[Any]


@dataclass(frozen=True)
class Batcher:
    repository: Repository
    columns: Columns
    decode: bool
    transform: Transform | None
    skip_corrupt: bool

    def make(self, pieces: Sequence[Piece], fetchers: Executor) -> Made:
        for piece in pieces:
            piece.load.wait()
        values = {name: self._column(pieces, name, fetchers) for name in self.columns}
        owners = [(piece, at) for piece in pieces for at in range(piece.stop - piece.start)]
        failures = {
            place: (name, value)
            for name, column in values.items()
            for place, value in enumerate(column if isinstance(column, list) else ())
            if type(value) is BadValue
        }
        names = {place: Piece.name(*owners[place]) for place in sorted(failures)}
        if failures and (not self.skip_corrupt or len(failures) == len(owners)):
            name, error = failures[first := min(failures)]
            raise error.of(sample_name(names[first]), name)
        kept = [place for place in range(len(owners)) if place not in failures]
        if self.transform:
            values = self._transformed(self.transform, values, {at: owners[at] for at in kept})
        elif failures:
            values = {name: [column[at] for at in kept] for name, column in values.items()}
        batch = {name: collate(column, self.columns.get(name)) for name, column in values.items()}
        return Made(batch, [name.get("id") for name in names.values()])

    def _column(self, pieces: Sequence[Piece], name: str, fetchers: Executor) -> Any:
        column = self.columns[name]
        if self.decode and column.type == "image" and not column.linked:
            values = _images(pieces, name)
        else:
            values = [v for piece in pieces for v in self._values(piece, name, column, fetchers)]
        if is_in_chunks(column) and any(getattr(v, "dtype", None) == np.uint16 for v in values):
            dtypes = [dtype for piece in pieces for dtype in piece.dtypes(name)]
            return list(map(as_recorded, values, dtypes))
        return values

    def _values(self, piece: Piece, name: str, column: Column, fetchers: Executor) -> list[Any]:
        load, start, stop = piece
        if is_in_chunks(column):
            return [_attempt(self._decoded, column, *each) for each in piece.files(name)]
        cells = load.table[name].slice(start, stop - start)
        if column.linked:
            linked = fetchers.map(partial(_attempt, read_link), cells.to_pylist())
            return [
                each if isinstance(each, BadValue) else _attempt(self._decoded, column, each, ())
                for each in linked
            ]
        if column.type in _AS_THEY_ARE:
            return list(cells.to_pylist())
        if column.type == "embedding" and not cells.null_count:
            return [np.array(each) for each in cells.to_numpy()]
        if column == COMPUTED:
            compute = partial(_attempt, evaluate_one, self.repository)
            return list(fetchers.map(compute, cells.to_pylist()))
        return [_attempt(decode_cell, column.type, cell) for cell in cells.to_pylist()]

    def _decoded(self, column: Column, fetched: Any, pointer: Any) -> Any:
        data = checked(fetched, pointer)
        return None if data is None else decode_file(column.type if self.decode else "file", data)

    def _transformed(
        self, transform: Transform, values: dict[str, list[Any]], owners: dict[int, Any]
    ) -> dict[str, list[Any]]:
        results: list[Mapping[str, Any]] = []
        for place, owner in owners.items():
            try:
                result = transform({name: column[place] for name, column in values.items()})
                if not isinstance(result, Mapping):
                    raise TypeError(f"it returned a {type(result).__name__}, not a dict")
                if results and result.keys() != results[0].keys():
                    raise TypeError("it returned other keys than for the sample before")
            except Exception as error:
                sample, said = sample_name(Piece.name(*owner)), reason(error)
                message = f"the transform failed on {sample}: {type(error).__name__}: {said}"
                raise DatasetError(message, "correct the transform or the sample") from error
            results.append(result)
        return {name: [result[name] for result in results] for name in results[0]}


def _images(pieces: Sequence[Piece], name: str) -> Any:
    """JPEGs of one size are decoded straight into the batch, which saves a copy of each."""
    files = [each for piece in pieces for each in piece.files(name)]
    shape, *others = (piece.load.jpeg_shapes[name] for piece in pieces)
    are_alike = all(other == shape for other in others)
    batch = np.empty((len(files), *shape), np.uint8) if shape and are_alike else None
    places = [None] * len(files) if batch is None else list(batch)
    images = [_attempt(_image, place, *each) for place, each in zip(places, files, strict=True)]
    return batch if batch is not None and all(map(operator.is_, images, places)) else images


def _image(into: Any, fetched: Any, pointer: Any) -> Any:
    data = checked(fetched, pointer) or b""
    return decode_image(data) if into is None else decode_jpeg_into(data, into)


def collate(values: Any, column: Column | None) -> Any:
    """One array if the values are numbers or arrays of one shape, and otherwise the list."""
    first = values[0]
    if isinstance(values, np.ndarray) or (column and column.type in _NEVER_STACKED):
        return values
    if all(isinstance(value, int | float | np.generic) for value in values):
        return np.array(values)
    shape = getattr(first, "shape", None)
    if shape is None or any(getattr(value, "shape", None) != shape for value in values):
        return values
    if column and column.type == "image" and len({value.dtype for value in values}) > 1:
        return values  # White is 255 in one image and 65,535 in another.
    return np.stack(values)


def _attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """A bad value is the result, since the rest of the batch may still be wanted."""
    try:
        return None if arguments[-1] is None else function(*arguments)
    except BadValue as error:
        return error
