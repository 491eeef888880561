"""One Parquet file's fields, with what its writer noted about each."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from amlio.datasets.errors import DatasetError, reason
from amlio.datasets.exchange import hugging_face
from amlio.datasets.exchange.arrow_export import COLUMNS_KEY
from amlio.datasets.exchange.arrow_values import is_bytes, plain_type
from amlio.datasets.values.columns import Column, columns_from_json
from amlio.diagnostics import shown

_BULKY_ROWS, _SCAN_ROWS = 256, 16_384
_BATCH_ROWS, _BATCH_BYTES = 4096, 8 * 2**20
_BUFFER_BYTES = 2**20
_WIDEST_NUMBER = 8


class File:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._int96_unit = "ns"
        with self._opened() as file:
            self.schema: pa.Schema = file.schema_arrow
            self.length: int = file.metadata.num_rows
            int96 = [column.path for column in file.schema if column.physical_type == "INT96"]
        if int96 and not self._fit_nanoseconds(int96):
            self._int96_unit = "us"
        self.exported = columns_from_json(self._metadata(COLUMNS_KEY) or [])
        self.hugging_face = self._metadata(b"huggingface")
        self.pandas = self._metadata(b"pandas") or {}

    def fields(self) -> list["Field"]:
        return [Field(self, place) for place in range(len(self.schema))]

    def batches(
        self, names: list[str] | None = None, most: int = _BATCH_ROWS
    ) -> Iterator[pa.RecordBatch]:
        """Yields batches of at most `most` rows, and of fewer where rows are long."""
        with self._opened() as file:
            for number in range(file.num_row_groups):
                rows = min(most, _rows_in_a_batch(file.metadata.row_group(number)))
                yield from file.iter_batches(rows, row_groups=[number], columns=names)

    def column_chunks(self) -> list[pq.ColumnChunkMetaData]:
        with self._opened() as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            return [chunk for group in groups for chunk in _column_chunks(group)]

    def range_index(self) -> tuple[str, range] | None:
        """The name and values of a named RangeIndex, which pandas stores only as metadata."""
        for index in self.pandas.get("index_columns", ()):
            if isinstance(index, dict) and index.get("kind") == "range" and index["name"]:
                numbers = range(index["start"], index["stop"], index["step"])
                if len(numbers) == self.length:  # Otherwise another program has dropped rows.
                    return str(index["name"]), numbers
        return None

    def _metadata(self, key: bytes) -> Any:
        try:
            return json.loads((self.schema.metadata or {}).get(key, "null"))
        except ValueError:
            message = f"the {key.decode()} metadata of {shown(self.path)} is not JSON"
            raise DatasetError(message, "write the file again") from None

    def _fit_nanoseconds(self, names: list[str]) -> bool:
        """Whether the times in these INT96 columns can be read as nanoseconds.

        Spark's times, read as nanoseconds, wrap around outside the years 1677 to 2262.
        """
        with self._opened() as file:
            fine = file.read(names).schema
        with self._opened(int96_unit="us") as file:
            coarse = file.read(names)
        try:
            coarse.cast(fine)
        except pa.ArrowInvalid:
            return False
        return True

    @contextmanager
    def _opened(self, int96_unit: str | None = None) -> Iterator[pq.ParquetFile]:
        unit = int96_unit or self._int96_unit
        with self.path.open("rb") as file:
            try:
                # Without a buffer, a whole group of rows is read at once, however large it is.
                yield pq.ParquetFile(
                    file,
                    buffer_size=_BUFFER_BYTES,
                    pre_buffer=False,
                    coerce_int96_timestamp_unit=unit,
                )
            except (pa.ArrowException, OSError) as error:
                message = f"{shown(self.path)} is not readable Parquet: {reason(error)}"
                raise DatasetError(message, "check that the file is whole") from None


class Field:
    """One column of one file."""

    def __init__(self, file: File, place: int) -> None:
        self.file, self.place = file, place
        self.arrow: pa.Field = file.schema.field(place)
        self.name: str = self.arrow.name
        self.type = plain_type(self.arrow.type)
        self.repeat: int = file.schema.get_all_field_indices(self.name).index(place)
        """How many earlier fields of the file have this name."""
        self.exported: Column | None = file.exported.get(self.name)
        """The type that it had in the dataset, if the file is an export."""
        feature = hugging_face.feature_of(file.hugging_face, self.name)
        self.media_kind = hugging_face.media_kind(feature)
        self.class_names = hugging_face.class_names(feature)
        self.has_class_labels = hugging_face.has_class_labels(feature)

    def arrays(self) -> Iterator[pa.Array]:
        """Reads this field alone."""
        is_bulky = pa.types.is_nested(self.type) or is_bytes(self.type)
        for batch in self.file.batches([self.name], _BULKY_ROWS if is_bulky else _SCAN_ROWS):
            yield batch[batch.schema.get_all_field_indices(self.name)[self.repeat]]

    def may_hold_nulls(self) -> bool:
        """False if the file's statistics rule it out. There, an empty list counts as a null."""
        inside = f"{self.name}."
        statistics = [
            chunk.statistics
            for chunk in self.file.column_chunks()
            if chunk.path_in_schema.startswith(inside)
        ]
        return not statistics or any(not each or each.null_count != 0 for each in statistics)

    def has_own_order(self) -> bool:
        """Whether a person chose its dictionary's order. Otherwise that is the rows' order."""
        if not pa.types.is_dictionary(self.arrow.type):
            return False
        return self.arrow.type.ordered or any(
            column.get("field_name") == self.name and column.get("pandas_type") == "categorical"
            for column in self.file.pandas.get("columns", ())
        )

    def is_pandas_period(self) -> bool:
        """Whether the field holds periods of pandas.

        The type tells if pandas has been imported, and otherwise the metadata does.
        """
        noted = (self.arrow.metadata or {}).get(b"ARROW:extension:name", b"").decode()
        name: str = getattr(self.arrow.type, "extension_name", noted)
        return name == "pandas.period"


def _rows_in_a_batch(group: pq.RowGroupMetaData) -> int:
    size = sum(
        max(chunk.total_uncompressed_size, chunk.num_values * _WIDEST_NUMBER)
        for chunk in _column_chunks(group)
    )
    return max(int(_BATCH_BYTES * group.num_rows // max(size, 1)), 1)


def _column_chunks(group: pq.RowGroupMetaData) -> list[pq.ColumnChunkMetaData]:
    return [group.column(number) for number in range(group.num_columns)]
