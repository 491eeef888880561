"""Appends the samples that an importer reads to the new dataset."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from amlio.datasets.errors import BadValue, DatasetError
from amlio.datasets.exchange.arrow_rows import Batch, put_tables
from amlio.datasets.exchange.batch_import import checked_tables
from amlio.datasets.exchange.fetching import SourceFiles
from amlio.datasets.exchange.pinning import Pins
from amlio.datasets.exchange.source_ids import SOURCE_ID, free_source_id, note_renamed
from amlio.datasets.exchange.sources import PlacedSample, Source, adapt
from amlio.datasets.threads import in_order
from amlio.datasets.values.columns import Column
from amlio.datasets.values.encoded import Encoded
from amlio.datasets.versions.rows import Rows
from amlio.diagnostics.reporter import Advance, Reporter


class Appender:
    """Adds a source's columns and samples to `rows`. Paths in the source start from `folder`."""

    def __init__(
        self, rows: Rows, source: Source, folder: Path, files: SourceFiles, pins: Pins
    ) -> None:
        self._rows, self._source, self._folder = rows, source, folder
        self._files, self._pins = files, pins
        self._names: dict[str, str] = {}
        """The dataset's name for each of the source's columns that has been added so far."""

    def append_all(self) -> None:
        with Reporter().transfer("importing", None, in_bytes=False) as advance:
            if self._source.batches:
                self._append_batches(self._source.batches, advance)
            else:
                self._append_samples(advance)

    def _append_batches(self, batches: Iterable[Batch], advance: Advance) -> None:
        self._add_new_columns()
        tables = checked_tables(
            self._rows, batches, self._source.columns, self._names, self._pins, self._prepare
        )
        for ids in put_tables(self._rows, tables):
            advance(len(ids))

    def _append_samples(self, advance: Advance) -> None:
        for place, cells in self._prepared_samples():
            with _errors_naming(place):
                self._rows.append(cells)
            advance(1)
        self._add_new_columns()  # A source without samples still has columns.

    def _add_new_columns(self) -> None:
        columns = self._source.columns
        for name in list(columns)[len(self._names) :]:
            new_name = name
            if name.lower() == "id":  # The dataset gives ids of its own.
                new_name = free_source_id(columns)
                if new_name != SOURCE_ID:
                    note_renamed(name, new_name)
            self._names[name] = new_name
            self._rows.add_column(new_name, self._pins.column(name, columns))

    def _source_samples(self) -> Iterator[PlacedSample]:
        """Yields each sample once the dataset has its columns, since reading may add some."""
        for sample in self._source.samples:
            if len(self._names) != len(self._source.columns):
                self._add_new_columns()
            yield sample

    def _prepared_samples(self) -> Iterator[PlacedSample]:
        """Yields the prepared samples in order.

        Threads take over once a file has come from storage. They hide the wait for such files, and
        would only slow other imports.
        """
        samples = self._source_samples()
        for sample in samples:
            yield self._prepare(sample)
            if self._files.fetched:
                yield from in_order(self._prepare, samples)

    def _prepare(self, sample: PlacedSample) -> PlacedSample:
        """Gives the sample with the dataset's column names, and values that those columns take."""
        place, values = sample
        with _errors_naming(place):
            cells = {self._names[name]: self._cell(name, value) for name, value in values.items()}
            if self._source.amend:
                self._source.amend(cells)
        return place, cells

    def _cell(self, name: str, value: Any) -> Any:
        column = self._rows.types[self._names[name]]
        if column.type == "json" and not self._source.json_is_text:
            return value
        try:
            value = adapt(column, value, self._folder)
            if isinstance(value, Path):
                return self._files.value(column, value)
            if column.linked and isinstance(value, str):
                return self._files.link(value)
            if column.type == "images" and isinstance(value, list):
                return [self._image_of_sequence(each) for each in value]
            return self._pins.value(name, value)
        except BadValue as error:
            raise error.of("the new sample", name) from None

    def _image_of_sequence(self, value: Any) -> Any:
        if isinstance(value, str):
            value = self._files.value(Column("image"), self._folder / value)
        return value.data if isinstance(value, Encoded) else value


@contextmanager
def _errors_naming(place: str) -> Iterator[None]:
    """Makes an error about a value name its place in the source, such as a file and a line."""
    try:
        yield
    except BadValue as error:
        message = error.message.replace("the new sample", place, 1)
        raise DatasetError(message, f"{error.hint} (--column NAME=TYPE sets one)") from None
