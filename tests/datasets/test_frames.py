"""Some frames of a video or a sequence are exactly those of the whole."""

import re
import subprocess
import sys

import av
import numpy as np
import pytest

from amlio import datasets
from amlio.datasets import DatasetError
from amlio.datasets.values.recordings import opened_stream
from amlio.datasets.values.seeking import Seeker, read_timeline
from tests.support.cli import write
from tests.support.components import REPOSITORY
from tests.support.media import image, pixels, sound
from tests.support.recordings import all_frames, remuxed, video

OPEN_H264 = {"x264-params": "open-gop=1:bframes=3:b-adapt=0:scenecut=0"}
REFRESHED_H264 = {"x264-params": "intra-refresh=1:bframes=0"}
OPEN_HEVC = {"x265-params": "log-level=none:b-adapt=0:pools=none", "preset": "ultrafast"}
UNEVEN_TIMES = [n * n // 7 + n for n in range(40)]


def h264(container, **options):
    return video(container, "libx264", **{**OPEN_H264, **options})


def key_frames(packets):
    return [number for number, packet in enumerate(packets) if packet.is_keyframe]


def from_second_key_frame(packets):
    return packets[key_frames(packets)[1] :]


def without_second_group(packets):
    del packets[slice(*key_frames(packets)[1:3])]
    return packets


def hevc(container="mp4"):
    return video(container, "libx265", **OPEN_HEVC)


def with_an_end_of_sequence(container, prefix):
    """As a splicer marks a join. The decoder then drops frames around it."""

    def mark(packets):
        place = key_frames(packets)[1] - 1
        old = packets[place]
        new = packets[place] = av.Packet(bytes(old) + prefix + b"\x48\1")
        new.pts, new.dts, new.time_base = old.pts, old.dts, old.time_base
        return packets

    return remuxed(hevc(container), container, mark)


def with_times_that_count_packets(packets):
    for number, packet in enumerate(packets):
        packet.pts = packet.dts = number * packet.duration
    return packets


def with_times_in_pairs(packets):
    for number, packet in enumerate(packets):
        packet.pts = packet.dts = number // 2 * 2 * packet.duration
    return packets


def with_only_false_key_frames(packets):
    for packet in packets:
        packet.is_keyframe = True
    return packets


SEEKABLE = {
    "h264 mp4": lambda: video("mp4", "libx264"),
    "open h264 mp4": lambda: h264("mp4"),
    "open h264 mkv": lambda: h264("matroska"),
    "open h264 ts": lambda: h264("mpegts"),
    "open h264 flv": lambda: h264("flv"),
    "edit list": lambda: h264("mp4", times=range(-13, 40)),
    "variable rate": lambda: h264("matroska", times=UNEVEN_TIMES),
    "open hevc mp4": hevc,
    "vp8 webm": lambda: video("webm", "libvpx"),
    "vp9 webm": lambda: video("webm", "libvpx-vp9", speed="8"),
    "mpeg2 ts": lambda: video("mpegts", "mpeg2video", bf="2"),
    "mpeg4 mp4": lambda: video("mp4", "mpeg4", bf="2", size=(96, 128), qmax="2"),
    "mjpeg avi": lambda: video("avi", "mjpeg"),
    "flv1 flv": lambda: video("flv", "flv"),
}
ODD = {
    "open h264 avi": lambda: h264("avi"),
    "mpeg4 avi": lambda: video("avi", "mpeg4", bf="2"),
    "avi with gaps": lambda: video("avi", "mpeg4", times=UNEVEN_TIMES),
    "mpeg1 mpeg": lambda: video("mpeg", "mpeg1video", bf="2"),
    "wmv2 asf": lambda: video("asf", "wmv2"),
    "no key frames": lambda: video("mp4", "libx264", **REFRESHED_H264),
    "joined ts": lambda: h264("mpegts", times=range(90, 110), crf="9") + h264("mpegts"),
    "cut anywhere": lambda: remuxed(h264("mpegts"), "mpegts", lambda packets: packets[4:]),
    "cut at a key frame": lambda: remuxed(h264("mpegts"), "mpegts", from_second_key_frame),
    "a part lost": lambda: remuxed(hevc(), "matroska", without_second_group),
    "spliced ts": lambda: with_an_end_of_sequence("mpegts", b"\0\0\0\1"),
    "spliced mp4": lambda: with_an_end_of_sequence("mp4", b"\0\0\0\2"),
    "counted times": lambda: remuxed(h264("mp4"), "mp4", with_times_that_count_packets),
    "repeated times": lambda: remuxed(h264("mp4"), "matroska", with_times_in_pairs),
    "false key frames": lambda: remuxed(video("mp4", "mpeg4"), "mp4", with_only_false_key_frames),
}
CHOICES = [
    *(0, 9, 10, 11, 19, 21, -1, -12),
    *(slice(8, 13), slice(None, None, 11), slice(-3, None), slice(22, 5, -8), slice(25, 999)),
    *([22, 3, 22, -2], [], slice(999, None)),
]


def stored(*values, kind="video"):
    dataset = datasets.create("ds", {"clip": kind})
    dataset.extend({"clip": value} for value in values)
    dataset.commit("Fill")
    return dataset


def assert_equal(got, expected):
    np.testing.assert_array_equal(got, expected, strict=True)


def assert_can_seek(data):
    """Otherwise the right frames could all have come from decoding the whole."""
    with opened_stream(data, "video") as opened:
        timeline = read_timeline(*opened)
    assert len(timeline.starts) >= 4
    with opened_stream(data, "video") as opened:
        assert [number for number, _ in Seeker(*opened, timeline).frames([35])] == [35]


@pytest.mark.parametrize("name", SEEKABLE | ODD)
def test_frames_are_those_of_the_whole_video(name):
    data = (SEEKABLE | ODD)[name]()
    sample, whole = stored(data)[0], all_frames(data)
    assert len({frame.tobytes() for frame in whole}) == len(whole)
    assert_equal(sample["clip"], whole)
    for frames in CHOICES:
        assert_equal(sample.frames("clip", frames), whole[frames])
    if name in SEEKABLE:
        assert_can_seek(data)
    for beyond in (len(whole), -len(whole) - 1):
        with pytest.raises(
            IndexError, match=f"sample 0, column 'clip': there is no frame {beyond}"
        ):
            sample.frames("clip", beyond)


def test_frames_before_the_key_frame_are_not_decoded():
    """The clip has damage in its second group of pictures, which stops whoever decodes that."""
    intact = video("webm", "libvpx-vp9", speed="8")
    whole = all_frames(intact)

    def damage(packets):
        memoryview(packets[15])[1:] = b"\xff" * (packets[15].size - 2) + b"\0"
        return packets

    dataset = stored(remuxed(intact, "webm", damage))
    with pytest.raises(DatasetError, match="not readable video"):
        dataset[0]["clip"]
    assert_equal(dataset[0].frames("clip", [3, 35]), whole[[3, 35]])
    assert_equal(next(iter(dataset.loader(frames=-1)))["clip"], whole[-1:])
    assert_equal(dataset.query("SELECT clip[30:33] AS cut FROM dataset")[0]["cut"], whole[30:33])


@pytest.mark.parametrize("kind", ["images", "link:video"])
def test_a_query_subscripts_a_clip_as_numpy_does(kind):
    write("clip.mp4", data := h264("mp4"))
    whole = all_frames(data)
    dataset = stored(whole if kind == "images" else "clip.mp4", None, kind=kind)
    expected = {
        "clip[12]": whole[12],
        "clip[-1, :, [1, 2]]": whole[-1, :, [1, 2]],
        "clip[20:9:-5, 3:]": whole[20:9:-5, 3:],
        "clip[[11, 2, 11], [0, 1, 2]]": whole[[11, 2, 11], [0, 1, 2]],
        "clip[50:, :4]": whole[50:, :4],
        "clip[..., 0]": whole[..., 0],
        "clip[3, 1, 1, 1]": whole[3, 1, 1, 1],
        "clip[40]": None,
    }
    listed = ", ".join(f"{each} AS c{n}" for n, each in enumerate(expected))
    first, missing = dataset.query(f"SELECT {listed} FROM dataset")
    for got, value in zip(first.values(), expected.values(), strict=True):
        np.testing.assert_array_equal(got, value)
    assert set(missing.values()) == {None}


def test_frames_of_a_sequence():
    whole, mixed = pixels(0, (25, 6, 8, 3)), [pixels(1), pixels(2, (5, 5)), pixels(3)]
    first, second, empty, missing = stored(whole, mixed, [], None, kind="images")
    for frames in [*CHOICES, np.int64(2), np.array([4, 1]), range(3)]:
        assert_equal(first.frames("clip", frames), whole[frames])
    assert_equal(second.frames("clip", 1), mixed[1])
    assert_equal(second.frames("clip", slice(None, None, 2)), np.stack(mixed[::2]))
    assert empty.frames("clip", slice(3)) == [] and missing.frames("clip", 0) is None


def test_a_loader_cuts_a_slice_to_a_short_clip_and_fails_on_a_missing_frame():
    long, short = h264("mp4"), h264("mp4", times=range(5))
    dataset = stored(long, short)
    (batch,) = dataset.loader(frames=slice(0, 8, 2))
    assert [len(clip) for clip in batch["clip"]] == [4, 3]
    (batch,) = dataset.loader(frames=[0, -1])
    assert_equal(batch["clip"], np.stack([all_frames(each)[[0, -1]] for each in (long, short)]))
    with pytest.raises(DatasetError, match=r"sample 1, .* no frame 7 in a clip of 5 frames"):
        list(dataset.loader(frames=7))
    loader = dataset.loader(frames=7, skip_corrupt=True)
    assert [batch["clip"].shape for batch in loader] == [(1, 48, 64, 3)] and loader.skipped == [1]


def test_what_names_no_frames_is_refused():
    dataset = stored([pixels()], kind="images")
    for frames in (
        1.5,
        "1",
        True,
        [True, False],
        np.ones(1, bool),
        (0, 0),
        slice(0, 1, 0),
        slice(0.5),
        [[0]],
    ):
        with pytest.raises(DatasetError, match="frames cannot be"):
            dataset[0].frames("clip", frames)
        with pytest.raises(DatasetError, match="frames cannot be"):
            dataset.loader(frames=frames)
    with pytest.raises(DatasetError, match="'id' is of type int, and has no frames"):
        dataset[0].frames("id", 0)
    with pytest.raises(DatasetError, match="needs a column of video or images"):
        dataset.loader(frames=0, columns=["id"])
    with pytest.raises(DatasetError, match="no effect with decode=False"):
        dataset.loader(frames=0, decode=False)


def test_the_examples_in_the_manual():
    files = {"talk.wav": sound(), "talk.mp4": h264("mp4"), "plot.jpg": image()}
    for name, data in (files | {"title.png": image(format="PNG")}).items():
        write(name, data)
    page = (REPOSITORY / "docs/audio-and-video.md").read_text()
    exec("".join(re.findall(r"(?ms)^```python\n(.*?)^```", page)), names := {})
    assert names["batch"]["audio"].shape == (1, 16000, 1)
    assert list(next(iter(names["loader"]))["seconds"]) == [1]


MEASURE = """
import re, pathlib
from amlio import datasets

def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])

seekable, other = datasets.open("ds")
seekable.frames("clip", 0)
before = peak()
seekable.frames("clip", 150), other.frames("clip", -2)
one_frame = peak() - before
whole = seekable["clip"].nbytes / 1024
print(one_frame / whole, (peak() - before) / whole)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_follows_the_frames_that_are_wanted():
    size = {"times": range(200), "size": (240, 320)}
    stored(video("mp4", "mpeg4", **size), video("asf", "wmv2", **size))
    said = subprocess.run([sys.executable, "-c", MEASURE], capture_output=True, text=True)
    assert said.returncode == 0, said.stderr
    one_frame, whole = map(float, said.stdout.split())
    assert one_frame < 0.2 and whole < 1.3
