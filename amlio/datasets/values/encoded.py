"""A value as the bytes of a file."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from amlio.datasets.stores import Bytes

Array = NDArray[Any]


class Encoded(NamedTuple):
    data: Bytes
    format: str
    """The usual extension of such a file."""
    dtype: str | None = None
    shape: tuple[int, ...] | None = None
    """With `dtype`, what decoding gives, if the header tells."""
