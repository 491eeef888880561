"""A shuffled epoch beside other formats, local and behind latency; and the cost of packing."""

import json
import os
import statistics
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from amlio import datasets
from benchmarks import bucket
from benchmarks.formats import CORES
from benchmarks.timing import verdict

SAMPLES, CLASSES, SIDE, LATENCY, RUNS = 20_000, 100, 128, 0.02, 3
READERS = (
    ("amlio", "fast"),
    *(
        (name, decoder)
        for name in ("files", "webdataset", "litdata", "lance")
        for decoder in ("pillow", "fast")
    ),
    ("deeplake", "fast"),
)
TARGETS = {("litdata", "pillow"): 1.8, ("webdataset", "pillow"): 2.5, ("lance", "fast"): 1.0}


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


def one_run(*arguments: object, workers: int = CORES) -> dict[str, float]:
    command = [sys.executable, "-m", "benchmarks.formats", *map(str, arguments)]
    variables = os.environ | {"LOADER_WORKERS": str(workers)}
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, env=variables)
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads([line for line in done.stdout.splitlines() if line.startswith("{")][-1])


def run(folder: Path) -> None:
    # Some peers call home. Deep Lake does as it is imported, so it runs only where it cannot.
    is_fenced = [name for name, link in psutil.net_if_stats().items() if link.isup] == ["lo"]
    readers = [r for r in READERS if r[0] != "deeplake" or (is_fenced and find_spec("deeplake"))]
    make_images(images := folder / "images", SAMPLES)
    size = sum(path.stat().st_size for path in images.glob("*/*")) / 2**20
    print(f"{SAMPLES:,} JPEGs of {SIDE} x {SIDE} in {CLASSES} classes, {size:.0f} MB")
    (data := folder / "data").mkdir()
    (scratch := folder / "scratch").mkdir()  # litdata empties folders in TMPDIR.
    with bucket.serving(folder, LATENCY) as address:
        os.environ |= {
            "AWS_ENDPOINT_URL": address,
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "k",
            "AWS_SECRET_ACCESS_KEY": "s",
            "TMPDIR": str(scratch),
            "AWS_EC2_METADATA_DISABLED": "true",
            "LITDATA_DISABLE_VERSION_CHECK": "1",
            "BUGGER_OFF": "true",
        }
        for name in dict(readers):
            cost = one_run("write", name, data / name, images)
            print(f"write {name}: {SAMPLES / cost['seconds']:,.0f} samples/s")
        _compare(readers, str(data), address)
        _compare(readers, "s3://data", address)
    _scale(folder, images)
    _mixing(folder)


def _compare(readers: list[tuple[str, str]], root: str, address: str) -> None:
    """The readers take turns, so that a busy moment falls on all of them."""
    runs: dict[tuple[str, str], list[dict[str, float]]] = {reader: [] for reader in readers}
    workers = {
        (name, decoder): _best_workers("read", name, f"{root}/{name}", decoder)
        for name, decoder in readers
        if name in ("webdataset", "litdata")
    }
    for _ in range(RUNS):
        for (name, decoder), taken in runs.items():
            before = bucket.requests_so_far(address)
            chosen = workers.get((name, decoder), CORES)
            taken.append(one_run("read", name, f"{root}/{name}", decoder, workers=chosen))
            taken[-1]["requests"] = bucket.requests_so_far(address) - before
            expected = SAMPLES, runs[readers[0]][0]["checksum"]
            assert (taken[-1]["samples"], taken[-1]["checksum"]) == expected, name
    print(f"\n{LATENCY * 1000:.0f} ms a request" if "://" in root else "\nlocal")
    middle = {
        r: {k: statistics.median(x[k] for x in taken) for k in taken[0]}
        for r, taken in runs.items()
    }
    for reader, found in middle.items():
        ratio, target = found["seconds"] / middle[readers[0]]["seconds"], TARGETS.get(reader)
        print(
            f"{' '.join(reader):18} {SAMPLES / found['seconds']:7,.0f} samples/s, {ratio:5.2f}x, "
            f"{found['requests']:6,.0f} requests, {found['classes']:.1f} classes in a batch"
            + (f", {workers[reader]} workers" if reader in workers else "")
            + (f"; target {target}x {verdict(ratio >= target)}" if target else "")
        )
    if "://" in root:
        print(f"at most 400 requests: {verdict(middle[readers[0]]['requests'] <= 400)}")


def _best_workers(*arguments: object) -> int:
    """On few cores, PyTorch's worker processes can cost more than they bring."""
    seconds = {}
    for workers in (0, CORES):
        try:
            seconds[workers] = one_run(*arguments, workers=workers)["seconds"]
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


def _scale(folder: Path, images: Path) -> None:
    for path in list(images.glob("*/*")):
        (many := folder / "many" / path.parent.name).mkdir(parents=True, exist_ok=True)
        for copy in range(10):
            os.link(path, many / f"{copy}-{path.name}")
    print()
    for source, count in ((images, SAMPLES), (folder / "many", 10 * SAMPLES)):
        pack = one_run("write", "amlio", place := folder / f"{count}.ds", source)
        epoch = one_run("read", "amlio", place, "fast")
        print(
            f"{count:,} samples: "
            f"pack {count / pack['seconds']:,.0f}/s in {pack['megabytes']:.0f} MB, "
            f"epoch {count / epoch['seconds']:,.0f}/s in {epoch['megabytes']:.0f} MB"
        )
