"""Images: simplejpeg where it can, since it is faster, and otherwise Pillow."""

import io
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import simplejpeg
from PIL import Image, ImageFile, ImageMode, UnidentifiedImageError

from amlio.datasets.errors import BadValue, reason
from amlio.datasets.stores import Bytes
from amlio.datasets.values.deep_colour import decode_deep_colour, deep_colour_png, is_deep_colour
from amlio.datasets.values.encoded import Array, Encoded
from amlio.datasets.values.misread_images import correct_byte_order, is_misread

# Pillow reads some other formats by starting programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "JPEG2000", "AVIF")
# `jpg` is kept for the grey and RGB files that simplejpeg decodes as Pillow does.
_EXTENSIONS = {"MPO": "jpeg", "JPEG2000": "jp2"}
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I;16", "I", "F")
_NEAREST_PLAIN_MODE = {"1": "L", "La": "LA", "I;16B": "I;16", "I;16L": "I;16", "I;16N": "I;16"}
_PNG_CHANNELS = {"uint8": (1, 2, 3, 4), "uint16": (1, 3, 4)}
_JPEG_SCAN, _JPEG_END = b"\xff\xda", b"\xff\xd9"
_JPEG_COLOURS = {"Gray": "GRAY", "YCbCr": "RGB", "RGB": "RGB"}


def describe_image(data: bytes, *, palette: bool = True) -> Encoded:
    """Reads the header, and the rest only if the file does not end as it should."""
    header = _jpeg_header(data)
    if header and _has_jpeg_end(data):
        height, width, colours = header
        shape = (height, width) if colours == "GRAY" else (height, width, 3)
        return Encoded(data, "jpg", "uint8", shape)
    try:
        image = _open(data)
        is_deep = is_deep_colour(image)
        would_change = not is_deep and is_misread(image)
        if not (image.format == "PNG" and data.endswith(b"IEND\xaeB`\x82")):
            image.load()
    except Exception as error:
        raise _corrupt(error) from None
    if would_change:
        message = f"a kind of {image.format} whose pixels would change when they are decoded"
        raise BadValue(message, "save it as PNG, or use an array or a file column")
    mode = ImageMode.getmode(_decoded_mode(image, palette))
    channels = (len(mode.bands),) if len(mode.bands) > 1 else ()
    extension = _EXTENSIONS.get(str(image.format), str(image.format).lower())
    dtype = "uint16" if is_deep else np.dtype(mode.typestr).name
    return Encoded(data, extension, dtype, (image.height, image.width, *channels))


def decode_image(data: Bytes, *, palette: bool = True) -> Array:
    """The pixels. With `palette=False`, a palette's indices, which is what a mask holds."""
    if header := _jpeg_header(data):
        _, _, colours = header
        with suppress(ValueError):  # Pillow forgives more, and says what it cannot.
            pixels: Array = simplejpeg.decode_jpeg(data, colours)
            return pixels[:, :, 0] if colours == "GRAY" else pixels
    try:
        image = _open(data)
        if is_deep_colour(image):
            return decode_deep_colour(lambda: _open(data))
        return _pixels(image, _decoded_mode(image, palette))
    except Exception as error:
        raise _corrupt(error) from None


def as_recorded(pixels: Any, dtype: str | None) -> Any:
    """Cuts 16-bit pixels to their upper 8 bits, if the index recorded the file as uint8."""
    if dtype == "uint8" and getattr(pixels, "dtype", None) == np.uint16:
        return (pixels >> 8).astype(np.uint8)
    return pixels


def decode_alike_jpegs(files: Sequence[Bytes], shape: Sequence[int]) -> Array | None:
    """Decodes `jpg` files of one shape into one array, or None if any needs Pillow."""
    batch = np.empty((len(files), *shape), np.uint8)
    colours = "RGB" if len(shape) == 3 else "GRAY"
    try:
        for data, pixels in zip(files, batch, strict=True):
            simplejpeg.decode_jpeg(data, colours, buffer=pixels)
    except ValueError:
        return None
    return batch


def encode_image(pixels: Array) -> Encoded:
    """Encodes pixels as PNG, which loses nothing."""
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[:, :, 0]
    dtype = pixels.dtype.name  # The name is the same for either byte order.
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    is_possible = channels in _PNG_CHANNELS.get(dtype, ())
    if pixels.ndim not in (2, 3) or not is_possible or not pixels.size:
        raise BadValue(
            f"an array of {pixels.dtype} and shape {pixels.shape} is no image",
            "give uint8 of (height, width) or (height, width, channels), or use an array column",
        )
    if dtype == "uint16" and channels > 1:
        return Encoded(deep_colour_png(pixels), "png", dtype, pixels.shape)
    file = io.BytesIO()
    Image.fromarray(pixels.astype(dtype, copy=False)).save(file, "PNG", compress_level=3)
    return Encoded(file.getvalue(), "png", dtype, pixels.shape)


def encode_pillow_image(image: Image.Image) -> Encoded:
    """Encodes a Pillow image so that it decodes as a file of its mode would."""
    pixels = pixels_of(image, _decoded_mode(image, palette=True))
    if image.mode not in ("I", "F") or not pixels.size:
        return encode_image(pixels)
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "TIFF")  # PNG has no pixels of 32 bits.
    return Encoded(file.getvalue(), "tiff", pixels.dtype.name, pixels.shape)


def pixels_of(image: Image.Image, mode: str) -> Array:
    """The pixels of a user's Pillow image, which may not have been read from its file yet."""
    try:
        if isinstance(image, ImageFile.ImageFile):
            correct_byte_order(image)
        pixels = _pixels(image, mode)
        has_more_frames = image.format != "MPO" and getattr(image, "is_animated", False)
    except Exception as error:
        raise _corrupt(error) from None
    if has_more_frames:
        message = "only the current frame of a Pillow image is stored; its path would keep all"
        warnings.warn(message, stacklevel=1)
    return pixels


def _pixels(image: Image.Image, mode: str) -> Array:
    if image.mode.startswith("I;16"):  # Pillow's `convert` would clip them to 255.
        return np.array(image).astype(np.uint16, copy=False)
    return np.array(image if image.mode == mode else image.convert(mode))


def _has_jpeg_end(data: bytes) -> bool:
    """Whether the end marker follows the last scan.

    Cameras put more after the end, and a thumbnail near the start has an end of its own.
    """
    return data.endswith(_JPEG_END) or data.rfind(_JPEG_END) > data.rfind(_JPEG_SCAN) > 0


def _jpeg_header(data: Bytes) -> tuple[int, int, str] | None:
    if data[:2] != b"\xff\xd8":
        return None
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data)
    except (ValueError, KeyError):
        return None
    is_huge = Image.MAX_IMAGE_PIXELS and height * width > Image.MAX_IMAGE_PIXELS
    if is_huge or colours not in _JPEG_COLOURS:
        return None
    return height, width, _JPEG_COLOURS[colours]


def _open(data: Bytes) -> ImageFile.ImageFile:
    if data[:4] != b"\x89PNG":
        Image.init()
    else:
        Image.preinit()
    formats = [each for each in _FORMATS if each in Image.OPEN]
    image = Image.open(io.BytesIO(data), formats=formats)
    correct_byte_order(image)
    return image


def _decoded_mode(image: Image.Image, palette: bool) -> str:
    if image.mode in _PLAIN_MODES or (image.mode == "P" and not palette):
        return image.mode
    if image.mode in _NEAREST_PLAIN_MODE:
        return _NEAREST_PLAIN_MODE[image.mode]
    return "RGBA" if image.has_transparency_data else "RGB"


def _corrupt(error: Exception) -> BadValue:
    is_unknown = isinstance(error, UnidentifiedImageError)
    said = "its format is unknown" if is_unknown else reason(error)
    return BadValue(f"not a readable image: {said}", "replace it, or leave it out")
