"""Whether two cells hold the same value.

A length or a CRC-32 can tell files apart, but never that they are equal: all files of one size that
end in their own CRC-32 share one. So files that look alike are read.
"""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from amlio.datasets.format.chunks import Fetched, Pointer, pointer
from amlio.datasets.format.repository import Repository
from amlio.datasets.reading.cells import fetch_files
from amlio.datasets.stores import Bytes
from amlio.datasets.threads import in_batches
from amlio.datasets.values.columns import Column, is_in_chunks

_READ_AT_ONCE = 32 * 2**20


def is_same(repository: Repository, column: Column, one: Any, other: Any) -> bool:
    return are_same(repository, column, [(one, other)])[0]


def are_same(
    repository: Repository, column: Column, pairs: Sequence[tuple[Any, Any]]
) -> list[bool]:
    if is_in_chunks(column):
        return _are_same_files(repository, pairs)
    return [_is_same_value(column, one, other) for one, other in pairs]


def hold_the_bytes(
    repository: Repository, pairs: Sequence[tuple[Pointer | None, bytes]]
) -> list[bool]:
    """For each stored file, whether it is the bytes beside it."""
    alike = [stored if _may_hold(stored, data) else None for stored, data in pairs]
    fetched = fetch_files(repository, alike)
    return [_are_equal(one, data) for one, (_, data) in zip(fetched, pairs, strict=True)]


def _may_hold(stored: Pointer | None, data: bytes) -> bool:
    if stored is None:
        return False
    _, _, length, crc32 = stored
    return length == len(data) and crc32 == zlib.crc32(data)


def _is_same_value(column: Column, one: Any, other: Any) -> bool:
    if one is None or other is None:
        return one is other
    if column.type == "tokens":
        # Left to guess, NumPy takes large uint64 for floats, and rounds them.
        one, other = np.asarray(one, column.dtype), np.asarray(other, column.dtype)
    if column.type in ("float", "embedding", "tokens"):
        return np.array_equal(one, other, equal_nan=True)
    return bool(one == other)


def _are_same_files(repository: Repository, pairs: Sequence[tuple[Any, Any]]) -> list[bool]:
    answers = [pointer(one) == pointer(other) for one, other in pairs]
    doubtful = [n for n, pair in enumerate(pairs) if not answers[n] and _look_alike(*pair)]
    for places in in_batches(doubtful, lambda n: pairs[n][0]["length"], _READ_AT_ONCE, len(pairs)):
        ones = fetch_files(repository, [pointer(pairs[place][0]) for place in places])
        others = fetch_files(repository, [pointer(pairs[place][1]) for place in places])
        for place, one, other in zip(places, ones, others, strict=True):
            answers[place] = _are_equal(one, other)
    return answers


def _look_alike(one: Any, other: Any) -> bool:
    if one is None or other is None:
        return False
    return (one["length"], one["crc32"]) == (other["length"], other["crc32"])


def _are_equal(one: Fetched, other: Fetched) -> bool:
    """Whether both have the same bytes. A missing file equals nothing, not even its copy."""
    return isinstance(one, Bytes) and isinstance(other, Bytes) and bytes(one) == bytes(other)
