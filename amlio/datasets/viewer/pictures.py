"""Draws arrays for a browser."""

import io

import numpy as np
from PIL import Image

from amlio.datasets.errors import DatasetError
from amlio.datasets.values.encoded import Array

# The page gives the nth box the nth of these too, so that a box and its mask agree.
COLOURS = ("e6194b", "3cb44b", "4363d8", "f58231", "911eb4", "42d4f4", "f032e6", "bfef45")
_MASK_OPACITY = 120


def draw_picture(array: Array, side: int) -> tuple[bytes, str]:
    """With its media type."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)):
        raise DatasetError(f"an array of shape {array.shape} is no picture", "slice it in a query")
    if array.dtype != np.uint8:
        values = np.nan_to_num(array.astype(np.float32), posinf=0, neginf=0)
        array = ((values - values.min()) * 255 / (np.ptp(values) or 1)).astype(np.uint8)
    image = Image.fromarray(array)
    image.thumbnail((side, side))
    is_photo = image.mode in ("L", "RGB") and image.width * image.height > 64 * 64
    return _saved(image, "jpeg" if is_photo else "png")


def draw_mask(mask: Array, side: int) -> tuple[bytes, str]:
    """0 is clear. In a stack of masks, each layer is one object."""
    if mask.ndim == 3:
        layers = np.arange(1, len(mask) + 1)[:, None, None]
        mask = ((mask != 0) * layers).max(axis=0, initial=0)
    palette = np.array([[*bytes.fromhex(each), _MASK_OPACITY] for each in COLOURS], np.uint8)
    pixels = palette[(mask.astype(np.int64) - 1) % len(COLOURS)]
    pixels[mask == 0] = 0
    image = Image.fromarray(pixels)
    image.thumbnail((side, side), Image.Resampling.NEAREST)
    return _saved(image, "png")


def _saved(image: Image.Image, format: str) -> tuple[bytes, str]:
    image.save(file := io.BytesIO(), format, quality=88)
    return file.getvalue(), f"image/{format}"
