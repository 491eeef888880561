"""The frames of a video, in no more memory than the wanted ones take."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import numpy as np
from av.video.reformatter import VideoReformatter

from amlio.datasets.errors import BadValue
from amlio.datasets.stores import Bytes
from amlio.datasets.values.encoded import Array
from amlio.datasets.values.frames import (
    ALL,
    Frames,
    NoSuchFrame,
    frame_numbers,
    leading_frames_needed,
)
from amlio.datasets.values.recordings import opened_stream
from amlio.datasets.values.seeking import CannotSeek, Seeker, doubtful_frames, read_timeline
from amlio.system.cores import cores

_MOST_THREADS = 4  # By default there is one for each core, and each may hold frames.


def decode_video(data: Bytes, frames: Frames = ALL) -> Array:
    """Decodes frames into (frames, height, width, 3), even for a single number."""
    data = bytes(data)  # It is opened several times, and a view would be copied each time.
    with _opened(data) as (container, stream):
        timeline = read_timeline(container, stream)
    if timeline.times and frames != ALL:
        numbers = frame_numbers(frames, timeline.length)
        last = min(leading_frames_needed(frames) or timeline.length, timeline.length) - 1
        decoded = {*numbers, *doubtful_frames(timeline, last)}
        with suppress(CannotSeek), _opened(data) as (container, stream):
            pixels, _ = _collect(Seeker(container, stream, timeline).frames(decoded), numbers)
            return pixels
    return _from_the_start(data, frames, timeline.length)


def _from_the_start(data: bytes, frames: Frames, guessed_length: int) -> Array:
    """Decodes without seeking. If the guessed length chose wrong frames, it decodes again."""

    def decode(numbers: Sequence[int]) -> tuple[Array, int]:
        with _opened(data) as (container, stream):
            leading = islice(container.decode(stream), leading_frames_needed(frames))
            return _collect(enumerate(leading), numbers)

    guessed: list[int] = []
    with suppress(NoSuchFrame):
        guessed = list(frame_numbers(frames, guessed_length))
    pixels, length = decode(guessed)
    numbers = list(frame_numbers(frames, length))
    if numbers == guessed[: len(numbers)]:
        return pixels[: len(numbers)]
    del pixels
    return decode(numbers)[0]


def _collect(decoded: Iterable[tuple[int, Any]], numbers: Sequence[int]) -> tuple[Array, int]:
    """The pixels of the frames with these numbers, and the number after the last decoded one."""
    places = defaultdict(list)
    for place, number in enumerate(numbers):
        places[number].append(place)
    converter = VideoReformatter()
    pixels: Array | None = None
    size, length = None, 0
    for number, frame in decoded:
        size, length = (frame.height, frame.width, 3), number + 1
        if number not in places:
            continue
        if pixels is None:
            pixels = np.empty((len(numbers), *size), np.uint8)
        if size != pixels.shape[1:]:
            message = f"the size of its frames changes at frame {number}"
            raise BadValue(message, "read frames of one size, or encode it again")
        picture = converter.reformat(frame, format="rgb24").to_ndarray()
        for place in places[number]:
            pixels[place] = picture
    if size is None:
        raise BadValue("not readable video: it has no frames", "replace it, or leave it out")
    if pixels is None:
        pixels = np.empty((0, *size), np.uint8)
    return pixels, length


@contextmanager
def _opened(data: bytes) -> Iterator[tuple[Any, Any]]:
    with opened_stream(data, "video") as (container, stream):
        stream.codec_context.thread_count = min(cores(), _MOST_THREADS)
        yield container, stream
