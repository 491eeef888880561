"""The kinds of file that Pillow opens without complaint, and then decodes to other values."""

from typing import Any

import numpy as np
from PIL import ImageFile, ImageMode, TiffImagePlugin

_NATIVE_RAW_MODE = {"F;32BF": "F;32NF", "I;16BS": "I;16NS", "I;32BS": "I;32NS"}


def correct_byte_order(image: ImageFile.ImageFile) -> None:
    """libtiff decompresses into the machine's byte order, and Pillow would swap it again."""
    if image.format != "TIFF" or not image.tile:
        return
    tile: Any = image.tile[0]
    raw_mode, *others = tile.args
    if tile.codec_name == "libtiff" and raw_mode in _NATIVE_RAW_MODE:
        image.tile = [tile._replace(args=(_NATIVE_RAW_MODE[raw_mode], *others))]


def is_misread(image: ImageFile.ImageFile) -> bool:
    """Whether values would be cut short or get another sign. Ask before the image is loaded."""
    if image.format == "PPM" and image.mode == "RGB":
        tile: Any = image.tile[0]
        return bool(tile.codec_name != "raw" and tile.args[-1] > 255)  # That is its largest value.
    if not isinstance(image, TiffImagePlugin.TiffImageFile):
        return False
    if image.mode == "LA" and has_separate_planes(image):
        return True
    is_signed = 2 in image.tag_v2.get(TiffImagePlugin.SAMPLEFORMAT, ())
    if image.mode == "I" and not is_signed:
        return bool(np.array(image).min() < 0)
    if image.mode == "L" and is_signed:
        return bool(np.array(image).max() > 127)
    stored_bits = max(image.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, (1,)))
    decoded_bits = 8 * np.dtype(ImageMode.getmode(image.mode).typestr).itemsize
    return bool(stored_bits > decoded_bits)


def has_separate_planes(image: ImageFile.ImageFile) -> bool:
    """Whether it is a TIFF that stores one whole channel after the other."""
    if not isinstance(image, TiffImagePlugin.TiffImageFile):
        return False
    return bool(image.tag_v2.get(TiffImagePlugin.PLANAR_CONFIGURATION) == 2)
