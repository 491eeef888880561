"""Chooses the dtype in which a column of tokens holds every number of some Parquet fields."""

from pyarrow import types

from amlio.datasets.exchange.arrow_values import Remark, is_list, is_number, unwrapped
from amlio.datasets.exchange.parquet_fields import Field
from amlio.datasets.values.columns import Column
from amlio.datasets.values.token_dtypes import common_dtype, dtype_of


def are_lists_of_numbers(fields: list[Field]) -> bool:
    """A file whose lists are all empty may not say what they would hold."""
    if not all(is_list(field.type) for field in fields):
        return False
    items = [field.type.value_type for field in fields]
    return any(map(is_number, items)) and all(is_number(e) or types.is_null(e) for e in items)


def are_vectors(fields: list[Field]) -> bool:
    """Whether they are meant as embeddings."""
    return all(map(_is_vector, fields))


def tokens_column(fields: list[Field], remark: Remark) -> Column:
    """Tokens if they can hold all these lists unchanged, and otherwise JSON."""
    items = [field.type.value_type for field in fields]
    dtypes = {dtype_of(each) for each in items if is_number(each)}
    dtype = common_dtype(dtypes)
    if dtype is None:
        remark("no one dtype holds the numbers of all files, so their lists became json")
        return Column("json")
    if any(map(_has_gaps, fields)):
        remark("lists with a null among their numbers became json, and not tokens")
        return Column("json")
    if dtypes != {dtype}:
        remark(f"tokens of {' and '.join(sorted(dtypes - {dtype}))} became {dtype}")
    shapes = {field.exported.shape if field.exported else None for field in fields}
    return Column("tokens", shape=shapes.pop() if len(shapes) == 1 else None, dtype=dtype)


def _is_vector(field: Field) -> bool:
    if field.exported:
        return field.exported.type == "embedding"
    return bool(types.is_fixed_size_list(field.type) and types.is_floating(field.type.value_type))


def _has_gaps(field: Field) -> bool:
    if not field.may_hold_nulls():
        return False
    return any(unwrapped(array).flatten().null_count for array in field.arrays())
