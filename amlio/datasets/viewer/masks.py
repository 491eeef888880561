"""Turns a mask, in any of its usual layouts, into translucent colours."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amlio.datasets.errors import DatasetError
from amlio.datasets.values.encoded import Array
from amlio.datasets.viewer.classes import colour
from amlio.datasets.viewer.pictures import MOST_CHANNELS
from amlio.datasets.viewer.windows import Window

_OPACITY = 120
_DARKEST_COLOUR = 64
_BOX_MARGIN = 2


class Objects(NamedTuple):
    """A sample's labelled objects, whose colours its mask takes if it evidently shows them."""

    colours: Sequence[str] = ()
    boxes: Sequence[Sequence[float]] = ()


def colour_mask(mask: Array, side: int, window: Window | None, objects: Objects) -> Array:
    """RGBA pixels, at most `side` each way. With a `window`, they fit over its picture."""
    if mask.ndim not in (2, 3) or mask.dtype.kind == "c":
        hint = "give whole numbers of (height, width), or (count, height, width)"
        raise DatasetError(f"an array of {mask.dtype} and shape {mask.shape} is no mask", hint)
    if mask.dtype.kind == "f" and not (np.isfinite(mask) & (mask == mask.round())).all():
        raise DatasetError("the mask holds fractions", "give whole numbers")
    has_layer_per_object = False
    if mask.ndim == 3 and not _has_channels_last(mask.shape, window):
        has_layer_per_object = len(mask) == len(objects.colours)
        mask = _from_layers(mask, keep_values=not has_layer_per_object)
    elif mask.ndim == 3 and mask.shape[2] > MOST_CHANNELS:
        has_layer_per_object = mask.shape[2] == len(objects.colours)
        mask = _from_layers(np.moveaxis(mask, 2, 0), keep_values=False)
    elif mask.ndim == 3:
        mask = _from_channels(mask)
    if not mask.size:
        raise DatasetError("the mask has no pixels", "give it the image's size")
    small = _fitted(mask, side, window)
    if mask.ndim == 3:
        opacity = np.where(small.any(axis=2), _OPACITY, 0)
        return np.dstack([small, opacity]).astype(np.uint8)
    shows_objects = has_layer_per_object or _numbers_the_boxes(mask, objects.boxes, window)
    return _painted(small, objects.colours if shows_objects else ())


def _has_channels_last(shape: tuple[int, ...], window: Window | None) -> bool:
    if window and shape[1:] == (window.height, window.width):
        return False
    if window and shape[:2] == (window.height, window.width):
        return True
    return shape[2] <= MOST_CHANNELS


def _from_layers(layers: Array, *, keep_values: bool) -> Array:
    """Each layer is one object, numbered from 1. A single layer may hold numbers of its own."""
    if len(layers) == 1 and keep_values:
        return np.asarray(layers[0])
    numbers = np.zeros(layers.shape[1:], np.int64)
    for number, layer in enumerate(layers, 1):
        numbers[layer != 0] = number
    return numbers


def _from_channels(mask: Array) -> Array:
    """The colours of a mask that was painted, or else one number for each pixel."""
    if mask.shape[2] in (2, 4) and mask.max(initial=0) > 1:
        mask, alpha = mask[:, :, :-1], mask[:, :, -1]
        if not mask.any() and not alpha.all():  # Only its transparency tells.
            return np.asarray(alpha != 0)
        mask = mask * (alpha != 0)[:, :, None]
    if (mask == mask[:, :, :1]).all():
        return mask[:, :, 0]
    if mask.shape[2] == 3 and _DARKEST_COLOUR <= mask.max() <= 255:
        return mask
    # Small numbers in the channels would be too dark to see.
    if mask.max() == 1:
        return _from_layers(np.moveaxis(mask, 2, 0), keep_values=False)
    return np.asarray(mask.astype(np.int64) @ 256 ** np.arange(mask.shape[2]))


def _fitted(mask: Array, side: int, window: Window | None) -> Array:
    height, width = mask.shape[:2]
    window = window or Window(height, width, range(height), range(width), has_channels=False)
    # A mask at another scale fits, if rounding explains the difference in its proportions.
    if abs(height * window.width - width * window.height) >= max(window.height, window.width):
        sizes = f"the mask is {height} by {width}, and the image {window.height} by {window.width}"
        raise DatasetError(sizes, "give it the image's proportions")
    scale = min(1, side / max(len(window.rows), len(window.columns), 1))
    rows = _sampled(window.rows, scale, height / window.height)
    columns = _sampled(window.columns, scale, width / window.width)
    return np.asarray(mask[np.ix_(rows, columns)])


def _sampled(pixels: range, scale: float, stretch: float) -> Array:
    """Evenly spread places among the image's `pixels`, as places in a mask `stretch` its size."""
    count = max(round(len(pixels) * scale), 1)
    places = ((np.arange(count) + 0.5) * len(pixels) / count).astype(int)
    return np.asarray((np.array(pixels)[places] + 0.5) * stretch).astype(int)


def _numbers_the_boxes(
    mask: Array, boxes: Sequence[Sequence[float]], window: Window | None
) -> bool:
    """Whether the pixels of each value n lie in the nth box, as after an import of COCO."""
    if not boxes or mask.min() < 0 or mask.max() > len(boxes):
        return False
    scale = len(mask) / window.height if window else 1
    for number in np.unique(mask[mask != 0]):
        x, y, width, height = (each * scale for each in boxes[int(number) - 1])
        pixels = mask == number
        for axis, start, length in ((0, x, width), (1, y, height)):
            places = np.flatnonzero(pixels.any(axis=axis))
            if places[0] < start - _BOX_MARGIN or places[-1] > start + length + _BOX_MARGIN:
                return False
    return True


def _painted(numbers: Array, colours: Sequence[str]) -> Array:
    """0 is clear. The value n has the nth of `colours` or, without any, a colour of its own."""
    values, places = np.unique(numbers, return_inverse=True)
    palette = np.zeros((len(values), 4), np.uint8)
    for place, value in enumerate(map(int, values)):
        if value:
            chosen = colours[value - 1] if colours else colour(value - 1)
            palette[place] = [*bytes.fromhex(chosen), _OPACITY]
    return np.asarray(palette[places.reshape(numbers.shape)])
