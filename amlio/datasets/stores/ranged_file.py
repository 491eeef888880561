"""A file of which only the parts that are read are fetched."""

import io
import os
from collections.abc import Callable
from typing import Any

from amlio.datasets.stores.base import Bytes


class RangedFile(io.RawIOBase):
    def __init__(self, fetch: Callable[[int, int], Bytes], size: int) -> None:
        """`fetch` takes a start and a length, which lie within `size`."""
        self._fetch, self._size, self._position = fetch, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        self._position = max(origin + offset, 0)
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = self._size - self._position
        length = left if size < 0 else min(size, left)
        data = bytes(self._fetch(self._position, length)) if length > 0 else b""
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
