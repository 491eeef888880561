"""Arrow's values as Python's, to the last digit."""

import base64
import datetime
import decimal
import re
from collections.abc import Callable
from typing import Any

import pyarrow as pa
from pyarrow import types

from amlio.datasets.exchange.arrow import plain_value

Remark = Callable[[str], None]
"""Takes a note for the user, when a value is left out or has to change its form."""

_FILE_FIELDS = ["bytes", "path"]
_UTC_OR_OFFSET = re.compile(r"UTC|Etc/UTC|[+-].*")


def is_text(arrow: pa.DataType) -> bool:
    return arrow in (pa.string(), pa.large_string(), pa.string_view())


def is_number(arrow: pa.DataType) -> bool:
    return bool(types.is_integer(arrow) or types.is_floating(arrow))


def is_bytes(arrow: pa.DataType) -> bool:
    is_sized = bool(types.is_fixed_size_binary(arrow))
    return is_sized or arrow in (pa.binary(), pa.large_binary(), pa.binary_view())


def is_file_struct(arrow: pa.DataType) -> bool:
    if not types.is_struct(arrow) or sorted(arrow.names) != _FILE_FIELDS:
        return False
    content = arrow.field("bytes").type
    return is_bytes(content) or types.is_null(content)


def is_list(arrow: pa.DataType) -> bool:
    return bool(
        types.is_list(arrow)
        or types.is_large_list(arrow)
        or types.is_fixed_size_list(arrow)
        or types.is_list_view(arrow)
        or types.is_large_list_view(arrow)
    )


def plain_type(arrow: pa.DataType) -> pa.DataType:
    """The type of the values that `unwrapped` gives."""
    return unwrapped(pa.nulls(0, arrow)).type


def unwrapped(array: pa.Array) -> pa.Array:
    """The array's plain values, without a dictionary or a library's extension type."""
    if types.is_dictionary(array.type):
        return array.dictionary_decode()
    if isinstance(array.type, pa.ExtensionType):
        return array.storage
    if isinstance(array.type, pa.Bool8Type):
        return array.storage.cast(pa.bool_())
    return array


def json_values(array: pa.Array, remark: Remark) -> list[Any]:
    """Values that JSON can hold. A map is a list of [key, value]."""
    array = unwrapped(array)
    arrow = array.type
    if is_number(arrow) or is_text(arrow):
        return list(array.to_pylist())
    if types.is_struct(arrow):
        return _structs(array, remark)
    if types.is_timestamp(arrow) and arrow.tz and not _UTC_OR_OFFSET.fullmatch(arrow.tz):
        remark(f"times keep their offset, but not the name of their zone, {arrow.tz}")
    return [_json_value(scalar, remark) if scalar.is_valid else None for scalar in array]


def fits_a_float(number: decimal.Decimal) -> bool:
    """Whether the float is written with the same digits."""
    return decimal.Decimal(repr(float(number))) == number


def _structs(array: pa.StructArray, remark: Remark) -> list[Any]:
    names = array.type.names
    if len(set(names)) < len(names):
        raise ValueError("a struct has two fields of one name")
    fields = [json_values(field, remark) for field in array.flatten()]
    return [
        dict(zip(names, values, strict=True)) if is_valid else None
        for is_valid, *values in zip(array.is_valid().to_pylist(), *fields, strict=True)
    ]


def _json_value(scalar: pa.Scalar, remark: Remark) -> Any:
    if types.is_map(scalar.type):
        return [list(pair.values()) for pair in json_values(scalar.values, remark)]
    if is_list(scalar.type):
        return json_values(scalar.values, remark)
    if getattr(scalar.type, "unit", None) == "ns":
        return _with_nanoseconds(scalar)
    value = scalar.as_py()
    if isinstance(value, bytes):
        remark("bytes became base64 text")
        return base64.b64encode(value).decode()
    if isinstance(value, decimal.Decimal) and scalar.type.scale > 0 and not fits_a_float(value):
        remark("decimals that a float cannot hold became text")
        return format(value, "f")
    return plain_value(value)


def _with_nanoseconds(scalar: pa.Scalar) -> str:
    """A time or duration as text, to the nanosecond. Python's own end at microseconds."""
    microseconds, nanoseconds = divmod(scalar.value, 1000)
    if types.is_duration(scalar.type):
        duration = datetime.timedelta(microseconds=microseconds)
        if not nanoseconds:
            return str(duration)
        seconds = str(duration).partition(".")[0]
        return f"{seconds}.{duration.microseconds:06}{nanoseconds:03}"
    is_time = types.is_time(scalar.type)
    coarser = pa.time64("us") if is_time else pa.timestamp("us", scalar.type.tz)
    time = pa.scalar(microseconds, coarser).as_py()
    if not nanoseconds:
        return str(time.isoformat())
    seconds, _, rest = time.isoformat(timespec="microseconds").partition(".")
    fraction, offset = rest[:6], rest[6:]
    return f"{seconds}.{fraction}{nanoseconds:03}{offset}"
