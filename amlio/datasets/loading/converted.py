"""A loader's batches, with labels as numbers and arrays as a framework's tensors."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from amlio.datasets.errors import DatasetError
from amlio.datasets.loading.batches import Batch
from amlio.datasets.loading.collating import FromColumn, is_torch_tensor, like, part_keys
from amlio.datasets.values.columns import Column, Columns, has_classes
from amlio.diagnostics import shown

_NO_LABEL = -1
Route = tuple[Any, ...]
"""The keys and places that lead to a part of a batch."""


class Resumable(Protocol):
    """What an adapter needs of a loader."""

    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[Batch]: ...
    def set_epoch(self, epoch: int) -> None: ...
    def state_dict(self) -> dict[str, Any]: ...
    def _resume(self, state: Mapping[str, Any], *, stay_in_epoch: bool) -> None: ...


def map_parts(change: Callable[[Route, Any], Any], batch: Batch, route: Route = ()) -> Batch:
    """A batch of the same form, with `change` applied to each array or list in it."""
    if isinstance(batch, Mapping):
        return {key: change((*route, key), values) for key, values in batch.items()}
    if not isinstance(batch, tuple):
        return change(route, batch)
    parts = zip(part_keys(batch), batch, strict=True)
    return like(batch, (map_parts(change, part, (*route, key)) for key, part in parts))


class Converted:
    """An iterable of batches in which labels are class numbers and arrays are tensors."""

    def __init__(self, loader: Resumable, columns: Columns, convert: Callable[[Any], Any]) -> None:
        self._loader, self._columns, self._convert = loader, columns, convert
        self._origins: dict[Route, str] = {}
        """Kept, since a later batch may not show it, as when all its labels are None."""
        self._numbers = {
            name: _class_numbers(column) for name, column in columns.items() if has_classes(column)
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
        """Loads a state. A finished epoch is skipped, since trainers expect no empty pass."""
        self._loader._resume(state, stay_in_epoch=False)

    def batch(self, batch: Batch) -> Batch:
        return map_parts(self._part, batch)

    def name_of(self, route: Route) -> Any:
        """The column that a part is known to come from, or else its key or its place."""
        return self._origins.get(route, route[-1])

    def _part(self, route: Route, values: Any) -> Any:
        if isinstance(values, FromColumn):
            self._origins[route] = values.column
        name = self.name_of(route)
        if isinstance(values, np.ndarray) and values.dtype.kind == "U":  # As `rng.choice` gives.
            values = values.tolist()
        if name in self._numbers and isinstance(values, list):
            if self._columns[name].type == "labels":
                values = [[] if each is None else each for each in values]
            values = self._numbered(name, values)
        values = self._adjusted(name, values)
        if isinstance(values, list):
            return [self._tensor(each) if _is_array(each) else each for each in values]
        return self._tensor(values)

    def _adjusted(self, name: Any, values: Any) -> Any:
        """Returns the values as they are. A subclass may change their type for its framework."""
        return values

    def _tensor(self, array: Any) -> Any:
        if is_torch_tensor(array):  # NumPy has no floats of 8 bits, nor bfloat16.
            is_narrow = array.is_floating_point() and array.element_size() < 4
            array = (array.float() if is_narrow else array).numpy(force=True)
        return self._convert(array)

    def _numbered(self, name: str, values: list[Any]) -> Any:
        if any(isinstance(value, list) for value in values):
            return [self._numbered(name, value or []) for value in values]
        try:
            return np.array([self._numbers[name][value] for value in values], np.int64)
        except KeyError as error:
            message = f"{shown(error.args[0])} is not a class of the column {shown(name)}"
            raise DatasetError(message, "let the transform give a class or a number") from None


def _class_numbers(column: Column) -> dict[str | None, int]:
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(column.classes)}
    return numbers | {None: _NO_LABEL}


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) or is_torch_tensor(value)
