"""Fetches the samples that are about to be read, a bounded load at a time."""

import copy
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from amlio.datasets.errors import NAMING
from amlio.datasets.format.repository import Repository
from amlio.datasets.loading.stored_files import StoredFiles
from amlio.datasets.values.columns import IN_CHUNKS, Columns, is_in_chunks
from amlio.datasets.values.encoded import Array
from amlio.datasets.values.frames import HAVE_FRAMES, Frames

_UNKNOWN_BYTES = 2**20  # For a linked file or a computed array.
_UNKNOWN_EXPANSION = 24  # For compressed audio, whose header does not give its length.
_LONG_READ = 2**17
_ROW_BYTES = 1536  # A tar header and padding, and Python's own objects.


class Load:
    """Rows of the index whose files are fetched together and held in memory together."""

    def __init__(
        self, repository: Repository, columns: Columns, table: pa.Table, positions: Array
    ) -> None:
        self.table = table
        self.positions = positions
        """For each row, a number that no other has in the epoch, whichever rank reads it."""
        self.files: dict[str, StoredFiles] = {}
        self.jpeg_shapes = {
            name: _jpeg_shape(table[name].combine_chunks())
            for name, column in columns.items()
            if column.type == "image" and not column.linked
        }
        self._read_chunk: Any = repository.read_chunk
        self._columns = columns
        self._fetches: list[Future[None]] = []

    def start(self, fetchers: Executor, long_readers: Executor, longest_read: int) -> None:
        """Starts to fetch the files, largest request first. `long_readers` take the long ones."""
        requests = []
        for name, column in self._columns.items():
            if is_in_chunks(column):
                self.files[name] = StoredFiles(self.table[name])
                requests += self.files[name].requests(self._read_chunk, longest_read)
        requests.sort(key=lambda request: request.size, reverse=True)
        for request in requests:
            threads = long_readers if request.size >= _LONG_READ else fetchers
            self._fetches.append(threads.submit(request.fetch))

    def wait(self) -> None:
        for fetch in self._fetches:
            fetch.result()
        self._fetches = []

    def detached(self, start: int, stop: int) -> "Load":
        """Some rows and their fetched files, with no tie to storage, only to be pickled."""
        self.wait()
        part, rows = copy.copy(self), slice(start, stop)
        part.table = _Sendable(self.table[rows])
        part.positions = self.positions[rows]
        part.files = {name: files.detached(rows) for name, files in self.files.items()}
        part._read_chunk = None
        return part

    def decoded_bytes(self, *, decode: bool, frames: Frames | None) -> Array:
        """Predicts each sample's stored and decoded bytes together, from the index alone."""
        total = stored_bytes(self.table, self._columns)
        for name, column in self._columns.items():
            if is_in_chunks(column) and not decode:
                continue
            if is_in_chunks(column):
                cells = self.table[name].combine_chunks()
                total += _decoded_bytes(cells, frames if column.type in HAVE_FRAMES else None)
            elif column.type in (*IN_CHUNKS, "computed"):
                total += _UNKNOWN_BYTES
        return total


class _Sendable:
    """Pickles only a table's own rows. Arrow would pickle all that a slice was cut from."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table

    def __reduce__(self) -> tuple[Any, ...]:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, self._table.schema) as stream:
            stream.write_table(self._table)
        return _received_table, (sink.getvalue().to_pybytes(),)


def _received_table(data: bytes) -> pa.Table:
    return pa.ipc.open_stream(data).read_all()


class Piece(NamedTuple):
    """The consecutive rows of a load that go into one batch."""

    load: Load
    start: int
    stop: int

    @property
    def rows(self) -> slice:
        return slice(self.start, self.stop)

    @property
    def size(self) -> int:
        return self.stop - self.start

    def files(self, name: str) -> Iterator[tuple[Any, Any]]:
        """Each value's bytes, and its pointer."""
        files = self.load.files[name]
        return zip(files.fetched(self.rows), files.pointers(self.rows), strict=True)

    def positions(self) -> list[int]:
        return list(self.load.positions[self.rows].tolist())

    def detached(self) -> "Piece":
        return Piece(self.load.detached(self.start, self.stop), 0, self.size)

    def dtypes(self, name: str) -> list[str | None]:
        cells = self.load.table[name][self.rows]
        return list(pc.struct_field(cells, "dtype").to_pylist())

    def name(self, place: int) -> dict[str, Any]:
        """The `id` and `path` of the sample at `place`, for an error message."""
        names = [name for name in NAMING if name in self.load.table.column_names]
        return {name: self.load.table[name][self.start + place].as_py() for name in names}


def names_at(pieces: Sequence[Piece], places: Collection[int]) -> list[dict[str, Any]]:
    """The `id` and `path` of the samples at `places`, which count through all the pieces."""
    rows = [(piece, row) for piece in pieces for row in range(piece.size)]
    return [Piece.name(*rows[place]) for place in places]


def stored_bytes(table: pa.Table, columns: Columns) -> Array:
    """The memory that each row takes once its files are fetched."""
    total = np.full(len(table), _ROW_BYTES + table.nbytes // len(table), np.int64)
    for name, column in columns.items():
        if is_in_chunks(column):
            total += pc.struct_field(table[name], "length").fill_null(0).to_numpy()
    return total


def _decoded_bytes(cells: Any, frames: Frames | None) -> Array:
    shapes, lengths = pc.struct_field(cells, "shape"), pc.struct_field(cells, "length")
    sizes = pc.list_flatten(shapes).to_numpy().copy()
    owners = pc.list_parent_indices(shapes).to_numpy()
    if frames is not None:
        _, firsts = np.unique(owners, return_index=True)  # Each shape starts with its frames.
        sizes[firsts] = [_frame_count(frames, length) for length in sizes[firsts].tolist()]
    # NumPy has no product by group, so the logarithms of each shape are summed.
    logarithms = np.log(np.maximum(sizes, 1))
    elements = np.exp(np.bincount(owners, logarithms, len(cells)))
    dtypes = pc.struct_field(cells, "dtype").fill_null("").dictionary_encode()
    widths = np.array([np.dtype(n).itemsize if n else 0 for n in dtypes.dictionary.to_pylist()])
    width = widths[dtypes.indices.to_numpy()]
    guess = lengths.fill_null(0).to_numpy() * np.where(width, _UNKNOWN_EXPANSION, 1)
    return np.asarray(np.where(shapes.is_valid(), elements * width, guess), np.int64)


def _frame_count(frames: Frames, length: int) -> int:
    if isinstance(frames, slice):
        return len(range(length)[frames])
    return 1 if isinstance(frames, int) else len(frames)


def _jpeg_shape(cells: Any) -> list[int] | None:
    """The shape that all the images share, or None unless they are JPEGs of one shape."""
    if pc.unique(pc.struct_field(cells, "format")).to_pylist() != ["jpg"]:
        return None
    shapes = pc.struct_field(cells, "shape")
    return list(shapes[0].as_py()) if shapes[1:].equals(shapes[:-1]) else None
