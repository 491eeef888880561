"""Chooses the type of column that holds every value of some Parquet fields."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from amlio.datasets.errors import BadValue, DatasetError
from amlio.datasets.exchange.arrow import column_for
from amlio.datasets.exchange.arrow_values import (
    Remark,
    fits_a_float,
    is_bytes,
    is_file_struct,
    is_list,
    is_text,
    unwrapped,
)
from amlio.datasets.exchange.hugging_face import UNLABELLED, told_apart
from amlio.datasets.exchange.parquet_fields import Field
from amlio.datasets.exchange.parquet_tokens import are_lists_of_numbers, are_vectors, tokens_column
from amlio.datasets.exchange.source_classes import listed_classes
from amlio.datasets.exchange.sources import default_text_column
from amlio.datasets.values.columns import Column, has_classes
from amlio.datasets.values.encoding import describe_file
from amlio.diagnostics import shown

_DIGITS_OF_A_FLOAT, _DIGITS_OF_AN_INT = 15, 18  # Any number of so many digits fits.
_SCALARS = {"int", "float", "bool", "text", "label"}


def choose_column(name: str, fields: list[Field], remark: Remark) -> Column:
    """The column for these fields, which are one from each file that has the column."""
    typed = [field for field in fields if not types.is_null(field.type)]
    if not typed:
        return default_text_column(name)
    if any(map(_holds_files, typed)):
        _check_all_hold_files(name, typed)
        return typed[0].exported or _file_column(typed)
    if any(field.class_names for field in typed) and all(map(_has_only_named_classes, typed)):
        kind = "labels" if is_list(typed[0].type) else "label"
        return Column(kind, classes=source_classes(typed, remark))
    if are_lists_of_numbers(typed) and not are_vectors(typed):
        return tokens_column(typed, remark)
    columns = [field.exported or _column_of(name, field, remark) for field in typed]
    kinds = {column.type for column in columns}
    if len(kinds) == 1 and has_classes(columns[0]):
        return replace(columns[0], classes=source_classes(typed, remark))
    if len(kinds) == 1:
        return columns[0]
    if kinds == {"label", "text"}:
        return Column("label", classes=source_classes(typed, remark))
    if kinds == {"int", "float"}:
        return Column("float")
    kind = "text" if kinds <= _SCALARS else "json"
    remark(f"the files disagree on the type, so it became {kind}")
    return default_text_column(name) if kind == "text" else Column(kind)


def source_classes(fields: list[Field], remark: Remark) -> tuple[str, ...]:
    """The classes in the order that the source numbers them, if it does."""
    orders = dict.fromkeys(order for field in fields for order in _class_orders(field, remark))
    classes = tuple(dict.fromkeys(name for order in orders for name in order))
    if any(order != classes[: len(order)] for order in orders):
        remark("the files number the classes differently, so the first to name each decides")
    return classes


def _class_orders(field: Field, remark: Remark) -> Iterator[tuple[str, ...]]:
    if field.exported and has_classes(field.exported):
        yield field.exported.classes
    elif field.class_names:
        names = told_apart(field.class_names)
        if names != field.class_names:
            remark("a class's name came twice, so the second has its number after it")
        yield names
    elif field.has_own_order() and is_text(field.type):
        yield from (listed_classes(array.dictionary.to_pylist()) for array in field.arrays())


def _check_all_hold_files(name: str, fields: list[Field]) -> None:
    with_files = next(filter(_holds_files, fields))
    for field in fields:
        if not _holds_files(field):
            paths = f"{shown(with_files.file.path)}, but not in {shown(field.file.path)}"
            message = f"the column {shown(name)} holds files in {paths}"
            raise DatasetError(message, "import them apart, or set its type with --column")


def _column_of(name: str, field: Field, remark: Remark) -> Column:
    arrow = field.type
    if isinstance(arrow, pa.FixedShapeTensorType):
        return Column("array")
    if types.is_decimal(arrow) or types.is_uint64(arrow):
        if not _fits_a_number(field):
            remark("numbers that fit no int or float became text")
            return default_text_column(name)
    elif types.is_dictionary(field.arrow.type) and is_text(arrow):
        return Column("label")
    column = column_for(arrow)
    if column.type == "embedding":
        return _vector_column(field, remark)
    return default_text_column(name) if column.type == "text" else column


def _has_only_named_classes(field: Field) -> bool:
    """Whether every value has a class name. The -100 of tokens to ignore has none."""
    if is_text(field.type):
        return True
    if not field.class_names:
        return False
    named: set[int | None] = set(range(len(field.class_names)))
    if is_list(field.type):
        arrays = (array.flatten() for array in field.arrays())
    else:
        arrays = (array for array in field.arrays())
        named |= {None, UNLABELLED}
    return all(named.issuperset(array.unique().to_pylist()) for array in arrays)


def _fits_a_number(field: Field) -> bool:
    """Whether a float, or for whole numbers an int, holds each value."""
    is_whole = types.is_integer(field.type) or field.type.scale <= 0
    safe_digits = _DIGITS_OF_AN_INT if is_whole else _DIGITS_OF_A_FLOAT
    if types.is_decimal(field.type) and field.type.precision <= safe_digits:
        return True
    numbers: Iterator[int | Decimal] = _present_values(field)
    if is_whole:
        return all(-(2**63) <= number < 2**63 for number in numbers)
    return all(fits_a_float(Decimal(number)) for number in numbers)


def _vector_column(field: Field, remark: Remark) -> Column:
    """The column for lists of a fixed size: an embedding, if float32 without gaps will do."""
    if not field.type.list_size:
        return Column("json")
    is_rounded = False
    for array in field.arrays():
        numbers = unwrapped(array).flatten()
        if numbers.null_count:
            return Column("json")
        if types.is_float64(numbers.type):
            rounded = numbers.cast(pa.float32())
            if pc.any(pc.and_(pc.is_inf(rounded), pc.is_finite(numbers))).as_py():
                return Column("array")
            changed = pc.and_(pc.not_equal(rounded, numbers), pc.is_finite(numbers))
            is_rounded = is_rounded or bool(pc.any(changed).as_py())
    if is_rounded:
        remark("float64 vectors are rounded to float32 (--column NAME=array keeps them)")
    return Column("embedding")


def _holds_files(field: Field) -> bool:
    return is_bytes(field.type) or is_file_struct(field.type)


def _file_column(fields: list[Field]) -> Column:
    """A column of the kind of file that the metadata names, or else that the first value is."""
    if kind := next((field.media_kind for field in fields if field.media_kind), None):
        return Column(kind)
    values = (value for field in fields for value in _present_values(field))
    contents = (value["bytes"] if isinstance(value, dict) else value for value in values)
    if first := next(filter(None, contents), None):
        for kind in ("image", "array", "video", "audio"):
            with suppress(BadValue):
                describe_file(kind, first)
                return Column(kind)
    return Column("file")


def _present_values(field: Field) -> Iterator[Any]:
    return (value for array in field.arrays() for value in unwrapped(array).drop_null().to_pylist())
