"""Stretches of a file, each with its offset: what a cache holds of it."""

import struct
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_PLACE = struct.Struct("<QI")  # Offset and length.


class Extent(NamedTuple):
    start: int
    data: memoryview

    @property
    def stop(self) -> int:
        return self.start + len(self.data)

    def within(self, start: int, stop: int) -> "Extent":
        """What lies between these offsets, which may be nothing."""
        start = max(start, self.start)
        return Extent(start, self.data[start - self.start : max(stop - self.start, 0)])


def unpacked(entry: memoryview | None) -> list[Extent]:
    extents = []
    while entry:
        start, length = _PLACE.unpack_from(entry)
        end = _PLACE.size + length
        extents.append(Extent(start, entry[_PLACE.size : end]))
        entry = entry[end:]
    return extents


def packed_with(new: Extent, entry: memoryview | None) -> bytes:
    """The entry with one more extent, which replaces what it overlaps."""
    old = unpacked(entry)
    before = [each.within(each.start, new.start) for each in old]
    after = [each.within(new.stop, each.stop) for each in old]
    pieces: list[bytes | memoryview] = []
    for start, data in (*before, new, *after):
        if data:
            pieces += (_PLACE.pack(start, len(data)), data)
    return b"".join(pieces)


def assemble(extents: Iterable[Extent], start: int, stop: int) -> bytearray:
    """The bytes between these offsets, with zeros where no extent has any."""
    data = bytearray(stop - start)
    for extent in extents:
        piece = extent.within(start, stop)
        data[piece.start - start : piece.stop - start] = piece.data
    return data


class Coverage:
    def __init__(self, ascending: Sequence[Extent]) -> None:
        self._starts: list[int] = []
        self._stops: list[int] = []
        for extent in ascending:
            if self._stops and self._stops[-1] == extent.start:
                self._stops[-1] = extent.stop
            else:
                self._starts.append(extent.start)
                self._stops.append(extent.stop)

    def includes(self, start: int, stop: int) -> bool:
        place = bisect_right(self._starts, start) - 1
        return start == stop or (place >= 0 and stop <= self._stops[place])
