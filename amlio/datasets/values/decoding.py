"""From what is stored to what users get."""

import io
import json
from typing import Any

import numpy as np

from amlio.datasets.errors import BadValue, reason
from amlio.datasets.stores import Bytes
from amlio.datasets.values.columns import Column
from amlio.datasets.values.encoded import Array
from amlio.datasets.values.frames import ALL, HAVE_FRAMES, Frames
from amlio.datasets.values.images import decode_image
from amlio.datasets.values.sequences import decode_sequence


def decode_file(kind: str, data: Bytes) -> Any:
    if kind == "image":
        return decode_image(data)
    if kind in HAVE_FRAMES:
        return decode_frames(kind, data, ALL)
    if kind == "file":
        return bytes(data)
    if kind == "audio":
        return decode_audio(data)[0]
    if kind == "mask" and not is_numpy_file(data):
        return decode_image(data, palette=False)
    return _decode_numpy(data)


def decode_frames(kind: str, data: Bytes, frames: Frames) -> Any:
    """What `decode_file(kind, data)[frames]` gives, for a video or a sequence of images."""
    if kind == "images":
        decoded = decode_sequence(io.BytesIO(data), frames)
    else:
        from amlio.datasets.values.videos import decode_video

        decoded = decode_video(data, frames)
    return decoded[0] if isinstance(frames, int) else decoded


def decode_audio(data: Bytes, rate: int | None = None) -> tuple[Array, int]:
    """The samples and their rate."""
    from amlio.datasets.values.sounds import decode_sound

    return decode_sound(data, rate)


def decode_cell(column: Column, cell: Any) -> Any:
    kind = column.type
    if cell is None:
        return None
    if kind == "tokens":
        return np.array(cell, column.dtype)
    if kind == "json":
        return json.loads(cell)
    if kind == "boxes":
        return np.array(cell, np.float64).reshape(-1, 4)
    if kind == "embedding":
        return np.array(cell, np.float32)
    return list(cell) if kind == "labels" else cell


def is_numpy_file(data: Bytes) -> bool:
    return data[:6] == b"\x93NUMPY" or data[:2] == b"PK"


def _decode_numpy(data: Bytes) -> Array:
    try:
        if not is_numpy_file(data):
            raise ValueError("it is neither .npy nor .npz")
        loaded = np.load(io.BytesIO(data), allow_pickle=False)
        (array,) = [loaded] if isinstance(loaded, np.ndarray) else loaded.values()
    except Exception as error:
        hint = "give a file that holds one array of numbers"
        raise BadValue(f"not a readable array: {reason(error)}", hint) from None
    return np.asarray(array)
