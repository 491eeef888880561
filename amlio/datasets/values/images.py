"""Images: simplejpeg where it can, since it is faster, and otherwise Pillow."""

import io
from contextlib import suppress
from typing import Any

import numpy as np
import simplejpeg
from PIL import Image, ImageMode, UnidentifiedImageError

from amlio.datasets.errors import BadValue, reason
from amlio.datasets.stores import Bytes
from amlio.datasets.values.encoded import Array, Encoded

# Pillow reads some other formats by starting programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "JPEG2000", "AVIF")
# `jpg` is kept for the grey and RGB files that simplejpeg decodes as Pillow does.
_EXTENSIONS = {"MPO": "jpeg", "JPEG2000": "jp2"}
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I;16", "I", "F")
_JPEG_COLOURS = {"Gray": "GRAY", "YCbCr": "RGB", "RGB": "RGB"}


def describe_image(data: bytes, *, palette: bool = True) -> Encoded:
    """Reads the header, and the rest only if the file does not end as it should."""
    header = _jpeg_header(data)
    if header and data.rfind(b"\xff\xd9") > data.rfind(b"\xff\xda") > 0:
        height, width, colours = header
        shape = (height, width) if colours == "GRAY" else (height, width, 3)
        return Encoded(data, "jpg", "uint8", shape)
    try:
        image = _open(data)
        if not (image.format == "PNG" and data.endswith(b"IEND\xaeB`\x82")):
            image.load()
    except Exception as error:
        raise _corrupt(error) from None
    mode = ImageMode.getmode(_decoded_mode(image, palette))
    channels = (len(mode.bands),) if len(mode.bands) > 1 else ()
    extension = _EXTENSIONS.get(str(image.format), str(image.format).lower())
    dtype = np.dtype(mode.typestr).name
    return Encoded(data, extension, dtype, (image.height, image.width, *channels))


def decode_image(data: Bytes, *, palette: bool = True) -> Array:
    """Without `palette`, gives the indices into it, which is what a mask holds."""
    if header := _jpeg_header(data):
        with suppress(ValueError):  # Pillow forgives more, and says what it cannot.
            pixels: Array = simplejpeg.decode_jpeg(data, header[2])
            return pixels[:, :, 0] if header[2] == "GRAY" else pixels
    try:
        image = _open(data)
        mode = _decoded_mode(image, palette)
        if image.mode == "I;16B":  # Pillow would cut it to 8 bits.
            return np.array(image).astype(np.uint16)
        return np.array(image if image.mode == mode else image.convert(mode))
    except Exception as error:
        raise _corrupt(error) from None


def decode_jpeg_into(data: Bytes, pixels: Array) -> Array:
    """For the format `jpg`, with its shape known. Gives `pixels`, unless it has to use Pillow."""
    try:
        simplejpeg.decode_jpeg(data, "RGB" if pixels.ndim == 3 else "GRAY", buffer=pixels)
    except ValueError:
        return decode_image(data)
    return pixels


def encode_image(pixels: Array) -> Encoded:
    """As PNG, which loses nothing."""
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[:, :, 0]
    is_grey = pixels.ndim == 2 and pixels.dtype in (np.uint8, np.uint16)
    is_colour = pixels.ndim == 3 and pixels.shape[2] <= 4 and pixels.dtype == np.uint8
    if not (is_grey or is_colour) or not pixels.size:
        raise BadValue(
            f"an array of {pixels.dtype} and shape {pixels.shape} is no image",
            "give uint8 of (height, width) or (height, width, channels), or use an array column",
        )
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=3)
    return Encoded(file.getvalue(), "png", pixels.dtype.name, pixels.shape)


def pixels_of(value: Any) -> Any:
    """A Pillow image as an array; anything else as it is."""
    if not isinstance(value, Image.Image):
        return value
    return np.asarray(value.convert(_decoded_mode(value, palette=True)))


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


def _open(data: Bytes) -> Image.Image:
    if data[:4] != b"\x89PNG":
        Image.init()
    else:
        Image.preinit()
    return Image.open(io.BytesIO(data), formats=[each for each in _FORMATS if each in Image.OPEN])


def _decoded_mode(image: Image.Image, palette: bool) -> str:
    if image.mode in _PLAIN_MODES or (image.mode == "P" and not palette):
        return image.mode
    if image.mode in ("1", "I;16B"):
        return "L" if image.mode == "1" else "I;16"
    return "RGBA" if image.has_transparency_data else "RGB"


def _corrupt(error: Exception) -> BadValue:
    is_unknown = isinstance(error, UnidentifiedImageError)
    said = "its format is unknown" if is_unknown else reason(error)
    return BadValue(f"not a readable image: {said}", "replace it, or leave it out")
