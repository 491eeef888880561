"""Decodes the columns of one batch. It runs on a worker thread."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from amlio.datasets.errors import BadValue, DatasetError, MissingFile
from amlio.datasets.format.chunks import checked
from amlio.datasets.format.repository import Repository
from amlio.datasets.loading.loads import Piece, names_at
from amlio.datasets.loading.rates import (
    KEEP,
    RateWatch,
    SampleRate,
    check_rate_keys,
    checked_rate,
    rate_key,
)
from amlio.datasets.loading.tokens import token_rows
from amlio.datasets.query.recipes import evaluate_one
from amlio.datasets.reading.links import link_reader
from amlio.datasets.values.columns import COMPUTED, Column, Columns, is_in_chunks
from amlio.datasets.values.decoding import decode_audio, decode_cell, decode_file, decode_frames
from amlio.datasets.values.encoded import Array
from amlio.datasets.values.frames import HAVE_FRAMES, checked_frames
from amlio.datasets.values.frames import Frames as Frames
from amlio.datasets.values.images import as_recorded, decode_alike_jpegs

PLAIN_TYPES = ("int", "float", "bool", "text", "label", "labels", "value")
"""The types of column whose values need no decoding."""


class Unstackable(list[Any]):
    """Values that must not become one array, even if their shapes agree."""


class AtOneRate(list[Any]):
    """Audio, which may be stacked only with other audio of that rate."""

    def __init__(self, values: Iterable[Any], rate: int) -> None:
        super().__init__(values)
        self.rate = rate


class _Sound(NamedTuple):
    samples: Any
    rates: set[int]
    """There may be several in what a query computes."""


@dataclass(frozen=True)
class Decoder:
    repository: Repository
    columns: Columns
    decode: bool
    sample_rate: SampleRate | None
    frames: Frames | None
    watch: RateWatch = field(default_factory=RateWatch, compare=False)

    def __post_init__(self) -> None:
        if self.sample_rate is not None:
            object.__setattr__(self, "sample_rate", checked_rate(self.sample_rate))
            self._require("sample_rate", ("audio",))
        if self.sample_rate == KEEP:
            check_rate_keys(self.columns)
        if self.frames is not None:
            object.__setattr__(self, "frames", checked_frames(self.frames))
            self._require("frames", HAVE_FRAMES)

    def values(self, pieces: Sequence[Piece], fetchers: Executor) -> dict[str, Any]:
        """A list or an array for each column. A value that cannot be read is a BadValue."""
        for piece in pieces:
            piece.load.wait()
        values = {name: self._column(pieces, name, fetchers) for name in self.columns}
        for name, column in self.columns.items():
            if column.type in ("audio", "computed"):
                values |= self._with_rates(pieces, name, values[name])
        return values

    def _require(self, option: str, types: Sequence[str]) -> None:
        """Raises unless the loader decodes a column of one of the `types` that `option` needs."""
        if not self.decode:
            raise DatasetError(f"{option} has no effect with decode=False", "leave out one of them")
        if not any(column.type in types for column in self.columns.values()):
            message = f"{option} needs a column of {' or '.join(types)}, and the loader has none"
            raise DatasetError(
                message, "load such a column as it is stored, or leave the option out"
            )

    def _column(self, pieces: Sequence[Piece], name: str, fetchers: Executor) -> Any:
        column = self.columns[name]
        if self.decode and (images := _alike_jpegs(pieces, name)) is not None:
            return images
        values = [v for piece in pieces for v in self._values(piece, name, column, fetchers)]
        if is_in_chunks(column) and any(getattr(v, "dtype", None) == np.uint16 for v in values):
            dtypes = [dtype for piece in pieces for dtype in piece.dtypes(name)]
            return list(map(as_recorded, values, dtypes))
        return values

    def _with_rates(self, pieces: Sequence[Piece], name: str, values: list[Any]) -> dict[str, Any]:
        """The column with plain arrays in place of sounds, and its rates if they are wanted."""
        rates = [value.rates if isinstance(value, _Sound) else set() for value in values]
        plain = [value.samples if isinstance(value, _Sound) else value for value in values]
        found = set().union(*rates)
        if len(found) > 1:
            plain = Unstackable(plain)
        elif found:
            plain = AtOneRate(plain, *found)
        column = self.columns[name]
        if self.sample_rate == KEEP and column.type == "audio":
            return {name: plain, rate_key(name): [min(each, default=None) for each in rates]}
        first_places: dict[int, int] = {}
        for place, sample_rates in enumerate(rates):
            for rate in sample_rates:
                first_places.setdefault(rate, place)
        examples = dict(zip(first_places, names_at(pieces, first_places.values()), strict=True))
        self.watch.see(name, column, examples)
        return {name: plain}

    def _values(self, piece: Piece, name: str, column: Column, fetchers: Executor) -> list[Any]:
        load, start, stop = piece
        if is_in_chunks(column):
            return [
                None if data is None else _attempt(self._decoded, column, data, pointer)
                for data, pointer in piece.files(name)
            ]
        cells = load.table[name].slice(start, stop - start)
        if column.linked:
            read_link = link_reader(self.repository)
            linked = fetchers.map(partial(_attempt, read_link), cells.to_pylist())
            return [
                each if isinstance(each, BadValue) else _attempt(self._decoded, column, each, ())
                for each in linked
            ]
        if column.type in PLAIN_TYPES:
            return list(cells.to_pylist())
        if column.type == "tokens":
            return token_rows(cells)
        if column.type == "embedding" and not cells.null_count:
            return [np.array(each) for each in cells.to_numpy()]
        if column == COMPUTED:
            return list(fetchers.map(partial(_attempt, self._computed), cells.to_pylist()))
        return [_attempt(decode_cell, column, cell) for cell in cells.to_pylist()]

    def _decoded(self, column: Column, fetched: Any, pointer: Any) -> Any:
        data = checked(fetched, pointer)
        if data is None:
            return None
        kind = column.type if self.decode else "file"
        if kind == "audio":
            wanted = self.sample_rate if isinstance(self.sample_rate, int) else None
            samples, rate = decode_audio(data, wanted)
            return _Sound(samples, {rate})
        if kind in HAVE_FRAMES and self.frames is not None:
            return decode_frames(kind, data, self.frames)
        return decode_file(kind, data)

    def _computed(self, cell: Any) -> Any:
        rates: set[int] = set()
        value = evaluate_one(self.repository, cell, rates)
        return _Sound(value, rates) if rates else value


def _alike_jpegs(pieces: Sequence[Piece], name: str) -> Array | None:
    """Decodes the commonest kind of batch straight into one array, with little Python per file.

    Returns None unless all files are undamaged JPEGs of one size.
    """
    shape, *others = (piece.load.jpeg_shapes.get(name) for piece in pieces)
    if shape is None or any(other != shape for other in others):
        return None
    files: list[Any] = []
    checksums: list[int] = []
    for piece in pieces:
        files += piece.load.files[name].fetched(piece.rows)
        checksums += piece.load.files[name].checksums(piece.rows)
    if MissingFile in map(type, files) or list(map(zlib.crc32, files)) != checksums:
        return None
    return decode_alike_jpegs(files, shape)


def _attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls the function, unless its last argument is None.

    A BadValue is returned and not raised, since the rest of the batch may still be wanted.
    """
    try:
        return None if arguments[-1] is None else function(*arguments)
    except BadValue as error:
        return BadValue(error.message, error.hint)  # Batches look for this very class.
