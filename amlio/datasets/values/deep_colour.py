"""Colour images with 16 bits a channel, of which Pillow alone would keep the upper 8."""

import struct
import sys
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import ImageFile

from amlio.datasets.values.encoded import Array
from amlio.datasets.values.misread_images import has_separate_planes

# Pillow's "raw mode" says how a file's bytes are laid out. Told the opposite byte order,
# Pillow keeps the lower 8 bits instead.
_OPPOSITE_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
_OPPOSITE_RAW_MODE = {
    f"{channels};16{order}": f"{channels};16{opposite}"
    for channels in ("RGB", "RGBA", "RGBX")
    for order, opposite in _OPPOSITE_ORDER.items()
}
_GREY_WITH_ALPHA = "LA;16B"
_PNG_COLOUR_TYPES = {3: 2, 4: 6}  # By the number of channels.


def is_deep_colour(image: ImageFile.ImageFile) -> bool:
    """Whether `decode_deep_colour` can read it. Ask before the image is loaded."""
    if image.format not in ("PNG", "TIFF") or not image.tile or has_separate_planes(image):
        return False
    return _raw_mode(image) in (*_OPPOSITE_RAW_MODE, _GREY_WITH_ALPHA)


def decode_deep_colour(open_image: Callable[[], ImageFile.ImageFile]) -> Array:
    """Gives uint16, with the channels that Pillow would give."""
    image = open_image()
    raw_mode = _raw_mode(image)
    if raw_mode == _GREY_WITH_ALPHA:  # Its four bytes fit the four channels of RGBA.
        grey_and_alpha = _decode_as(image, "RGBA").view(">u2")
        return grey_and_alpha[:, :, [0, 0, 0, 1]].astype(np.uint16, order="C")
    upper = np.array(image).astype(np.uint16)
    lower = _decode_as(open_image(), _OPPOSITE_RAW_MODE[raw_mode])
    pixels: Array = upper << 8 | lower
    return pixels


def deep_colour_png(pixels: Array) -> bytes:
    """Encodes uint16 pixels of 3 or 4 channels as PNG, which Pillow cannot do."""
    height, width, channels = pixels.shape
    header = struct.pack(">IIBBBBB", width, height, 16, _PNG_COLOUR_TYPES[channels], 0, 0, 0)
    no_filter = b"\0"
    lines = b"".join(no_filter + line.tobytes() for line in pixels.astype(">u2"))
    png = b"\x89PNG\r\n\x1a\n"
    for name, body in ((b"IHDR", header), (b"IDAT", zlib.compress(lines, 3)), (b"IEND", b"")):
        checksum = zlib.crc32(name + body)
        png += struct.pack(">I", len(body)) + name + body + struct.pack(">I", checksum)
    return png


def _raw_mode(image: ImageFile.ImageFile) -> str:
    arguments: Any = image.tile[0][3]
    return str(arguments if image.format == "PNG" else arguments[0])


def _decode_as(image: ImageFile.ImageFile, raw_mode: str) -> Array:
    tiles: list[Any] = image.tile
    image.tile = [
        tile._replace(args=raw_mode if image.format == "PNG" else (raw_mode, *tile.args[1:]))
        for tile in tiles
    ]
    return np.array(image)
