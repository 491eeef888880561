"""The columns of a mix: those of all its sources, matched by name."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from amlio.datasets.errors import DatasetError, some
from amlio.datasets.reading.index import Index
from amlio.datasets.values.classes import are_their_own_numbers, whole_number
from amlio.datasets.values.columns import (
    Column,
    Columns,
    arrow_type,
    has_classes,
    is_query_only,
)
from amlio.diagnostics import shown
from amlio.diagnostics.reporter import Reporter

_BySource = dict[int, Column]
"""One column, as each of the sources that have it declares it."""


def joined_columns(sources: Sequence[Index]) -> tuple[Columns, pa.Schema]:
    """The mix's columns and their Arrow schema. Refuses columns that cannot be joined."""
    found: dict[str, _BySource] = {}
    for number, source in enumerate(sources):
        for name, column in source.columns.items():
            found.setdefault(name, {})[number] = column
    _check_spelling(found)
    columns = {name: _joined(name, declared) for name, declared in found.items()}
    types = {
        name: _type_from_queries(name, sources) if is_query_only(column) else arrow_type(column)
        for name, column in columns.items()
    }
    return columns, pa.schema(types)


def _check_spelling(found: dict[str, _BySource]) -> None:
    spellings: dict[str, str] = {}
    for name in found:
        first = spellings.setdefault(name.lower(), name)
        if first != name:
            message = f"the sources' columns {shown(first)} and {shown(name)} differ only by case"
            raise DatasetError(message, "give them one name, with AS in a query")


def _joined(name: str, declared: _BySource) -> Column:
    columns = list(declared.values())
    first = columns[0]
    if len(set(map(str, columns))) > 1:
        raise _differs(name, {number: str(column) for number, column in declared.items()})
    if has_classes(first):
        return replace(first, classes=_joined_classes(name, declared))
    if first.type == "embedding":
        return replace(first, shape=_embedding_shape(name, declared))
    shape = _common_shape(columns)
    if first.type == "tokens":
        return replace(first, shape=shape, dtype=_token_dtype(name, declared))
    has_one_dtype = all(column.dtype == first.dtype for column in columns)
    return replace(first, shape=shape, dtype=first.dtype if has_one_dtype else None)


def _common_shape(columns: list[Column]) -> tuple[int | None, ...] | None:
    """What still holds for every value: a size that differs becomes None."""
    shapes = [column.shape for column in columns if column.shape is not None]
    if len(shapes) < len(columns) or len(set(map(len, shapes))) > 1:
        return None
    return tuple(sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*shapes, strict=True))


def _embedding_shape(name: str, declared: _BySource) -> tuple[int | None, ...] | None:
    """The size on which the sources agree. A column with no value yet has none."""
    shapes = {n: column.shape for n, column in declared.items() if column.shape and column.shape[0]}
    if len(set(shapes.values())) > 1:
        raise _differs(name, {n: f"an embedding of size {shape[0]}" for n, shape in shapes.items()})
    return next(iter(shapes.values()), None)


def _token_dtype(name: str, declared: _BySource) -> str:
    """The narrowest dtype that holds every source's tokens. Integers never become floats."""
    dtypes = [np.dtype(column.dtype) for column in declared.values()]
    widest = np.result_type(*dtypes)
    if widest.kind == "f" and any(dtype.kind != "f" for dtype in dtypes):
        raise _differs(name, {n: f"tokens of {column.dtype}" for n, column in declared.items()})
    return widest.name


def _joined_classes(name: str, declared: _BySource) -> tuple[str, ...]:
    first, *others = (column.classes for column in declared.values())
    # Lists of whole numbers go before lists of names, which would take their places.
    others.sort(key=lambda classes: not are_their_own_numbers(classes))
    classes = tuple(dict.fromkeys(each for listed in (first, *others) for each in listed))
    own_numbers = {
        each
        for listed in others
        for number, each in enumerate(listed)
        if whole_number(each) == number
    }
    moved = [
        f"{shown(each)} is class {number}"
        for number, each in enumerate(classes)
        if each in own_numbers and whole_number(each) != number
    ]
    if moved:
        Reporter().note(
            f"in the mix's column {shown(name)}, whole numbers count as names, since the first "
            f"source's classes keep their numbers: {some(moved)}"
        )
    return classes


def _type_from_queries(name: str, sources: Sequence[Index]) -> pa.DataType:
    """The Arrow type of a query's column, read from the rows, which are in memory."""
    types = {
        number: source.parts[0].read(source.only([name]))[name].type
        for number, source in enumerate(sources)
        if name in source.columns
    }
    first = next(iter(types.values()))
    if any(kind != first for kind in types.values()):
        described = {
            number: "a computed array of its own kind" if pa.types.is_struct(kind) else str(kind)
            for number, kind in types.items()
        }
        raise _differs(name, described)
    return first


def _differs(name: str, kinds: dict[int, str]) -> DatasetError:
    found = " and ".join(f"{kind} in source {number}" for number, kind in kinds.items())
    hint = "leave it out or rename it with a query, or `transform` a source to one type"
    return DatasetError(f"cannot mix the column {shown(name)}, which is {found}", hint)
