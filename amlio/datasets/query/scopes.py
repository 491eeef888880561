"""The names that an expression can see: the columns of tables, aliases and lambda variables."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlglot import exp

from amlio.datasets.query.known import Known


class Field(NamedTuple):
    name: str
    known: Known
    origin: exp.Expr | None = None
    """For a column of a SELECT, the SQL that gives it."""


@dataclass
class Table:
    """The columns of a dataset or of a query, in order."""

    fields: list[Field] = field(default_factory=list)
    is_whole: bool = True
    """False if it has columns that only DuckDB knows of, so that positions cannot be trusted."""

    def get(self, name: str) -> Field | None:
        return next((each for each in self.fields if each.name.lower() == name.lower()), None)

    def update(self, name: str, known: Known) -> None:
        self.fields = [
            each._replace(known=known) if each.name.lower() == name.lower() else each
            for each in self.fields
        ]

    def renamed(self, names: list[str]) -> "Table":
        """As in FROM: `AS t(a, b)` names the first columns, and repeated names get a number."""
        names = unique_names([*names, *(each.name for each in self.fields[len(names) :])])
        knowns = [each.known for each in self.fields] + [Known()] * len(names)
        return Table(list(map(Field, names, knowns)), self.is_whole)


@dataclass
class Source:
    """A table in FROM."""

    name: str
    table: Table
    is_dataset: bool = False
    joined_on: list[str] = field(default_factory=list)
    """The lower-case names that USING or NATURAL merges with an earlier table's."""
    is_in_star: bool = True


class Resolved(NamedTuple):
    """What a column's name refers to."""

    source: Source
    field: Field


class Scopes:
    def __init__(self) -> None:
        self._nested: list[list[Source]] = []

    @contextmanager
    def opened(self, *sources: Source) -> Iterator[list[Source]]:
        self._nested.append(list(sources))
        yield self._nested[-1]
        self._nested.pop()

    @property
    def innermost(self) -> list[Source]:
        return self._nested[-1]

    def find(self, column: exp.Column) -> Resolved | None:
        for source in self._visible():
            if column.table.lower() not in ("", source.name):
                continue
            if found := source.table.get(column.name):
                return Resolved(source, found)
        return None

    def source(self, name: str) -> Source | None:
        return next((each for each in self._visible() if each.name == name.lower()), None)

    def _visible(self) -> Iterator[Source]:
        return (source for scope in reversed(self._nested) for source in scope)


def unique_names(names: list[str]) -> list[str]:
    unique: dict[str, str] = {}
    for name in names:
        candidate, number = name, 0
        while candidate.lower() in unique:
            number += 1
            candidate = f"{name}_{number}"
        unique[candidate.lower()] = candidate
    return list(unique.values())
