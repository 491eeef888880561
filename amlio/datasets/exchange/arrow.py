"""Arrow's types and SQL's values as a dataset's columns hold them."""

import datetime
import decimal
import uuid
from typing import Any

import pyarrow as pa
from pyarrow import types

from amlio.datasets.values.columns import Column


def column_for(arrow: pa.DataType) -> Column:
    """The column that holds values of this Arrow type."""
    if types.is_dictionary(arrow):
        inner = column_for(arrow.value_type)
        return Column("label") if inner.type == "text" else inner
    if types.is_nested(arrow):
        is_vector = types.is_fixed_size_list(arrow) and types.is_floating(arrow.value_type)
        return Column("embedding" if is_vector else "json")
    if types.is_decimal(arrow):
        return Column("float" if arrow.scale else "int")
    if types.is_boolean(arrow):
        return Column("bool")
    if types.is_integer(arrow):
        return Column("int")
    if types.is_floating(arrow):
        return Column("float")
    if types.is_binary(arrow) or types.is_large_binary(arrow) or types.is_fixed_size_binary(arrow):
        return Column("file")
    return Column("text")


def plain_value(value: Any) -> Any:
    """The value in types that JSON or a column can hold. Times become ISO 8601 text."""
    if isinstance(value, dict):
        return {str(key): plain_value(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(plain_value, value))
    if isinstance(value, decimal.Decimal):
        is_whole = value.is_finite() and int(value.as_tuple().exponent) >= 0
        return int(value) if is_whole else float(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta | uuid.UUID):
        return str(value)
    return bytes(value) if isinstance(value, memoryview) else value
