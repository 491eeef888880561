"""`pack` beside Lance's writer, and what ten times the samples cost in memory."""

import os
import shutil
from functools import partial
from pathlib import Path

from benchmarks.runs import Figures, in_turns, one_run
from benchmarks.streaming import SAMPLES, make_images
from benchmarks.timing import verdict

RUNS, MEMORY_RUNS, MOST_GROWTH = 9, 3, 1.15


def run(folder: Path) -> None:
    make_images(images := folder / "images", SAMPLES)
    for path in list(images.glob("*/*")):
        (many := folder / "many" / path.parent.name).mkdir(parents=True, exist_ok=True)
        for copy in range(10):
            os.link(path, many / f"{copy}-{path.name}")
    peaks = []
    for source, count, runs in ((images, SAMPLES, RUNS), (folder / "many", 10 * SAMPLES, 3)):
        writers = {
            name: partial(_write, name, folder / name, source) for name in ("lance", "amlio")
        }
        written = in_turns(writers, runs)
        ratio = written["lance"]["seconds"] / written["amlio"]["seconds"]
        print(f"{count:,} samples")
        for name, cost in written.items():
            print(f"  write {name}: {count / cost['seconds']:,.0f}/s in {cost['megabytes']:.0f} MB")
        print(f"  pack has {ratio:.2f} of Lance's speed: {verdict(ratio >= 1)}")
        read = partial(one_run, "formats", "read", "amlio", folder / "amlio", "fast")
        epoch = in_turns({"epoch": read}, MEMORY_RUNS)["epoch"]
        print(f"  epoch: {count / epoch['seconds']:,.0f}/s in {epoch['megabytes']:.0f} MB")
        peaks.append(epoch["megabytes"])
    growth = peaks[1] / peaks[0]
    print(f"an epoch's peak memory grows {growth:.2f}x: {verdict(growth <= MOST_GROWTH)}")


def _write(name: str, place: Path, source: Path) -> Figures:
    shutil.rmtree(place, ignore_errors=True)
    os.sync()  # Or one writer would wait for the disk to take what the other has left in memory.
    return one_run("formats", "write", name, place, source)
