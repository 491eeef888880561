"""A shuffled epoch of JPEGs beside other formats and the bare decoder, local and behind latency."""

import os
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from amlio import datasets
from benchmarks import bucket
from benchmarks.runs import CORES, Figures, in_turns, keep_peers_local, one_run
from benchmarks.timing import verdict

SAMPLES, CLASSES, SIDE, LATENCY = 20_000, 100, 128, 0.02
RUNS, CLOSE_RUNS = 3, 11
SHARE_OF_LIMIT = 0.9
AMLIO = "amlio", "fast"
CLOSE = ("amlio", "files", "lance", "deeplake")
READERS = (
    AMLIO,
    *(
        (name, decoder)
        for name in ("files", "webdataset", "litdata", "mosaic", "lance")
        for decoder in ("pillow", "fast")
    ),
    ("deeplake", "fast"),
)
TARGETS = {("litdata", "pillow"): 1.8, ("webdataset", "pillow"): 2.5} | {
    reader: 1.0 for reader in READERS[1:] if reader[1] == "fast"
}


def make_images(folder: Path, count: int) -> None:
    """Smooth colour with grain, which compresses like a photograph. Class by class."""
    random = np.random.default_rng(0)
    for number in range(count):
        coarse = Image.fromarray(random.integers(0, 256, (16, 16, 3), dtype=np.uint8))
        smooth = np.asarray(coarse.resize((SIDE, SIDE), Image.Resampling.BICUBIC))
        pixels = np.clip(smooth + random.integers(-12, 12, (SIDE, SIDE, 1)), 0, 255)
        path = folder / f"{number * CLASSES // count:03}" / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).save(path, quality=90)


def run(folder: Path) -> None:
    # Deep Lake calls home as it is imported, so it runs only where it cannot.
    is_fenced = [name for name, link in psutil.net_if_stats().items() if link.isup] == ["lo"]
    readers = [r for r in READERS if r[0] != "deeplake" or (is_fenced and find_spec("deeplake"))]
    make_images(images := folder / "images", SAMPLES)
    size = sum(path.stat().st_size for path in images.glob("*/*")) / 2**20
    print(f"{SAMPLES:,} JPEGs of {SIDE} x {SIDE} in {CLASSES} classes, {size:.0f} MB")
    (data := folder / "data").mkdir()
    keep_peers_local(folder / "scratch")
    with bucket.serving(folder, LATENCY) as address:
        os.environ |= bucket.variables(address)
        for name in dict(readers):
            cost = one_run("formats", "write", name, data / name, images)
            print(f"write {name}: {SAMPLES / cost['seconds']:,.0f} samples/s")
        _close_race(images, data, [name for name in CLOSE if (name, "fast") in readers])
        _compare(readers, str(data), address)
        _compare(readers, "s3://data", address)
    _mixing(folder)


def _close_race(images: Path, data: Path, names: list[str]) -> None:
    """These are near each other, so they get more runs than the rest."""
    places = {name: data / name for name in names} | {"limit": images}
    tasks = {n: partial(one_run, "formats", "read", n, at, "fast") for n, at in places.items()}
    found = in_turns(tasks, CLOSE_RUNS)
    assert len({each["checksum"] for each in found.values()}) == 1
    print(f"\nlocal, medians of {CLOSE_RUNS}")
    shares = {name: found["limit"]["seconds"] / each["seconds"] for name, each in found.items()}
    for name, each in found.items():
        print(f"{name:6} {SAMPLES / each['seconds']:7,.0f} samples/s, {shares[name]:.0%} of limit")
    print(f"{SHARE_OF_LIMIT:.0%} of the limit: {verdict(shares['amlio'] >= SHARE_OF_LIMIT)}")
    for name in names[1:]:
        print(f"ahead of {name}: {verdict(shares['amlio'] > shares[name])}")


def _compare(readers: list[tuple[str, str]], root: str, address: str) -> None:
    workers = {}
    for name, decoder in readers:
        if name in ("litdata", "mosaic") and "://" in root:
            workers[name, decoder] = 0  # With more, they often fail on a file that is cut short.
        elif name in ("webdataset", "litdata", "mosaic"):
            workers[name, decoder] = _best_workers("read", name, f"{root}/{name}", decoder)
    checksums = set()

    def epoch(name: str, decoder: str) -> Figures:
        before, chosen = bucket.requests_so_far(address), workers.get((name, decoder), CORES)
        found = one_run("formats", "read", name, f"{root}/{name}", decoder, workers=chosen)
        checksums.add(found["checksum"])
        assert found["samples"] == SAMPLES and len(checksums) == 1, name
        return found | {"requests": bucket.requests_so_far(address) - before}

    middle = in_turns({reader: partial(epoch, *reader) for reader in readers}, RUNS)
    print(f"\n{LATENCY * 1000:.0f} ms a request" if "://" in root else "\nlocal")
    for reader, found in middle.items():
        ratio, target = found["seconds"] / middle[AMLIO]["seconds"], TARGETS.get(reader)
        print(
            f"{' '.join(reader):18} {SAMPLES / found['seconds']:7,.0f} samples/s, {ratio:5.2f}x, "
            f"{found['requests']:6,.0f} requests, {found['classes']:.1f} classes in a batch"
            + (f", {workers[reader]} workers" if reader in workers else "")
            + (f"; target {target}x {verdict(ratio >= target)}" if target else "")
        )
    if "://" in root:
        print(f"at most 400 requests: {verdict(middle[AMLIO]['requests'] <= 400)}")


def _best_workers(*arguments: object) -> int:
    """On few cores, PyTorch's worker processes can cost more than they bring."""
    seconds = {}
    for workers in (0, CORES):
        try:
            seconds[workers] = one_run("formats", *arguments, workers=workers)["seconds"]
        except AssertionError as error:
            print(f"{arguments[1]}, {workers} workers: {str(error).strip().splitlines()[-1][:60]}")
    return min(seconds, key=seconds.__getitem__)


def _mixing(folder: Path) -> None:
    """Appended class by class, and so not shuffled as `pack` would."""
    ds = datasets.create(folder / "sorted.ds", {"image": "image", "label": "label"})
    ds.extend(
        {"image": path, "label": path.parent.name} for path in sorted(folder.glob("images/*/*"))
    )
    ds.commit("In order")
    batches = ds.loader(64, shuffle=True, columns=["label"], drop_last=True)
    found, perfect = (
        np.mean([len(set(each["label"])) for each in batches]),
        CLASSES * (1 - (1 - 1 / CLASSES) ** 64),
    )
    print(f"stored class by class: {found:.1f} classes in a batch, of a perfect {perfect:.1f}")
