"""Videos and tones in many codecs and containers."""

import io
from fractions import Fraction

import av
import numpy as np

FRAMES_A_SECOND = 25


def video(container, codec, *, times=range(40), size=(48, 64), **options):
    """A pattern that moves, so that no two frames are alike. A key frame follows every tenth."""
    height, width = size
    pattern = np.random.default_rng(0).integers(0, 256, (height // 8, width // 8, 3), np.uint8)
    pattern = pattern.repeat(8, axis=0).repeat(8, axis=1)
    with av.open(file := io.BytesIO(), "w", container) as out:
        stream = out.add_stream(codec, FRAMES_A_SECOND, {"g": "10", "threads": "1", **options})
        stream.height, stream.width = size
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for number, time in enumerate(times):
            frame = av.VideoFrame.from_ndarray(np.roll(pattern, number, axis=1), "rgb24")
            frame.pts, frame.time_base = time, Fraction(1, FRAMES_A_SECOND)
            out.mux(stream.encode(frame))
        out.mux(stream.encode())
    return file.getvalue()


def remuxed(data, container, change):
    """`change` takes the list of packets, and gives those to keep."""
    with av.open(io.BytesIO(data)) as source, av.open(file := io.BytesIO(), "w", container) as out:
        stream = out.add_stream_from_template(source.streams.video[0])
        for packet in change([packet for packet in source.demux(video=0) if packet.size]):
            packet.stream = stream
            out.mux(packet)
    return file.getvalue()


def all_frames(data):
    """As PyAV alone decodes them."""
    with av.open(io.BytesIO(data)) as container:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])


def tones(pitches, rate, container="wav", codec="pcm_s16le", seconds=0.5):
    """A sine wave in each channel."""
    time = np.arange(round(seconds * rate)) / rate
    samples = (np.sin(2 * np.pi * np.outer(time, pitches)) / 2).astype(np.float32)
    layout = {1: "mono", 2: "stereo", 8: "7.1"}[len(pitches)]
    with av.open(file := io.BytesIO(), "w", container) as out:
        stream = out.add_stream(codec, rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "flt", layout)
        frame.sample_rate, frame.pts = rate, 0
        out.mux(stream.encode(frame))
        out.mux(stream.encode())
    return file.getvalue()
