"""A loader as a `tf.data.Dataset`, whose types are learnt from one batch."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from amlio.datasets.errors import DatasetError
from amlio.datasets.loading.batches import Batch
from amlio.datasets.loading.converted import Converted, Resumable, Route, map_parts
from amlio.datasets.values.columns import Column, Columns
from amlio.diagnostics import shown


class TensorFlowBatches:
    def __init__(
        self, tf: Any, loader: Resumable, columns: Columns, example: Batch, even: set[str]
    ) -> None:
        """`even` names the columns that are padded or packed to one length."""
        self._tf, self._columns, self._even = tf, columns, even
        self._plain = Converted(loader, columns, lambda array: array)
        self._empty_rows: dict[Route, Any] = {}
        """For each ragged part, what stands for None."""
        self._signature = map_parts(self._spec, self._plain.batch(example))

    def dataset(self) -> Any:
        options = self._tf.data.Options()
        options.experimental_optimization.inject_prefetch = False  # The state would run ahead.
        made = self._tf.data.Dataset.from_generator(self._batches, output_signature=self._signature)
        dataset = made.with_options(options)
        dataset.set_epoch = self._plain.set_epoch
        dataset.state_dict = self._plain.state_dict
        dataset.load_state_dict = self._plain.load_state_dict
        return dataset

    def _batches(self) -> Iterator[Batch]:
        return (map_parts(self._tensor, batch) for batch in self._plain)

    def _spec(self, route: Route, values: Any) -> Any:
        """The TensorFlow type of one part. A size is fixed only if the column declares it."""
        name = self._plain.name_of(route)
        column = self._columns.get(name)
        if isinstance(values, list):
            if (empty_row := _empty_row(column, values)) is not None:
                self._empty_rows[route] = empty_row
        elif values.ndim == 2 and _has_any_length(column) and name not in self._even:
            self._empty_rows[route] = values[0, :0]  # These only happen to have one length.
        tensor = self._tensor(route, values)
        if route in self._empty_rows:
            shape = [None, None, *tensor.shape[2:]]
            return self._tf.RaggedTensorSpec(shape, tensor.dtype, ragged_rank=1)
        sizes = list(tensor.shape[1:])
        is_declared = column is not None and column.shape == tuple(sizes)
        shape = [None, *(sizes if is_declared else [None] * len(sizes))]
        return self._tf.TensorSpec(shape, tensor.dtype)

    def _tensor(self, route: Route, values: Any) -> Any:
        if route in self._empty_rows:
            rows = [self._empty_rows[route] if each is None else each for each in values]
            if len({np.shape(row)[1:] for row in rows}) == 1:
                lengths = list(map(len, rows))
                return self._tf.RaggedTensor.from_row_lengths(np.concatenate(rows), lengths)
        elif not isinstance(values, list):
            return self._tf.convert_to_tensor(values)
        elif all(each is None or isinstance(each, str | bytes) for each in values):
            return self._tf.constant([each or "" for each in values])
        name = self._plain.name_of(route)
        part = f"column {shown(name)}" if isinstance(name, str) else f"part {name} of the tuple"
        hint = "leave it out, or give every sample the same shape in a transform"
        raise DatasetError(f"{part} does not make one tensor", hint)


def _has_any_length(column: Column | None) -> bool:
    return column is not None and column.type == "tokens" and column.shape in (None, (None,))


def _empty_row(column: Column | None, values: list[Any]) -> Any:
    """An array with no rows if the list is to be a ragged tensor, and otherwise None."""
    first = next((each for each in values if isinstance(each, np.ndarray)), None)
    if column is None:  # A transform has made it.
        return first[:0] if first is not None and first.ndim in (1, 2) else None
    if column.type not in ("boxes", "labels", "tokens"):
        return None
    if first is not None:
        return first[:0]
    return np.empty(0, column.dtype) if column.type == "tokens" else np.empty((0, 4))
