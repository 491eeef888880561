"""The files of a disk cache. Each begins with a checksum, and only its user can read it."""

import math
import os
import struct
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from amlio.datasets.stores.base import Bytes

_HEADER = struct.Struct("<QI")  # The length of what follows, and the CRC-32 of its name and bytes.
HEADER_BYTES = _HEADER.size
_COUNT, _COUNT_NAME = struct.Struct("<q"), "count"
PAGE_BYTES = 4096
_NAME_BYTES = 128  # In the folder.


def read_entry(path: str) -> memoryview | None:
    """An entry's data, or None if it is missing or damaged. Marks the entry as used."""
    try:
        with open(path, "rb") as file:
            content = file.read()
            with suppress(OSError):
                _mark_used(file.fileno())
    except OSError:
        return None
    return _checked(os.path.basename(path), content)


def write_entry(path: str, data: Bytes) -> None:
    try:
        with open(path, "xb", opener=_open_privately) as file:
            file.write(_header(os.path.basename(path), data))
            file.write(data)
            file.flush()
            _mark_used(file.fileno())
    except OSError:
        remove_quietly(path)
        raise


def remove_entry(path: str, if_used_ns: int | None = None) -> int:
    """Removes an entry, unless it was used after `if_used_ns`. Returns the bytes freed."""
    try:
        status = os.lstat(path)
        if if_used_ns not in (None, status.st_mtime_ns):
            return 0
        os.unlink(path)
    except FileNotFoundError:
        return 0
    return cost_of_size(status.st_size)


def cost_of_size(file_bytes: int) -> int:
    """What a file of this size counts for in the cache."""
    return math.ceil(file_bytes / PAGE_BYTES) * PAGE_BYTES + _NAME_BYTES


def cost_of_file(path: str) -> int:
    try:
        return cost_of_size(os.lstat(path).st_size)
    except FileNotFoundError:
        return 0


def read_count(descriptor: int) -> int | None:
    data = _checked(_COUNT_NAME, os.pread(descriptor, _HEADER.size + _COUNT.size, 0))
    return None if data is None else int(_COUNT.unpack(data)[0])


def write_count(descriptor: int, count: int) -> None:
    data = _COUNT.pack(count)
    os.pwrite(descriptor, _header(_COUNT_NAME, data) + data, 0)


def remove_quietly(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)


@contextmanager
def locked(path: str, *, wait: bool = True) -> Iterator[int]:
    """Locks a file against threads and processes. The lock ends if its holder dies."""
    import fcntl

    descriptor = _open_privately(path, os.O_RDWR | os.O_CREAT)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        try:
            yield descriptor
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # A forked child would keep it past the close.
    finally:
        os.close(descriptor)


def _header(name: str, data: Bytes) -> bytes:
    return _HEADER.pack(len(data), zlib.crc32(data, zlib.crc32(name.encode())))


def _checked(name: str, content: bytes) -> memoryview | None:
    data = memoryview(content)[_HEADER.size :]
    return data if content[: _HEADER.size] == _header(name, data) else None


def _mark_used(descriptor: int) -> None:
    now = time.time_ns()  # The system's own stamps lag by some milliseconds.
    os.utime(descriptor, ns=(now, now))


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
