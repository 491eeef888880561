"""Makes a batch of samples, or of the dicts and tuples that a transform gave for them."""

import sys
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from amlio.datasets.loading.decoder import AtOneRate
from amlio.datasets.values.columns import Column, Columns, has_classes

_NEVER_STACKED = ("boxes", "json")
_NUMBERS = (int, float, np.generic)


class FromColumn(list[Any]):
    """A list in a batch that is a tuple, where no key tells an adapter which column it holds."""

    def __init__(self, values: Iterable[Any], column: str = "") -> None:
        """Lightning and Accelerate copy a list by calling its type with the values alone."""
        super().__init__(values)
        self.column = column


class Traced(NamedTuple):
    """A part of a transform's tuple that was taken from a column of the sample."""

    column: str
    value: Any


class Origins:
    """Tells which column a value came from, by its being the very object that the sample held.

    Equality would be a guess: a caption may read "cat" too, and two columns may share a class.
    """

    def __init__(self, sample: dict[str, Any], columns: Columns) -> None:
        """Call this before the transform: it gives the sample's labels objects of their own."""
        self._sample = sample
        self._labelled = [name for name in sample if name in columns and has_classes(columns[name])]
        self._held: dict[int, Traced | None] = {}
        for name, value in sample.items():
            if name not in columns or isinstance(value, _NUMBERS):  # Small numbers are shared.
                continue
            if name in self._labelled:
                value = sample[name] = _unshared(value)
                if isinstance(value, list):
                    for label in value:
                        self._hold(name, label)
            self._hold(name, value)

    def traced(self, result: Any) -> Any:
        """The result, with a Traced for each part of a tuple whose column is known."""
        if not isinstance(result, tuple):
            return result
        for name in self._labelled:  # The transform may have put another label in the sample.
            if isinstance(label := self._sample.get(name), str | list):
                self._held.setdefault(id(label), Traced(name, label))
        return like(result, map(self._traced_part, result))

    def _hold(self, name: str, value: Any) -> None:
        is_shared = id(value) in self._held  # As None is, when several columns have it.
        self._held[id(value)] = None if is_shared else Traced(name, value)

    def _traced_part(self, part: Any) -> Any:
        if held := self._held.get(id(part)):
            return held
        if isinstance(part, list) and part and isinstance(part[0], str):  # Some of its labels.
            held = self._held.get(id(part[0]))
            return Traced(held.column, part) if held else part
        return self.traced(part)


def _unshared(label: Any) -> Any:
    """An equal label in an object of its own. Python shares strings of one letter."""
    if isinstance(label, list):
        return [_unshared(each) for each in label]
    return "".join((label, "")) if isinstance(label, str) and len(label) == 1 else label


def like(model: tuple[Any, ...], parts: Iterable[Any]) -> tuple[Any, ...]:
    """A tuple of the parts, which is named if `model` is."""
    make = getattr(model, "_make", tuple)
    return make(parts)


def part_names(parts: tuple[Any, ...]) -> Iterable[str | None]:
    return getattr(parts, "_fields", [None] * len(parts))


def part_keys(parts: tuple[Any, ...]) -> list[str | int]:
    """The field name of each part of a named tuple, or the index of each part of a plain one."""
    return [name or place for place, name in enumerate(part_names(parts))]


def layout(result: Any) -> Any:
    """The keys or the parts of a result, which all of a batch share. None for a single value."""
    if isinstance(result, Mapping):
        return result.keys()
    if isinstance(result, tuple) and not isinstance(result, Traced):
        return list(zip(part_names(result), map(layout, result), strict=True))
    return None


def is_torch_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


class Collator(NamedTuple):
    columns: Columns
    unstackable: Collection[str]
    """The columns that the decoder has marked so in this batch."""

    def of_columns(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self._column(each, name) for name, each in values.items()}

    def of_results(self, results: list[Any]) -> Any:
        """Makes a batch of a transform's results, which must all have one layout."""
        first = results[0]
        if isinstance(first, Mapping):
            return self.of_columns({name: [each[name] for each in results] for name in first})
        parts = map(list, zip(*results, strict=True))
        return like(first, map(self._part, parts, part_names(first)))

    def _part(self, parts: list[Any], field: str | None) -> Any:
        if layout(parts[0]) is not None:
            return self.of_results(parts)
        values = [each.value if isinstance(each, Traced) else each for each in parts]
        name = _common_origin(parts)
        if name is None:
            return self._column(values, field)
        collated = self._column(values, name)
        return FromColumn(collated, name) if isinstance(collated, list) else collated

    def _column(self, values: Any, name: str | None) -> Any:
        if name in self.unstackable:
            return list(values)
        if isinstance(values, AtOneRate):  # The decoder's marks are not for users.
            values = list(values)
        return collate(values, None if name is None else self.columns.get(name))


def _common_origin(parts: list[Any]) -> str | None:
    """The column that this part of every sample came from, or None if there is no such column."""
    traced = [each for each in parts if isinstance(each, Traced)]
    names = {each.column for each in traced if each.value is not None}
    if len(traced) == len(parts) and not names:  # A None may be anybody's, so it proves little.
        names = {each.column for each in traced}
    return names.pop() if len(names) == 1 else None


def collate(values: Any, column: Column | None) -> Any:
    """One array if the values are numbers or arrays of one shape, and otherwise the list."""
    if isinstance(values, np.ndarray) or (column and column.type in _NEVER_STACKED):
        return values
    first = values[0]
    if isinstance(first, _NUMBERS) and all(issubclass(k, _NUMBERS) for k in set(map(type, values))):
        return np.array(values)
    shape = getattr(first, "shape", None)
    if shape is None or any(getattr(value, "shape", None) != shape for value in values):
        return values
    if column and column.type in ("image", "images") and len({value.dtype for value in values}) > 1:
        return values  # White is 255 in one image and 65,535 in another.
    if is_torch_tensor(first) and all(map(is_torch_tensor, values)):
        return _stacked_tensors(values)
    return np.stack(values)


def _stacked_tensors(tensors: list[Any]) -> Any:
    """A NumPy array like any other part of a batch, if NumPy can hold them."""
    try:
        return np.stack([each.detach().numpy() for each in tensors])
    except TypeError:  # Such as bfloat16, or tensors on a GPU.
        return sys.modules["torch"].stack(tensors).detach()
