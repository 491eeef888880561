"""The dtypes of tokens that come from Arrow, or from several columns."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
from pyarrow import types


def dtype_of(number: pa.DataType) -> str:
    """NumPy's name for one of Arrow's types of number."""
    if types.is_floating(number):
        return f"float{number.bit_width}"
    return str(number)


def common_dtype(dtypes: Collection[str]) -> str | None:
    """The narrowest dtype of tokens that holds every value of all these, if there is one."""
    common = np.result_type(*dtypes)
    if common.kind == "f" and {"int64", "uint64"}.intersection(dtypes):
        return None  # NumPy would round them.
    return "float32" if common.name == "float16" else common.name
