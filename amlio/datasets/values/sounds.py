"""Audio as samples, with their rate."""

import math
from collections.abc import Iterable
from fractions import Fraction
from itertools import groupby
from typing import IO, Any

import av
import numpy as np

from amlio.datasets.stores import Bytes
from amlio.datasets.values.encoded import Array
from amlio.datasets.values.recordings import opened_stream

_FILTER_SAMPLES = 64  # More than the resampler's filter spans, at the lower of the two rates.


def decode_sound(data: Bytes, rate: int | None = None) -> tuple[Array, int]:
    """(samples, channels) from -1 to 1, and their rate: `rate`, or that of the file's start."""
    pieces: list[Array] = []
    with opened_stream(data, "audio") as (container, stream):
        # Files that were joined change their rate on the way, and a resampler takes only one.
        for own_rate, frames in groupby(container.decode(stream), lambda each: each.sample_rate):
            rate = rate or own_rate
            pieces += _resampled(frames, own_rate, rate)
        samples = np.concatenate(pieces or [np.empty((0, stream.channels), np.float32)])
        return samples, rate or stream.sample_rate


def read_sample_rate(data: Bytes | IO[bytes]) -> int:
    """The rate of the first decoded frame. With some codecs, the header gives another."""
    with opened_stream(data, "audio") as (container, stream):
        return int(next(container.decode(stream), stream).sample_rate)


def _resampled(frames: Iterable[Any], own_rate: int, rate: int) -> list[Array]:
    """The samples of the frames, at the new rate.

    FFmpeg gives nothing for a sound that is shorter than its filter, so silence follows it.
    """
    resampler = av.AudioResampler(format="flt", rate=rate)
    pieces: list[Array] = []
    given = 0
    for frame in frames:
        pieces += map(_samples, resampler.resample(frame))
        given += frame.samples
    ending = []
    if rate != own_rate:
        ending += resampler.resample(_silence(frame, _FILTER_SAMPLES * math.ceil(own_rate / rate)))
    ending += resampler.resample(None)
    if ending:
        lacking = math.ceil(Fraction(given * rate, own_rate)) - sum(map(len, pieces))
        pieces.append(np.concatenate(list(map(_samples, ending)))[:lacking])
    return pieces


def _silence(like: Any, samples: int) -> Any:
    frame = av.AudioFrame(like.format.name, like.layout, samples)
    frame.sample_rate, frame.time_base = like.sample_rate, like.time_base
    level = b"\x80" if like.format.name.startswith("u8") else b"\0"
    for plane in frame.planes:
        plane.update(level * plane.buffer_size)
    return frame


def _samples(frame: Any) -> Array:
    samples: Array = frame.to_ndarray().reshape(frame.samples, -1)
    return samples
