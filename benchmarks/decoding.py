"""A plain-Python transform in a loader on one and two cores, and the memory of one video frame."""

import os
import sys
import time
from functools import partial
from pathlib import Path

import av
import numpy as np

from amlio import datasets
from benchmarks.runs import import_reader, in_turns, one_run, peak_megabytes, report
from benchmarks.streaming import make_images
from benchmarks.timing import verdict

SAMPLES, RUNS, LEAST_GAIN = 10_000, 3, 1.7
FRAMES, HEIGHT, WIDTH, MOST_MEGABYTES = 240, 720, 1280, 100


def run(folder: Path) -> None:
    make_images(folder / "images", SAMPLES)
    datasets.pack(folder / "images", place := folder / "images.ds")
    ways = (("threads", 1), ("threads", 2), ("processes", 1), ("processes", 2))
    tasks = {way: partial(one_run, "decoding", "transform", place, *way) for way in ways}
    found = in_turns(tasks, RUNS)
    assert len({each["checksum"] for each in found.values()}) == 1
    for (engine, cores), each in found.items():
        print(f"{engine} on {cores} cores: {SAMPLES / each['seconds']:,.0f} samples/s")
    one_core = min(found[way]["seconds"] for way in ways if way[1] == 1)
    gain = one_core / found["processes", 2]["seconds"]
    print(f"two cores against the best on one: {gain:.2f}x {verdict(gain >= LEAST_GAIN)}")
    _video(folder)


def _video(folder: Path) -> None:
    make_clip(clip := folder / "clip.mp4")
    ds = datasets.create(place := folder / "clips.ds", {"video": "video"})
    ds.append(video=clip)
    ds.commit("Add a clip")
    print(f"\n{FRAMES} frames of {WIDTH} x {HEIGHT}, {clip.stat().st_size / 2**20:.1f} MB")
    found = {how: one_run("decoding", "frame", place, how) for how in ("whole", "one")}
    assert found["whole"]["checksum"] == found["one"]["checksum"]
    for how, each in found.items():
        print(
            f"{how}: {each['seconds']:.2f} s, and the process grows from {each['before']:.0f} "
            f"to {each['megabytes']:.0f} MB"
        )
    added = found["one"]["megabytes"] - found["one"]["before"]
    print(f"one frame takes {added:.0f} MB: {verdict(added < MOST_MEGABYTES)}")


def make_clip(path: Path) -> None:
    """H.264 with the encoder's own spacing of key frames, of a pattern that drifts."""
    coarse = np.random.default_rng(0).integers(0, 256, (HEIGHT // 16, WIDTH // 16, 3), np.uint8)
    pattern = coarse.repeat(16, 0).repeat(16, 1)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, width=WIDTH, height=HEIGHT, pix_fmt="yuv420p")
        for number in range(FRAMES):
            frame = av.VideoFrame.from_ndarray(np.roll(pattern, 3 * number, 1), "rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def plain_python(sample, rng):
    """About a millisecond in the interpreter, and then a random crop."""
    brightness = sum(value * value for value in sample["image"].ravel()[:24_000].tolist())
    top, left = rng.integers(16, size=2)
    return {"image": sample["image"][top : top + 112, left : left + 112], "energy": brightness}


def measure_transform(place: str, engine: str, cores: str) -> None:
    """The process and its workers are held to that many cores. Starting them is timed."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(cores)])
    start = time.perf_counter()
    loader = datasets.open(place).loader(64, shuffle=True, transform=plain_python, engine=engine)
    checksum = sum(int(batch["image"][:, 0, 0].sum()) for batch in loader)
    report(seconds=time.perf_counter() - start, checksum=checksum)


def measure_frame(place: str, how: str) -> None:
    """A late frame, which is far from a key frame."""
    sample, number = datasets.open(place)[0], FRAMES - 20
    before, start = peak_megabytes(), time.perf_counter()
    frame = sample["video"][number] if how == "whole" else sample.frames("video", number)
    report(seconds=time.perf_counter() - start, before=before, checksum=int(frame.sum()))


if __name__ == "__main__":
    import_reader("amlio")
    globals()[f"measure_{sys.argv[1]}"](*sys.argv[2:])
