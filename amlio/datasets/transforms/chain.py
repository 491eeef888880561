"""Passes one sample or item through the functions."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from amlio.datasets.reading.samples import Sample, digest, fresh_value
from amlio.datasets.values.frames import Frames

Function = Callable[[Any], Any]
Changes = dict[str, Any]
FOR_SAMPLES = (
    "give the dataset itself as the items, or a query or `mix` of datasets; "
    "dict(sample) gives the plain values"
)
_OWN_ID = "amlio leaves out the `id` that a transform gives; keep yours under another name"


class _Read(NamedTuple):
    """A value that a function has read from its sample."""

    value: Any
    state: object
    """Its `_state_of` at that moment, which shows whether it was changed in place afterwards."""


class Editable(MutableMapping[str, Any]):
    """The sample that a user's function gets.

    It notes which values are left alone, so that their files keep their bytes.
    """

    def __init__(self, source: Sample, changes: Changes) -> None:
        self._source, self._changes = source, dict(changes)
        self._read: dict[str, _Read] = {}

    def __getitem__(self, name: str) -> Any:
        if name in self._changes:
            return self._changes[name]
        if name not in self._read:
            value = fresh_value(self._source, name)
            self._read[name] = _Read(value, _state_of(value))
        return self._read[name].value

    def __setitem__(self, name: str, value: Any) -> None:
        self._changes[name] = value

    def __delitem__(self, name: str) -> None:
        raise TypeError("set the value to None, or leave the column out with drop=[...]")

    def __contains__(self, name: object) -> bool:
        return name in self._changes or name in self._source

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self._source, *self._changes]))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __or__(self, values: Mapping[str, Any]) -> "Editable":
        return Editable(self._source, self.changes_in(self) | dict(values))

    def copy(self) -> "Editable":
        return self | {}

    def raw(self, name: str) -> bytes | None:
        """The bytes of the file that the source sample has."""
        return self._source.raw(name)

    def frames(self, name: str, frames: Frames) -> Any:
        """The chosen frames of the source sample's video or sequence of images."""
        return self._source.frames(name, frames)

    def sample_rate(self, name: str) -> int | None:
        """The sample rate of the source sample's audio."""
        return self._source.sample_rate(name)

    def changes_in(self, result: Mapping[str, Any]) -> Changes:
        """The values in a function's result that differ from the source sample."""
        if result is self:
            result = {name: read.value for name, read in self._read.items()} | self._changes
        elif isinstance(result, Editable):
            return result.changes_in(result)
        merged = self._changes | dict(result)
        if "id" in merged and merged["id"] != self._source.get("id"):
            warnings.warn(_OWN_ID, stacklevel=1)
        merged.pop("id", None)
        return {name: each for name, each in merged.items() if not self._is_untouched(name, each)}

    def _is_untouched(self, name: str, value: Any) -> bool:
        read = self._read.get(name)
        if read is None or value is not read.value:
            return False
        if read.state is None and isinstance(value, list | dict):
            return False  # It may have been changed in place, and nothing would show that.
        return _state_of(value) == read.state


def _state_of(value: Any) -> object:
    """A digest of an array or a list of arrays, or None for any other value."""
    if isinstance(value, list) and value and all(isinstance(each, np.ndarray) for each in value):
        return [digest(image) for image in value]
    return digest(value)


def outputs(functions: Sequence[Function], source: Sample, changes: Changes) -> Iterator[Changes]:
    """Runs the functions in turn, and yields how each output differs from the source."""
    if not functions:
        yield changes
        return
    sample = Editable(source, changes)
    for each in _dicts(functions[0](sample)):
        yield from outputs(functions[1:], source, sample.changes_in(each))


def outputs_of_item(functions: Sequence[Function], item: Any, blank: Sample) -> Iterator[Changes]:
    """Runs the functions on an item.

    The first function gets the item as it is, and what it gives is laid over a blank sample.
    """
    for each in _dicts(functions[0](item)):
        if isinstance(each, Sample):
            raise TypeError(f"it gave a sample, which would lose its types; {FOR_SAMPLES}")
        yield from outputs(functions[1:], blank, Editable(blank, {}).changes_in(each))


def _dicts(result: Any) -> Iterator[Mapping[str, Any]]:
    """Yields the dicts in a function's result, which is None, one dict or several."""
    if result is None:
        return
    is_many = isinstance(result, Iterable) and not isinstance(result, Mapping | str | bytes)
    for each in result if is_many else [result]:
        if not isinstance(each, Mapping):
            raise TypeError(f"it gave a {type(each).__name__}, not a dict, several dicts or None")
        yield each
