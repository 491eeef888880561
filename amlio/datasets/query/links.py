"""Keeps a query to the links that its dataset has. With UNION, it could pass any path for one."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from amlio.datasets.errors import DatasetError
from amlio.datasets.query.recipes import input_types
from amlio.datasets.reading.index import Index
from amlio.datasets.values.columns import COMPUTED, Column, parse_column
from amlio.diagnostics import shown


class LinkGuard:
    def __init__(self, indexes: Collection[Index]) -> None:
        self._indexes = indexes

    def check(self, column: Column, cells: pa.ChunkedArray) -> None:
        """Raises if the cells hold a link that none of the queried versions has."""
        for link in _links(column, cells):
            if link not in self._known:
                message = f"{shown(link)} is not a link of the dataset"
                raise DatasetError(message, "a query sees only its dataset")

    @cached_property
    def _known(self) -> set[str]:
        links: set[str] = set()
        for index in self._indexes:
            for name, column in index.columns.items():
                if _may_link(column):
                    links.update(_links(column, index.table({name: column})[name]))
        return links


def _may_link(column: Column) -> bool:
    return column.linked or column == COMPUTED


def _links(column: Column, cells: pa.ChunkedArray) -> Iterable[str]:
    if not _may_link(column):
        return ()
    if column == COMPUTED:
        recipes = pc.unique(pc.struct_field(cells, "recipe")).drop_null().to_pylist()
        types = {name for recipe in recipes for name in input_types(recipe)}
        if not any(_may_link(parse_column(name)) for name in types):
            return ()
    return (link for cell in cells.to_pylist() for link in _links_in(column, cell))


def _links_in(column: Column, cell: Any) -> Iterator[str]:
    if cell is not None and column.linked:
        yield cell
    elif cell is not None and column == COMPUTED:
        for number, name in enumerate(input_types(cell["recipe"])):
            yield from _links_in(parse_column(name), cell[f"in{number}"])
