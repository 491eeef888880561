"""Each stand-alone container gives what PyAV decodes from its path."""

from pathlib import Path

import av
import numpy as np
import pytest

from amlio import datasets


def stored(kind, path):
    dataset = datasets.create("clips.ds", {"clip": kind})
    dataset.append(clip=path)
    dataset.commit("Add a clip")
    return dataset[0]


def assert_sound_is_read(path, rate):
    with av.open(path) as container:
        length = sum(frame.samples for frame in container.decode(audio=0))
    sample = stored("audio", path)
    assert len(sample["clip"]) == length > 0 and sample.sample_rate("clip") == rate


@pytest.mark.parametrize(
    ("extension", "codec"),
    [
        ("caf", "pcm_s16le"),
        ("w64", "pcm_s16le"),
        ("au", "pcm_mulaw"),
        ("ac3", "ac3"),
        ("eac3", "eac3"),
        ("wv", "wavpack"),
        ("nut", "pcm_s16le"),
        ("3gp", "aac"),
    ],
)
def test_sounds(extension, codec):
    path = f"sound.{extension}"
    frame = av.AudioFrame.from_ndarray(np.arange(9600, dtype=np.int16)[None], layout="mono")
    frame.sample_rate, frame.pts = 48000, 0
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 48000)
        container.mux([*stream.encode(frame), *stream.encode()])
    assert_sound_is_read(path, 48000)


SPHERE_HEADER = b"""NIST_1A
   1024
channel_count -i 1
sample_rate -i 16000
sample_n_bytes -i 2
sample_byte_format -s2 01
end_head
"""


@pytest.mark.parametrize(
    ("name", "data", "rate"),
    [
        ("narrow.amr", b"#!AMR\n" + (b"\x3c" + bytes(range(31))) * 5, 8000),
        ("wide.amr", b"#!AMR-WB\n" + (b"\x04" + bytes(range(17))) * 5, 16000),
        ("speech.sph", SPHERE_HEADER.ljust(1024) + bytes(range(200)), 16000),
    ],
    ids=["amr", "amr-wb", "sphere"],
)
def test_speech(name, data, rate):
    Path(name).write_bytes(data)
    assert_sound_is_read(name, rate)


@pytest.mark.parametrize(
    ("extension", "codec", "pixels"),
    [("gif", "gif", "rgb8"), ("y4m", "rawvideo", "yuv420p"), ("nut", "mpeg4", "yuv420p")],
)
def test_videos(extension, codec, pixels):
    path = f"video.{extension}"
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 10)
        stream.width, stream.height, stream.pix_fmt, stream.gop_size = 32, 16, pixels, 3
        for number in range(8):
            picture = np.zeros((16, 32, 3), np.uint8)
            picture[:, : 4 * number] = 255
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        container.mux(stream.encode())
    with av.open(path) as container:
        expected = np.stack([each.to_ndarray(format="rgb24") for each in container.decode(video=0)])
    sample = stored("video", path)
    assert len(expected) == 8 and np.array_equal(sample["clip"], expected)
    assert np.array_equal(sample.frames("clip", [5, -1]), expected[[5, -1]])
