"""A loader's batches, with labels as numbers and arrays as a framework's tensors."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from amlio.datasets.errors import DatasetError
from amlio.datasets.loading.batches import Batch
from amlio.datasets.values.columns import Columns, has_classes
from amlio.diagnostics import shown

_NO_LABEL = -1


class Resumable(Protocol):
    """What an adapter needs of a loader."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Batch]: ...
    def set_epoch(self, epoch: int) -> None: ...
    def state_dict(self) -> dict[str, Any]: ...
    def _resume(self, state: Mapping[str, Any], *, stay_in_epoch: bool) -> None: ...


class Converted:
    """Labels become their places among the column's classes, and then arrays become tensors."""

    def __init__(self, loader: Resumable, columns: Columns, convert: Callable[[Any], Any]) -> None:
        self._loader, self._convert = loader, convert
        self._numbers = {
            name: {None: _NO_LABEL, **{each: n for n, each in enumerate(column.classes)}}
            for name, column in columns.items()
            if has_classes(column)
        }

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Iterator[Batch]:
        return map(self.batch, self._loader)

    def set_epoch(self, epoch: int) -> None:
        self._loader.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        return self._loader.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """After an epoch's last batch comes the next epoch: trainers expect no empty pass."""
        self._loader._resume(state, stay_in_epoch=False)

    def batch(self, batch: Batch) -> Batch:
        return {name: self._column(name, values) for name, values in batch.items()}

    def _column(self, name: str, values: Any) -> Any:
        if name in self._numbers and isinstance(values, list):
            values = self._numbered(name, values)
        if isinstance(values, list):
            return [self._convert(v) if isinstance(v, np.ndarray) else v for v in values]
        return self._convert(values)

    def _numbered(self, name: str, values: list[Any]) -> Any:
        if any(isinstance(value, list) for value in values):
            return [self._numbered(name, value or []) for value in values]
        try:
            return np.array([self._numbers[name][value] for value in values], np.int64)
        except KeyError as error:
            message = f"{shown(error.args[0])} is not a class of the column {shown(name)}"
            raise DatasetError(message, "let the transform give a class or a number") from None
