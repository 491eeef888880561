"""The tar files that hold media and arrays."""

import re
import tarfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from amlio.datasets.errors import BadValue, MissingFile
from amlio.datasets.stores import Bytes
from amlio.datasets.values.encoded import Encoded
from amlio.diagnostics import shown

BLOCK = tarfile.BLOCKSIZE
END = bytes(2 * BLOCK)
CHUNK_BYTES = 16 * 2**20
LONGEST_READ = 8 * 2**20
LONGEST_GAP = 2**18  # Reading through this costs less than another request.
# A tar header in which `header` fills in the name, the size and the checksum.
_BLANK = tarfile.TarInfo("").tobuf(tarfile.GNU_FORMAT)
_NAME_END, _SIZE, _CHECKSUM = 100, slice(124, 135), slice(148, 154)
_SUM_OF_THE_REST = int(_BLANK[_CHECKSUM], 8) - sum(_BLANK[_SIZE])
_TEMPLATE = b"".join(
    (
        *(b"%s", _BLANK[_NAME_END : _SIZE.start]),
        *(b"%s", _BLANK[_SIZE.stop : _CHECKSUM.start]),
        *(b"%06o", _BLANK[_CHECKSUM.stop :]),
    )
)
_MOST_FRAMING = 8 * BLOCK  # A header with a long name, padding, and the end.

Pointer = tuple[str, int, int, int]
"""Chunk, offset, length, CRC-32."""
Fetched = Bytes | MissingFile | None
Read = Callable[[str, int, int, Sequence[Pointer]], Bytes]
"""Takes a chunk, a start, a length, and the values that are wanted of that range."""


def member_name(key: object, column: str, extension: str) -> str:
    """The name of a value's tar member, as WebDataset reads it: KEY.FIELD.EXTENSION."""
    return f"{key}.{_field(column)}.{extension}"


class Tar:
    """A chunk that is being filled. One thread may add to it while others read."""

    def __init__(self, name: str, first: Encoded) -> None:
        self.name, self.size = name, 0
        # The part that is never written to costs nothing. NumPy asks for huge pages, which fill
        # several times faster than a buffer that grows.
        room = max(CHUNK_BYTES, len(first.data)) + _MOST_FRAMING
        self._buffer = np.empty(room, np.uint8).data

    def __getstate__(self) -> dict[str, Any]:
        """Pickles the bytes so far. The copy can be read, but not added to."""
        return vars(self) | {"_buffer": self.read(0, self.size)}

    def has_room_for(self, value: Encoded) -> bool:
        return self.size + len(value.data) <= CHUNK_BYTES

    def add(self, member: str, value: Encoded) -> dict[str, Any]:
        """Appends the value as a member, and returns its cell for the index."""
        length = len(value.data)
        head, tail = header(member, length), padding(length)
        offset = self.size + len(head)
        end = offset + length
        self._buffer[self.size : offset] = head
        self._buffer[offset:end] = value.data
        self._buffer[end : end + len(tail)] = tail
        self.size = end + len(tail)
        return {
            "chunk": self.name,
            "offset": offset,
            "length": length,
            "crc32": zlib.crc32(value.data),
            "format": value.format,
            "dtype": value.dtype,
            "shape": value.shape,
        }

    def read(self, start: int, length: int) -> bytes:
        return bytes(self._buffer[start : start + length])

    def file(self) -> memoryview:
        """The whole tar file, as long as nothing more is added."""
        self._buffer[self.size : self.size + len(END)] = END
        return self._buffer[: self.size + len(END)]


def padding(size: int) -> bytes:
    """What follows a member's bytes."""
    return END[: -size % BLOCK]


def header(name: str, size: int) -> bytes:
    """A member's tar header. `tarfile` gives the same, but would slow packing by a quarter."""
    encoded = name.encode()
    if len(encoded) > _NAME_END or size >= 8**11:
        member = tarfile.TarInfo(name)
        member.size = size
        return member.tobuf(tarfile.GNU_FORMAT)
    digits = b"%011o" % size
    checksum = _SUM_OF_THE_REST + sum(encoded) + sum(digits)
    return _TEMPLATE % (encoded.ljust(_NAME_END, b"\0"), digits, checksum)


def pointer(cell: dict[str, Any] | None) -> Pointer | None:
    return (cell["chunk"], cell["offset"], cell["length"], cell["crc32"]) if cell else None


def neighbours(pointers: Sequence[Pointer | None]) -> Iterator[list[int]]:
    """Groups nearby values so that each group takes one request. Yields places in `pointers`.

    `loading/stored_files.py` applies the same limits to whole arrays. This loop is for the few
    values of a sample or a page, where setting up arrays would cost more than it saves.
    """
    located = []
    for place, each in enumerate(pointers):
        if each:
            chunk, offset, length, _ = each
            located.append((chunk, offset, length, place))
    current, start, end = "", 0, 0
    places: list[int] = []
    for chunk, offset, length, place in sorted(located):
        if chunk != current or offset - end > LONGEST_GAP or offset + length - start > LONGEST_READ:
            if places:
                yield places
            current, start, places = chunk, offset, []
        end = offset + length
        places.append(place)
    if places:
        yield places


def fetch_neighbours(read: Read, wanted: Sequence[Pointer]) -> list[Fetched]:
    """Values of one chunk, in their order there, with one request.

    A missing chunk takes each value's place, to be raised by whoever knows the sample.
    """
    chunk, start, _, _ = wanted[0]
    _, last_offset, last_length, _ = wanted[-1]
    try:
        data = memoryview(read(chunk, start, last_offset + last_length - start, wanted))
    except MissingFile as error:
        return [error] * len(wanted)
    values = [data[offset - start : offset - start + length] for _, offset, length, _ in wanted]
    if sum(map(len, values)) + 2 * BLOCK * len(values) < len(data):
        return list(map(bytes, values))  # A view would keep the gaps alive too.
    return list(values)


def checked(fetched: Fetched, pointer: Pointer | None) -> Bytes | None:
    """The fetched bytes. Raises BadValue if they are missing or fail their checksum."""
    if isinstance(fetched, MissingFile):
        raise BadValue(fetched.message, fetched.hint)
    if pointer and fetched is not None:
        chunk, _, _, crc32 = pointer
        if zlib.crc32(fetched) != crc32:
            hint = "restore the chunk from a copy; `amlio dataset verify` lists all damage"
            raise BadValue(f"its bytes in {shown(chunk)} are damaged", hint)
    return fetched


@cache
def _field(column: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", column)[:48]
