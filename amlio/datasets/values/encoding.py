"""Checks users' values against their columns, and makes of them what is stored."""

import io
import json
import numbers
import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from amlio.datasets.errors import BadValue
from amlio.datasets.values.columns import Column
from amlio.datasets.values.decoding import decode_file, is_numpy_file
from amlio.datasets.values.encoded import Array, Encoded
from amlio.datasets.values.images import (
    describe_image,
    encode_image,
    encode_pillow_image,
    pixels_of,
)
from amlio.datasets.values.sequences import join_images, split_images
from amlio.diagnostics import shown
from amlio.diagnostics.secret_forms import find_secrets

_BYTES = (bytes, bytearray, memoryview)
_ROUNDED = "a float column rounds a whole number that is this large; an int column would keep it"


def encode(column: Column, value: Any) -> Any:
    """An `Encoded` for a column in chunks, and otherwise the cell of the index."""
    if value is None:
        return None
    if column.linked:
        return _link(column, value)
    if column.type in _CELLS:
        return _CELLS[column.type](column, value)
    if column.type == "images":
        return _sequence(column, value)
    encoded = value if isinstance(value, Encoded) else _file(column, value)
    _check_dtype(column, encoded.dtype)
    _check_shape(column, encoded.shape)
    return encoded


def infer(value: Any) -> Column:
    """For a column that nobody declared."""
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
        raise _wrong(value, "the bytes or the path of a file")
    if isinstance(value, Image.Image):
        if column.type == "image":
            return encode_pillow_image(value)
        value = pixels_of(value, value.mode)  # A mask is a palette's indices, not its colours.
    array = _numbers(value, "an array or a file")
    if column.type == "image":
        return encode_image(array)
    if column.dtype and np.can_cast(array.dtype, column.dtype, "same_kind"):
        array = _converted(array, column.dtype)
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
    """Each image is checked by itself, since a sequence of differing images has no shape."""
    is_constrained = column.dtype or column.shape is not None
    if isinstance(value, (Encoded, str, os.PathLike, *_BYTES)):
        archive = value if isinstance(value, Encoded) else _file(column, value)
        if not is_constrained:
            return archive
        images = split_images(archive.data)
    else:
        images = [_member(number, each) for number, each in enumerate(_listed_images(value))]
    for image in images:
        _check_dtype(column, image.dtype)
        _check_shape(column, (len(images), *(image.shape or ())))
    if not images and column.shape and column.shape[0]:
        _check_shape(column, (0,))
    return join_images(images)


def _listed_images(value: Any) -> list[Any]:
    if isinstance(value, Sequence | Iterator):
        return list(value)
    if isinstance(value, Image.Image):
        raise _wrong(value, "a list of images")
    array = _numbers(value, "a list of images")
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


def _converted(array: Array, dtype: str) -> Array:
    """Fractions may be rounded. Whole numbers must stay the same, and nothing may overflow."""
    if array.dtype.kind in "fc":
        return _rounded(array, dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        converted = array.astype(dtype)
        # Compared in both types, since NumPy rounds large integers to compare them with floats.
        is_same = (converted == array).all() and (converted.real.astype(array.dtype) == array).all()
    if not is_same:
        message = f"its dtype is {array.dtype.name}, with values that {dtype} cannot hold"
        raise BadValue(message, "convert it, or give the column a wider dtype")
    return converted


def _rounded(array: Array, dtype: str) -> Array:
    try:
        with np.errstate(over="raise", under="ignore"):
            return array.astype(dtype)
    except FloatingPointError:
        hint = "scale it, or use an array column of a wider dtype"
        raise BadValue(f"it has a number too large for {dtype}", hint) from None


def _check_dtype(column: Column, dtype: str | None) -> None:
    if column.dtype and dtype not in (column.dtype, None):
        raise BadValue(f"its dtype is {dtype}, not {column.dtype}", "convert it")


def _check_shape(column: Column, shape: tuple[int, ...] | None) -> None:
    if column.shape is None or shape is None:
        return
    sizes = zip(column.shape, shape, strict=False)
    if len(shape) != len(column.shape) or any(want not in (None, size) for want, size in sizes):
        message = f"its shape is {tuple(shape)}, not {column.shape}"
        raise BadValue(message, "give it the column's shape")


def _numbers(value: Any, expected: str) -> Array:
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        raise BadValue("a masked array would lose its mask", "give array.filled(VALUE)")
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError):
        raise _wrong(value, expected) from None
    if array.dtype.kind not in "biufc":
        raise _wrong(value, expected)
    return array


def _real_numbers(value: Any, expected: str) -> Array:
    array = _numbers(value, expected)
    if array.dtype.kind == "c":
        raise BadValue("it has complex numbers", "give real ones, or use an array column")
    return array


def _int(_: Column, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise _wrong(value, "a whole number")
    if not -(2**63) <= int(value) < 2**63:
        raise BadValue(f"{shown(value)} does not fit 64 bits", "use a text column")
    return int(value)


def _float(_: Column, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise _wrong(value, "a number")
    try:
        number = float(value)
    except OverflowError:
        raise BadValue("the number is too large for a float", "use a text column") from None
    if isinstance(value, numbers.Integral) and int(number) != int(value):
        warnings.warn(_ROUNDED, stacklevel=1)
    return number


def _bool(_: Column, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise _wrong(value, "True or False")
    return bool(value)


def _text(column: Column, value: Any) -> str:
    if not isinstance(value, str):
        raise _wrong(value, "text" if column.type == "text" else "a class's name, as text")
    try:
        return value.encode().decode()  # `str` would give the name of an Enum's member.
    except UnicodeEncodeError:
        raise BadValue(f"{shown(value)} is not valid Unicode", "correct the text") from None


def _labels(column: Column, value: Any) -> list[str]:
    if not isinstance(value, list | tuple | np.ndarray):
        raise _wrong(value, "a list of classes' names")
    return [_text(column, each) for each in value]


def _json(_: Column, value: Any) -> str:
    try:
        text = json.dumps(value, default=lambda array: array.tolist())
        if "{" in text:
            json.loads(text, object_pairs_hook=_check_keys)
    except (AttributeError, TypeError, ValueError, RecursionError):
        raise _wrong(value, "what JSON can hold") from None
    return text


def _check_keys(pairs: list[tuple[str, Any]]) -> None:
    """JSON's keys are text, so 1 and "1" would become one."""
    if len(dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise BadValue(f"two keys are both {shown(key)} in JSON", "rename one")


def _boxes(_: Column, value: Any) -> list[list[float]]:
    expected = "a list of [x, y, width, height]"
    array = _real_numbers(value, expected)
    if array.size and (array.ndim != 2 or array.shape[1] != 4):
        raise BadValue(f"its shape is {array.shape}, not (count, 4)", f"give {expected}")
    array = array.astype(np.float64).reshape(-1, 4)
    if not np.isfinite(array).all() or (array[:, 2:] < 0).any():
        raise BadValue("a box has a negative size, or is not finite", f"give {expected}")
    boxes: list[list[float]] = array.tolist()
    return boxes


def _embedding(column: Column, value: Any) -> Array:
    array = _real_numbers(value, "a vector of numbers")
    if array.ndim != 1 or not array.size:
        raise BadValue(f"its shape is {array.shape}, which is no vector", "give one dimension")
    _check_shape(column, array.shape)
    return _rounded(array, "float32")


def _tokens(column: Column, value: Any) -> Array:
    array = _real_numbers(value, "a list of numbers")
    if array.ndim != 1:
        raise BadValue(f"its shape is {array.shape}, which is no list", "give one dimension")
    _check_shape(column, array.shape)
    assert column.dtype
    is_unsigned = column.dtype == "uint64" and array.dtype.kind == "f"
    if is_unsigned and all(isinstance(each, int) and each >= 0 for each in value):
        return np.array(value, np.uint64)  # NumPy made floats, as some are too large for int64.
    if array.dtype.kind == "f" and array.size and np.dtype(column.dtype).kind != "f":
        message = f"its dtype is {array.dtype.name}, not {column.dtype}"
        raise BadValue(message, "give whole numbers")
    return _converted(array, column.dtype)


def _link(column: Column, value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        is_sequence = column.type == "images"
        raise _wrong(value, "the path or URL of a ZIP file" if is_sequence else "a path or a URL")
    text = _text(Column("text"), os.fspath(value))
    if any(find_secrets(text)) or ("://" in text and "?" in text):
        hint = "leave out the query; readers use their own credentials"
        raise BadValue("a link must not hold a query or a secret", hint)
    return text if "://" in text else os.path.abspath(text)


def _wrong(value: Any, expected: str) -> BadValue:
    return BadValue(f"got the {type(value).__name__} {shown(value)}", f"give {expected}")


_CELLS: dict[str, Callable[[Column, Any], Any]] = {
    "int": _int,
    "float": _float,
    "bool": _bool,
    "text": _text,
    "json": _json,
    "label": _text,
    "labels": _labels,
    "boxes": _boxes,
    "embedding": _embedding,
    "tokens": _tokens,
}
