"""Finds the samples of a class, and gives each class its colour."""

import colorsys
from collections.abc import Iterable

import numpy as np
import pyarrow.compute as pc

from amlio.datasets.errors import DatasetError
from amlio.datasets.reading.index import Index
from amlio.datasets.values.columns import Column, has_classes
from amlio.diagnostics import shown

COLOURS = ("e6194b", "3cb44b", "4363d8", "f58231", "911eb4", "42d4f4", "f032e6", "bfef45")
_GOLDEN_TURN = 0.381966


def colour(number: int) -> str:
    """The hex colour with this number. After COLOURS come hues far from their neighbours."""
    if 0 <= number < len(COLOURS):
        return COLOURS[number]
    lightness = (0.35, 0.5, 0.68)[number % 3]
    channels = colorsys.hls_to_rgb(number * _GOLDEN_TURN % 1, lightness, 0.8)
    return bytes(round(255 * each) for each in channels).hex()


class Palette:
    """Gives each class one colour, in every column and under every query."""

    def __init__(self, columns: Iterable[Column]) -> None:
        names = dict.fromkeys(name for column in columns for name in column.classes)
        self._numbers = {name: number for number, name in enumerate(names)}

    def colour(self, name: str) -> str:
        # A query can bring in names that the dataset lacks.
        return colour(self._numbers.setdefault(name, len(self._numbers)))


def with_class(index: Index, column: str, name: str) -> Index:
    """The rows whose `column` is, or includes, the class."""
    if column not in index.columns or not has_classes(index.columns[column]):
        message = f"these samples have no column of labels called {shown(column)}"
        raise DatasetError(message, "remove the filter on it")
    cells = index.table(index.only([column]))[column].combine_chunks()
    if index.columns[column].type == "label":
        found = pc.indices_nonzero(pc.equal(cells, name))
    else:
        found = pc.list_parent_indices(cells).filter(pc.equal(pc.list_flatten(cells), name))
    return index.select(np.unique(found.to_numpy()).astype(np.int64))
