"""A sequence of images as one file: an uncompressed ZIP, whose members are numbered in order."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

import numpy as np

from amlio.datasets.errors import BadValue, reason
from amlio.datasets.stores import Bytes
from amlio.datasets.values.encoded import Array, Encoded
from amlio.datasets.values.frames import Frames, frame_numbers
from amlio.datasets.values.images import decode_image, describe_image
from amlio.diagnostics import shown

Images = Array | list[Array]
_UNIX = 3  # In a member's header. The system that writes must not change the bytes.


def join_images(images: Sequence[Encoded]) -> Encoded:
    """Packs images into a ZIP. Equal images give equal bytes, so versions can be compared."""
    digits = max(6, len(str(len(images))))
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for number, image in enumerate(images):
            member = zipfile.ZipInfo(f"{number:0{digits}}.{image.format}")
            member.create_system, member.external_attr = _UNIX, 0o644 << 16
            archive.writestr(member, bytes(image.data))
    if not images:
        return Encoded(file.getvalue(), "zip", None, (0,))
    dtype, shape = images[0].dtype, images[0].shape
    if any(image.dtype != dtype for image in images):
        return Encoded(file.getvalue(), "zip")
    if shape is None or any(image.shape != shape for image in images):
        return Encoded(file.getvalue(), "zip", dtype)
    return Encoded(file.getvalue(), "zip", dtype, (len(images), *shape))


def split_images(data: Bytes) -> list[Encoded]:
    """The images in any ZIP of them, with their headers checked."""
    with _opened(io.BytesIO(data)) as (archive, members):
        images = []
        for member in members:
            with _named(member):
                images.append(describe_image(archive.read(member)))
        return images


def count_images(file: IO[bytes]) -> int:
    with _opened(file) as (_, members):
        return len(members)


def decode_sequence(file: IO[bytes], frames: Frames) -> Images:
    with _opened(file) as (archive, members):
        wanted = [members[number] for number in frame_numbers(frames, len(members))]
        if not wanted:  # As in NumPy, an empty slice keeps the other dimensions.
            return _decode_members(archive, members[:1])[:0]
        return _decode_members(archive, wanted)


def _decode_members(archive: zipfile.ZipFile, members: Sequence[zipfile.ZipInfo]) -> Images:
    """One array if there are images, all of one shape and dtype, and otherwise a list."""
    stack: Array | None = None
    images: list[Array] = []
    are_alike = True
    for place, member in enumerate(members):
        with _named(member):
            image = decode_image(archive.read(member))
        if stack is None:
            stack = np.empty((len(members), *image.shape), image.dtype)
        are_alike = are_alike and (image.shape, image.dtype) == (stack.shape[1:], stack.dtype)
        if are_alike:  # Stacking them afterwards would take twice the memory.
            stack[place] = image
            image = stack[place]
        images.append(image)
    return stack if stack is not None and are_alike else images


@contextmanager
def _opened(file: IO[bytes]) -> Iterator[tuple[zipfile.ZipFile, list[zipfile.ZipInfo]]]:
    """The archive, and its images in the order of their names, with 9.png before 10.png."""
    try:
        with zipfile.ZipFile(file) as archive:
            members = [member for member in archive.infolist() if _is_content(member)]
            yield archive, sorted(members, key=_natural_order)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        hint = "give a list of images, or a ZIP file of them"
        raise BadValue(f"not a readable ZIP of images: {reason(error)}", hint) from None


@contextmanager
def _named(member: zipfile.ZipInfo) -> Iterator[None]:
    try:
        yield
    except BadValue as error:
        message = f"a ZIP whose member {shown(member.filename)} is {error.message}"
        raise BadValue(message, error.hint) from None


def _is_content(member: zipfile.ZipInfo) -> bool:
    """Whether a member is a real file, and no folder or file manager's note."""
    name = member.filename.rpartition("/")[2]
    is_note = name in (".DS_Store", "Thumbs.db") or name.startswith("._")
    return not member.is_dir() and not is_note


def _natural_order(member: zipfile.ZipInfo) -> list[str | int]:
    parts = re.split(r"([0-9]+)", member.filename)  # Text and numbers take turns.
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]
