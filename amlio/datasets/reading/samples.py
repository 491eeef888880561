"""A sample, whose media are fetched and decoded when they are first looked at."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from amlio.datasets.errors import BadValue, DatasetError, sample_name
from amlio.datasets.format.repository import Repository
from amlio.datasets.format.segments import Row
from amlio.datasets.query.recipes import evaluate_one
from amlio.datasets.reading.cells import Neighbours
from amlio.datasets.reading.index import Index
from amlio.datasets.threads import in_batches
from amlio.datasets.values.columns import COMPUTED, IN_CHUNKS, Columns, is_in_chunks, no_such_column
from amlio.datasets.values.decoding import decode_frames
from amlio.datasets.values.encoded import Encoded
from amlio.datasets.values.encoding import describe_file
from amlio.datasets.values.frames import HAVE_FRAMES, Frames, checked_frames
from amlio.diagnostics import shown

_PAGE_ROWS, _PAGE_BYTES = 512, 32 * 2**20


class Sample(Mapping[str, Any]):
    """One sample's values by column."""

    def __init__(self, page: "Page", place: int) -> None:
        self._page, self._place = page, place
        self._row = page.rows[place]
        self._values: dict[str, Any] = {}

    def __getitem__(self, column: str) -> Any:
        if column not in self._values:
            self._values[column] = fresh_value(self, column)
        return self._values[column]

    def __setitem__(self, column: str, value: Any) -> None:
        raise TypeError("a sample cannot be changed; call the dataset's update(id, column=value)")

    def __contains__(self, column: object) -> bool:
        return column in self._row

    def __iter__(self) -> Iterator[str]:
        return iter(self._row)

    def __len__(self) -> int:
        return len(self._row)

    def __repr__(self) -> str:
        return f"<{sample_name(self._row)} with {', '.join(self)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def raw(self, column: str) -> bytes | None:
        """The bytes of an image or other file, as they are stored."""
        if self._page.columns[column].type not in IN_CHUNKS:
            raise DatasetError(f"column {shown(column)} holds no files", "read it by its name")
        with self._named(column):
            return self._page.cells[column].file(self._place)

    def frames(self, column: str, frames: Frames) -> Any:
        """What `sample[column][frames]` gives, without decoding the whole video or sequence."""
        kind = self._type_among(column, HAVE_FRAMES, "frames")
        wanted, data = checked_frames(frames), self.raw(column)
        with self._named(column):
            return None if data is None else decode_frames(kind, data, wanted)

    def sample_rate(self, column: str) -> int | None:
        """The samples a second of the audio that `sample[column]` gives."""
        from amlio.datasets.values.sounds import read_sample_rate

        self._type_among(column, ("audio",), "sample rate")
        data = self.raw(column)
        with self._named(column):
            return None if data is None else read_sample_rate(data)

    def _type_among(self, column: str, types: Sequence[str], wanted: str) -> str:
        columns = self._page.columns
        if column not in columns:
            raise no_such_column(column, columns)
        if columns[column].type not in types:
            message = f"column {shown(column)} is of type {columns[column]}, and has no {wanted}"
            raise DatasetError(message, f"name a column of {' or '.join(types)}")
        return columns[column].type

    @contextmanager
    def _named(self, column: str) -> Iterator[None]:
        try:
            yield
        except BadValue as error:
            raise error.of(sample_name(self._row), column) from None


class Page:
    """Samples that are fetched together."""

    def __init__(self, repository: Repository, columns: Columns, rows: Sequence[Row]) -> None:
        self._repository, self.columns, self.rows = repository, columns, rows
        self.cells = {
            name: Neighbours(repository, column, [row[name] for row in rows])
            for name, column in columns.items()
        }

    def __iter__(self) -> Iterator[Sample]:
        return (Sample(self, place) for place in range(len(self.rows)))

    def value(self, name: str, place: int) -> Any:
        if self.columns[name] == COMPUTED:
            return evaluate_one(self._repository, self.rows[place][name])
        return self.cells[name].value(place)


def sample_at(index: Index, position: int) -> Sample:
    return Sample(Page(index.repository, index.columns, [index.row(position)]), 0)


def row_batches(index: Index, columns: Columns, most: int) -> Iterator[list[Row]]:
    """As many rows at a time as can be fetched together."""
    stored = [name for name, column in columns.items() if is_in_chunks(column)]

    def weigh(row: Row) -> int:
        return sum(row[name]["length"] for name in stored if row[name])

    batches = (batch for table in index.tables(columns) for batch in table.to_batches(_PAGE_ROWS))
    rows = (row for batch in batches for row in batch.to_pylist())
    return in_batches(rows, weigh, _PAGE_BYTES, most)


def pages(index: Index, columns: Columns | None = None) -> Iterator[Page]:
    columns = columns or index.columns
    return (Page(index.repository, columns, r) for r in row_batches(index, columns, _PAGE_ROWS))


def samples(index: Index, columns: Columns | None = None) -> Iterator[Sample]:
    return (sample for page in pages(index, columns) for sample in page)


def row_of(sample: Sample) -> Row:
    return sample._row


def fresh_value(sample: Sample, name: str) -> Any:
    """Decodes a value again, so that the caller may change it."""
    with sample._named(name):
        return sample._page.value(name, sample._place)


def as_stored(sample: Sample, name: str, *, keep_link: bool = False) -> Any:
    """The value, to be stored again without decoding it."""
    column, cell = sample._page.columns[name], sample._row[name]
    if column.type not in IN_CHUNKS:
        return sample[name]
    if cell is None or (column.linked and keep_link):
        return cell
    data = sample.raw(name)
    assert data is not None
    if column.linked:
        with sample._named(name):
            return describe_file(column.type, data)
    return Encoded(data, cell["format"], cell["dtype"], cell["shape"])


def digest(value: Any) -> tuple[Any, ...] | None:
    """Tells later whether a decoded array has been changed in place."""
    if not isinstance(value, np.ndarray):
        return None
    return value.shape, value.dtype, hashlib.sha256(np.ascontiguousarray(value).data).digest()
