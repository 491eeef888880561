"""Which frames of a video, or which images of a sequence, are wanted."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from amlio.datasets.errors import BadValue, DatasetError
from amlio.diagnostics import count, shown

Frames = int | slice | Sequence[int]
HAVE_FRAMES = ("video", "images")
"""The types of column."""
ALL = slice(None)


class NoSuchFrame(BadValue, IndexError):
    """A frame beyond either end of a clip."""

    def of(self, sample: str, column: str) -> "NoSuchFrame":
        return NoSuchFrame(super().of(sample, column).message, self.hint)


def checked_frames(frames: Any) -> Frames:
    """Checks a user's choice of frames, and returns it in Python's own integers."""
    given = frames.tolist() if isinstance(frames, np.ndarray) else frames
    if _is_whole(given):
        return int(given)
    if isinstance(given, slice):
        parts = (given.start, given.stop, given.step)
        if all(part is None or _is_whole(part) for part in parts) and given.step != 0:
            return slice(*(None if part is None else int(part) for part in parts))
    # Not a tuple, which to NumPy is one index for each dimension.
    if isinstance(given, list | range) and all(map(_is_whole, given)):
        return [int(number) for number in given]
    hint = "give a whole number, a list of them, or a slice such as slice(0, 32, 2)"
    raise DatasetError(f"frames cannot be {shown(frames)}", hint)


def frame_numbers(frames: Frames, length: int) -> Sequence[int]:
    """The frames' numbers from 0. As in NumPy, a slice is cut to fit, and a number must fit."""
    if isinstance(frames, slice):
        return range(length)[frames]
    wanted = [frames] if isinstance(frames, int) else frames
    for number in wanted:
        if not -length <= number < length:
            message = f"there is no frame {number} in a clip of {count(length, 'frame')}"
            raise NoSuchFrame(message, "ask for a slice, which gives the frames that there are")
    return [number % length for number in wanted]


def leading_frames_needed(frames: Frames) -> int | None:
    """How many frames at the start of a clip hold all these. None if its end matters."""
    if not isinstance(frames, slice):
        wanted = [frames] if isinstance(frames, int) else frames
        return None if min(wanted, default=0) < 0 else max(wanted, default=0) + 1
    if (frames.start or 0) < 0 or (frames.stop or 0) < 0:
        return None
    last = frames.stop if (frames.step or 1) > 0 else frames.start
    return None if last is None else int(last) + 1


def _is_whole(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)
