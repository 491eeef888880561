"""Draws arrays for a browser."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from amlio.datasets.errors import DatasetError
from amlio.datasets.values.encoded import Array
from amlio.datasets.viewer.responses import Answer

MOST_CHANNELS = 4
_NOT_FINITE = (255, 0, 255)


def is_picture(shape: Sequence[int]) -> bool:
    """Grey, or with its channels last, or first as PyTorch has them."""
    if len(shape) == 3:
        return all(shape) and (shape[2] <= MOST_CHANNELS or shape[0] in (1, 3))
    return all(shape) and len(shape) == 2


def draw_picture(array: Array, side: int) -> Answer:
    if not is_picture(array.shape) or array.dtype.kind not in "biuf":
        message = f"an array of {array.dtype} and shape {array.shape} is no picture"
        raise DatasetError(message, "slice it in a query")
    if array.ndim == 3 and array.shape[2] > MOST_CHANNELS:
        array = np.moveaxis(array, 0, 2)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    image = Image.fromarray(array if array.dtype == np.uint8 else _stretched(array))
    image.thumbnail((side, side))
    is_photo = image.mode in ("L", "RGB") and image.width * image.height > 64 * 64
    return _saved(image, "jpeg" if is_photo else "png")


def draw_exactly(pixels: Array) -> Answer:
    return _saved(Image.fromarray(pixels), "png")


def _stretched(array: Array) -> Array:
    """From black at the least value to white at the greatest, and magenta where it is no number."""
    if array.dtype.kind == "b":
        return array.astype(np.uint8) * np.uint8(255)
    values = array.astype(np.float64)
    is_finite = np.isfinite(values)
    finite = values[is_finite] if is_finite.any() else np.zeros(1)
    scaled = (values - finite.min()) / (np.ptp(finite) or 1)
    pixels = (np.where(is_finite, scaled, 0) * 255).astype(np.uint8)
    if is_finite.all():
        return pixels
    colours = np.array(Image.fromarray(pixels).convert("RGB"))
    colours[~np.atleast_3d(is_finite).all(axis=2)] = _NOT_FINITE
    return colours


def _saved(image: Image.Image, format: str) -> Answer:
    file = io.BytesIO()
    image.save(file, format, quality=88)
    return Answer(file.getvalue(), f"image/{format}")
