"""Transforms and collates one batch. It runs on a worker thread."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from amlio.datasets.errors import BadValue, DatasetError, reason, sample_name
from amlio.datasets.loading.decoder import Decoder, Unstackable
from amlio.datasets.loading.loads import Piece
from amlio.datasets.values.columns import Column, Columns

Batch = dict[str, Any]
Transform = Callable[[dict[str, Any]], Mapping[str, Any]]
_NEVER_STACKED = ("boxes", "json")


class Made(NamedTuple):
    batch: Batch
    skipped: list[Any]


@dataclass(frozen=True)
class Batcher:
    decoder: Decoder
    transform: Transform | None
    skip_corrupt: bool
    engine: str
    finish: Callable[[Any], Any]
    """The last step for a collated batch."""
    draws: tuple[int, int] = (0, 0)
    """The seed and the epoch of the pass."""

    @property
    def columns(self) -> Columns:
        return self.decoder.columns

    def make(self, pieces: Sequence[Piece], fetchers: Executor) -> Made:
        values = self.decoder.values(pieces, fetchers)
        owners = [(piece, at) for piece in pieces for at in range(piece.stop - piece.start)]
        failures = {
            place: (name, value)
            for name, column in values.items()
            for place, value in enumerate(column if isinstance(column, list) else ())
            if type(value) is BadValue
        }
        names = {place: Piece.name(*owners[place]) for place in sorted(failures)}
        if failures and (not self.skip_corrupt or len(failures) == len(owners)):
            name, error = failures[first := min(failures)]
            raise error.of(sample_name(names[first]), name)
        kept = [place for place in range(len(owners)) if place not in failures]
        if self.transform:
            values = self._transformed(self.transform, values, {at: owners[at] for at in kept})
        elif failures:
            values = {name: [column[at] for at in kept] for name, column in values.items()}
        batch = {name: collate(column, self.columns.get(name)) for name, column in values.items()}
        return Made(self.finish(batch), [name.get("id") for name in names.values()])

    def _transformed(
        self, transform: Transform, values: dict[str, list[Any]], owners: dict[int, Any]
    ) -> dict[str, list[Any]]:
        results: list[Mapping[str, Any]] = []
        for place, owner in owners.items():
            try:
                result = transform({name: column[place] for name, column in values.items()})
                if not isinstance(result, Mapping):
                    raise TypeError(f"it returned a {type(result).__name__}, not a dict")
                if results and result.keys() != results[0].keys():
                    raise TypeError("it returned other keys than for the sample before")
            except Exception as error:
                sample, said = sample_name(Piece.name(*owner)), reason(error)
                message = f"the transform failed on {sample}: {type(error).__name__}: {said}"
                raise DatasetError(message, "correct the transform or the sample") from error
            results.append(result)
        return {name: [result[name] for result in results] for name in results[0]}


def collate(values: Any, column: Column | None) -> Any:
    """One array if the values are numbers or arrays of one shape, and otherwise the list."""
    first = values[0]
    if isinstance(values, Unstackable):
        return list(values)
    if isinstance(values, np.ndarray) or (column and column.type in _NEVER_STACKED):
        return values
    if all(isinstance(value, int | float | np.generic) for value in values):
        return np.array(values)
    shape = getattr(first, "shape", None)
    if shape is None or any(getattr(value, "shape", None) != shape for value in values):
        return values
    if column and column.type == "image" and len({value.dtype for value in values}) > 1:
        return values  # White is 255 in one image and 65,535 in another.
    return np.stack(values)
