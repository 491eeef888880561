"""Checks users' values against their columns, and makes of them what is stored."""

import io
import numbers
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from amlio.datasets.errors import BadValue
from amlio.datasets.values.checking import (
    as_numbers,
    check_dtype,
    check_shape,
    converted_to,
    wrong_type,
)
from amlio.datasets.values.columns import Column
from amlio.datasets.values.decoding import decode_file, is_numpy_file
from amlio.datasets.values.encoded import Encoded
from amlio.datasets.values.images import (
    describe_image,
    encode_image,
    encode_pillow_image,
    pixels_of,
)
from amlio.datasets.values.index_cells import CELL_ENCODERS, encode_link
from amlio.datasets.values.sequences import join_images, split_images
from amlio.diagnostics import shown

_BYTES = (bytes, bytearray, memoryview)


def encode(column: Column, value: Any) -> Any:
    """An `Encoded` for a column in chunks, and otherwise the cell of the index."""
    if value is None:
        return None
    if column.linked:
        return encode_link(column, value)
    if column.type in CELL_ENCODERS:
        return CELL_ENCODERS[column.type](column, value)
    if column.type == "images":
        return _sequence(column, value)
    encoded = value if isinstance(value, Encoded) else _file(column, value)
    check_dtype(column, encoded.dtype)
    check_shape(column, encoded.shape)
    return encoded


def infer(value: Any) -> Column:
    """The type of column that suits a value, for a column that nobody declared."""
    for types, name in (
        ((bool, np.bool_), "bool"),
        (numbers.Integral, "int"),
        (numbers.Real, "float"),
        (str, "text"),
        (_BYTES, "file"),
        (np.ndarray, "array"),
        (Image.Image, "image"),
    ):
        if isinstance(value, types):
            return Column(name)
    return Column("json")


def describe_file(kind: str, data: bytes) -> Encoded:
    if kind in ("audio", "video"):
        from amlio.datasets.values.recordings import describe_recording

        return describe_recording(data, kind)
    if kind == "images":
        return join_images(split_images(data))
    if kind == "file":
        return Encoded(data, "bin")
    if kind == "array" or (kind == "mask" and is_numpy_file(data)):
        array = decode_file(kind, data)
        return Encoded(data, "npz" if data[:2] == b"PK" else "npy", array.dtype.name, array.shape)
    return describe_image(data, palette=kind == "image")


def _file(column: Column, value: Any) -> Encoded:
    if isinstance(value, str | os.PathLike):
        try:
            data = Path(value).read_bytes()
        except (OSError, ValueError) as error:
            said = getattr(error, "strerror", None) or error
            hint = "give the path of a file, or its bytes"
            raise BadValue(f"cannot read {shown(value)}: {said}", hint) from None
        try:
            return describe_file(column.type, data)
        except BadValue as error:
            raise BadValue(f"{shown(value)} is {error.message}", error.hint) from None
    if isinstance(value, _BYTES):
        return describe_file(column.type, bytes(value))
    if column.type in ("audio", "video", "file"):
        raise wrong_type(value, "the bytes or the path of a file")
    if isinstance(value, Image.Image):
        if column.type == "image":
            return encode_pillow_image(value)
        value = pixels_of(value, value.mode)  # A mask is a palette's indices, not its colours.
    array = as_numbers(value, "an array or a file")
    if column.type == "image":
        return encode_image(array)
    if column.dtype and np.can_cast(array.dtype, column.dtype, "same_kind"):
        array = converted_to(array, column.dtype)
    file = io.BytesIO()
    if column.type == "array":
        np.save(file, array)
    elif array.dtype.kind in "biu" and array.ndim in (2, 3):
        np.savez_compressed(file, array)
    else:
        message = f"an array of {array.dtype} and shape {array.shape} is no mask"
        raise BadValue(message, "give whole numbers of (height, width), or (count, height, width)")
    extension = "npy" if column.type == "array" else "npz"
    return Encoded(file.getvalue(), extension, array.dtype.name, array.shape)


def _sequence(column: Column, value: Any) -> Encoded:
    """Encodes a sequence of images. Each is checked alone, since their shapes may differ."""
    is_constrained = column.dtype or column.shape is not None
    if isinstance(value, (Encoded, str, os.PathLike, *_BYTES)):
        archive = value if isinstance(value, Encoded) else _file(column, value)
        if not is_constrained:
            return archive
        images = split_images(archive.data)
    else:
        images = [_member(number, each) for number, each in enumerate(_listed_images(value))]
    for image in images:
        check_dtype(column, image.dtype)
        check_shape(column, (len(images), *(image.shape or ())))
    if not images and column.shape and column.shape[0]:
        check_shape(column, (0,))
    return join_images(images)


def _listed_images(value: Any) -> list[Any]:
    if isinstance(value, Sequence | Iterator):
        return list(value)
    if isinstance(value, Image.Image):
        raise wrong_type(value, "a list of images")
    array = as_numbers(value, "a list of images")
    is_grey_sequence = array.ndim == 3 and array.shape[2] > 4  # Or else those are channels.
    if array.ndim != 4 and not is_grey_sequence and array.shape[:1] != (0,):
        message = f"an array of shape {array.shape} is no sequence of images"
        raise BadValue(message, "give a list of images, or (count, height, width, channels)")
    return list(array)


def _member(number: int, image: Any) -> Encoded:
    try:
        return _file(Column("image"), image)
    except BadValue as error:
        raise BadValue(f"image {number}: {error.message}", error.hint) from None
