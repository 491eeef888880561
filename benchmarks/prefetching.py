"""`prefetch` beside the defaults, the guide's preset and the tuned download."""

import shlex
from pathlib import Path

import yaml

from benchmarks import reading
from benchmarks.reading import KB, MB, Data, Workload
from benchmarks.timing import measure, verdict

SMALL = Data((16 * KB,) * 1000, folders=10)
MEDIUM = Data((128 * KB,) * 1000, folders=10)
CAPPED_GBPS = 0.2
WAYS = {
    "default": {},
    "preset": {"profile": "small-files"},
    "download": {"mode": "download", "profile": "download-many"},
    "names": {"prefetch": "names"},
    "data": {"prefetch": "data"},
    "data in blocks": {"prefetch": "data", "profile": "multi-epoch"},
}
PREFETCHED = ("data", "data in blocks")


def run(folder: Path) -> None:
    reading.print_heading()
    verdicts = [*small_files(folder), *overlap(folder), *larger_than_the_cache(folder)]
    print(*verdicts, sep="\n")


def seconds(folder: Path, workload: Workload) -> float:
    cost = reading.measured(reading.write_job(folder, workload), workload)
    reading.print_row(workload, cost, None)
    return cost.seconds


def each_way(folder: Path, workload: Workload) -> dict[str, float]:
    return {way: seconds(folder, workload._replace(**keys)) for way, keys in WAYS.items()}


def small_files(folder: Path) -> list[str]:
    lines = []
    for readers, aim in ((1, 10), (8, 2)):
        label = f"1,000 files of 16 KB by name, {readers} at a time"
        times = each_way(folder, Workload(label, SMALL, readers, "by-name"))
        for way in PREFETCHED:
            gain = times["preset"] / times[way]
            lines.append(
                f"{label}: {way} is {gain:.1f}x the preset ({aim}x: {verdict(gain >= aim)})"
            )
    return lines


def overlap(folder: Path) -> list[str]:
    """Reading all the files takes as long as computing on them."""
    compute, lines = sum(MEDIUM.sizes) * 8 / (CAPPED_GBPS * 1e9), []
    for order, how in (("in order", "by-name-in-order"), ("shuffled", "by-name")):
        label = f"1,000 files of 128 KB, {order}"
        workload = Workload(label, MEDIUM, 1, how, gbps=CAPPED_GBPS, compute=compute)
        times = each_way(folder, workload)
        alone = compute_alone(folder, workload)
        for way in PREFETCHED:
            saved = 1 - times[way] / times["download"]
            lines.append(
                f"{label}: {way} ends {saved:.0%} sooner than the download ({verdict(saved > 0)}), "
                f"and takes {times[way] / alone:.2f}x the {alone:.2f} s of compute alone"
            )
    return lines


def compute_alone(folder: Path, workload: Workload) -> float:
    """The same script, on the files where they lie."""
    job = yaml.safe_load(reading.write_job(folder, workload).read_text())
    data = folder / job["inputs"]["data"]["path"]
    command = job["command"].replace("${{inputs.data}}", shlex.quote(str(data)))
    in_its_folder = f"cd {shlex.quote(str(folder / job['code']))} && {command}"
    (cost,) = measure([["sh", "-c", in_its_folder]], runs=3)
    return cost.seconds


def larger_than_the_cache(folder: Path) -> list[str]:
    """The network is the limit, so each byte that is read ahead in vain costs time."""
    cache = {"cache_size": sum(MEDIUM.sizes) // 2}
    losses = []
    for order, how in (("shuffled", "by-name"), ("listed", "once"), ("3 epochs", "3-epochs")):
        for profile, memory in ((None, {}), ("multi-epoch", {"memory_cache_size": MB})):
            label = f"The same, twice the cache, 8 readers, {order}"
            workload = Workload(label, MEDIUM, 8, how, profile=profile, gbps=CAPPED_GBPS)
            without = workload._replace(settings=cache | memory)
            peer = seconds(folder, without)
            losses.append(seconds(folder, without._replace(prefetch="data")) / peer - 1)
    worst = max(losses)
    return [f"Twice the cache: at worst {worst:+.0%} beside none (+10%: {verdict(worst <= 0.1)})"]
