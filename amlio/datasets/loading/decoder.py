"""Decodes the columns of one batch. It runs on a worker thread."""

import operator
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from amlio.datasets.errors import BadValue
from amlio.datasets.format.chunks import checked
from amlio.datasets.format.repository import Repository
from amlio.datasets.loading.loads import Piece
from amlio.datasets.loading.tokens import token_rows
from amlio.datasets.query.recipes import evaluate_one
from amlio.datasets.values.columns import COMPUTED, Column, Columns, is_in_chunks
from amlio.datasets.values.decoding import decode_cell, decode_file
from amlio.datasets.values.images import as_recorded, decode_image, decode_jpeg_into

Frames = int | slice | Sequence[int]
_AS_THEY_ARE = ("int", "float", "bool", "text", "label", "labels", "value")


class Unstackable(list[Any]):
    """Values that must not become one array, even if their shapes agree."""


@dataclass(frozen=True)
class Decoder:
    repository: Repository
    columns: Columns
    decode: bool
    read_link: Callable[[str], bytes]
    sample_rate: int | None
    frames: Frames | None

    def values(self, pieces: Sequence[Piece], fetchers: Executor) -> dict[str, Any]:
        """A list or an array for each column. A value that cannot be read is a BadValue."""
        for piece in pieces:
            piece.load.wait()
        return {name: self._column(pieces, name, fetchers) for name in self.columns}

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
            linked = fetchers.map(partial(_attempt, self.read_link), cells.to_pylist())
            return [
                each if isinstance(each, BadValue) else _attempt(self._decoded, column, each, ())
                for each in linked
            ]
        if column.type in _AS_THEY_ARE:
            return list(cells.to_pylist())
        if column.type == "tokens":
            return token_rows(cells)
        if column.type == "embedding" and not cells.null_count:
            return [np.array(each) for each in cells.to_numpy()]
        if column == COMPUTED:
            compute = partial(_attempt, evaluate_one, self.repository)
            return list(fetchers.map(compute, cells.to_pylist()))
        return [_attempt(decode_cell, column, cell) for cell in cells.to_pylist()]

    def _decoded(self, column: Column, fetched: Any, pointer: Any) -> Any:
        data = checked(fetched, pointer)
        return None if data is None else decode_file(column.type if self.decode else "file", data)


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


def _attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """A bad value is the result, since the rest of the batch may still be wanted."""
    try:
        return None if arguments[-1] is None else function(*arguments)
    except BadValue as error:
        return error
