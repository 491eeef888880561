"""Runs a way of reading on the real data runtime, and asks `amlio plan` about the same job."""

import json
import os
import statistics
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import yaml

from amlio.advise.tune.trials import run_trial
from amlio.backends.local.run import Cost
from amlio.mounts.simulated_store import Shaping
from amlio.prepare import prepare_file
from amlio.spec import Target
from amlio.system.cores import cores
from benchmarks.timing import AMLIO, verdict

KB, MB = 2**10, 2**20
LONG_RUN_SECONDS = 20
READER = """
import os, random, sys, time
from concurrent.futures import ThreadPoolExecutor
how, readers, compute, folder = sys.argv[1], int(sys.argv[2]), float(sys.argv[3]), sys.argv[4]
if how in ("by-name", "by-name-in-order"):
    paths = [os.path.join(folder, name) for name in sorted(open("names").read().split())]
    if how == "by-name":
        random.Random(0).shuffle(paths)
else:
    paths = [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]

def read(path, start=0, length=1 << 60):
    with open(path, "rb", buffering=0) as file:
        file.seek(start)
        while length > 0 and (block := file.read(min(length, 1 << 20))):
            length -= len(block)
        # As with data larger than memory, the next epoch finds nothing in the page cache.
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    time.sleep(compute * readers / len(paths))  # As a GPU would, it leaves the cores free.

def read_at_random(count, length):
    with open(paths[0], "rb", buffering=0) as file:
        for start in random.Random(0).sample(range(size - length), count):
            os.pread(file.fileno(), length, start)

size = os.path.getsize(paths[0])
if how == "parts":
    part = size // readers
    list(ThreadPoolExecutor(readers).map(lambda n: read(paths[0], n * part, part), range(readers)))
elif how == "first-byte":
    read(paths[0], 0, 1)
elif how.startswith("seeks"):
    read_at_random(int(how[5:]), 4096)
elif how == "long-reads":
    read_at_random(5, 16 << 20)
else:
    for epoch in range(3 if how == "3-epochs" else 1):
        list(ThreadPoolExecutor(readers).map(read, paths))
"""


class Data(NamedTuple):
    sizes: tuple[int, ...]
    folders: int = 0

    def files(self) -> dict[str, int]:
        """The size of each file, by its name."""
        if not self.folders:
            return {str(number): size for number, size in enumerate(self.sizes)}
        return {f"f{n % self.folders}/{n}": size for n, size in enumerate(self.sizes)}


class Workload(NamedTuple):
    label: str
    data: Data
    readers: int
    how: str = "once"
    """once, 3-epochs, by-name (shuffled), by-name-in-order, parts, first-byte, long-reads, or
    seeks50 and the like."""
    mode: str = "ro_mount"
    profile: str | None = None
    settings: Mapping[str, object] = {}
    latency_ms: float = 20
    gbps: float = 1
    prefetch: str | None = None
    compute: float = 0
    """Seconds that one pass over the files would take if reading took none."""
    every: int = 1
    """A script that reads by name is given only one name in so many."""


class Errors(NamedTuple):
    """How far `plan` is from the measurement, as a share of it."""

    seconds: float
    requests: float


def write_job(folder: Path, workload: Workload) -> Path:
    """A job file, with its script and its data."""
    files = workload.data.files()
    data_folder = f"data{abs(hash(workload.data))}"
    if not (folder / data_folder).exists():
        for name, size in files.items():
            _write(folder / data_folder / name, os.urandom(size))
    _write(folder / "src/read.py", READER.encode())
    _write(folder / "src/names", "\n".join(list(files)[:: workload.every]).encode())
    vm = f"cores = {cores()}\ndisk_gib = 100\ngbps = {workload.gbps}\n"
    _write(folder / "pyproject.toml", f"[tool.amlio.vms.here]\n{vm}".encode())
    data = {"path": data_folder, "mode": workload.mode}
    if workload.profile:
        data["profile"] = workload.profile
    if workload.prefetch:
        data["prefetch"] = workload.prefetch
    arguments = f"{workload.how} {workload.readers} {workload.compute}"
    job = {
        "command": f"python read.py {arguments} ${{{{inputs.data}}}}",
        "code": "src",
        "environment": "azureml:e:1",
        "inputs": {"data": data},
        "amlio": {"settings": dict(workload.settings)},
    }
    _write(folder / "job.yml", yaml.safe_dump(job).encode())
    return folder / "job.yml"


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def measured(job: Path, workload: Workload) -> Cost:
    """As `amlio tune` measures a trial. Medians of three, or one run if that is long."""
    plan, _ = prepare_file(job, Target.LOCAL)
    shaping = Shaping(workload.latency_ms / 1000, workload.gbps * 1e9 / 8)
    costs = [run_trial(plan, plan.job.variables, {}, shaping, None)]
    if costs[0].seconds < LONG_RUN_SECONDS:
        costs += [run_trial(plan, plan.job.variables, {}, shaping, None) for _ in range(2)]
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def plans_errors(job: Path, workload: Workload, cost: Cost) -> Errors:
    options = ["--inspect", "--local", "--vm", "here", "--format", "json"]
    options += ["--readers", str(workload.readers), "--latency-ms", str(workload.latency_ms)]
    if workload.how.startswith("by-name"):
        options.append("--by-name")
    done = subprocess.run([AMLIO, "plan", job, *options], capture_output=True, check=True)
    found = json.loads(done.stdout)["inputs"]["data"]
    requests = found["read_requests"] + found["list_requests"] + found["lookup_requests"]
    return Errors(found["seconds"] / cost.seconds - 1, requests / cost.requests - 1)


def print_heading() -> None:
    print("| Workload | Settings | Seconds | Requests | MB | `plan`: time | `plan`: requests |")


def print_row(workload: Workload, cost: Cost, errors: Errors | None) -> None:
    settings = [f"`{workload.profile}`"] if workload.profile else []
    settings += [f"`prefetch: {workload.prefetch}`"] if workload.prefetch else []
    settings += [f"`{name}: {value}`" for name, value in workload.settings.items()]
    cells = [workload.label, ", ".join(settings) or "default"]
    cells += [f"{cost.seconds:.2f}", f"{cost.requests:,}", f"{cost.bytes / MB:.1f}"]
    cells += [f"{error:+.0%}" for error in errors] if errors else ["", ""]
    print(f"| {' | '.join(cells)} |", flush=True)


def print_worst(errors: list[Errors]) -> None:
    seconds = max(abs(each.seconds) for each in errors)
    requests = max(abs(each.requests) for each in errors)
    print(f"plan's times are within {seconds:.0%} (30%: {verdict(seconds <= 0.3)})")
    print(f"plan's requests are within {requests:.0%} (15%: {verdict(requests <= 0.15)})")
