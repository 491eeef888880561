"""Audio as samples, with their rate."""

from itertools import groupby
from typing import IO, Any

import av
import numpy as np

from amlio.datasets.stores import Bytes
from amlio.datasets.values.encoded import Array
from amlio.datasets.values.recordings import opened_stream


def decode_sound(data: Bytes, rate: int | None = None) -> tuple[Array, int]:
    """(samples, channels) from -1 to 1, and their rate: `rate`, or that of the file's start."""
    pieces: list[Array] = []
    with opened_stream(data, "audio") as (container, stream):
        # Files that were joined change their rate on the way, and a resampler takes only one.
        for own_rate, frames in groupby(container.decode(stream), lambda each: each.sample_rate):
            rate = rate or own_rate
            resampler = av.AudioResampler(format="flt", rate=rate)
            for frame in frames:
                pieces += map(_samples, resampler.resample(frame))
            pieces += map(_samples, resampler.resample(None))
        samples = np.concatenate(pieces or [np.empty((0, stream.channels), np.float32)])
        return samples, rate or stream.sample_rate


def read_sample_rate(data: Bytes | IO[bytes]) -> int:
    """That of the first decoded frame, since with some codecs the header gives another."""
    with opened_stream(data, "audio") as (container, stream):
        return int(next(container.decode(stream), stream).sample_rate)


def _samples(frame: Any) -> Array:
    samples: Array = frame.to_ndarray().reshape(frame.samples, -1)
    return samples
