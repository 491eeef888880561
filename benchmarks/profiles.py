"""Each profile beside the defaults on the real data runtime, and `plan` beside what is measured."""

import json
import os
import statistics
import subprocess
from pathlib import Path
from typing import NamedTuple

import yaml

from amlio.advise.tune.trials import run_trial
from amlio.backends.local.run import Cost
from amlio.mounts.simulated_store import Shaping
from amlio.prepare import prepare_file
from amlio.spec import Target
from benchmarks.timing import AMLIO, verdict

SHAPING = Shaping(latency=0.020, bytes_per_second=1e9 / 8)
READER = """
import os, random, sys
from concurrent.futures import ThreadPoolExecutor
how, folder = sys.argv[1:]
paths = [entry.path for entry in os.scandir(folder)]

def read(path, start=0, length=1 << 60):
    with open(path, "rb", buffering=0) as file:
        file.seek(start)
        while length > 0 and (block := file.read(min(length, 1 << 20))):
            length -= len(block)
        # As with data larger than memory, the next epoch finds nothing in the page cache.
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

size = os.path.getsize(paths[0])
if how == "quarters":
    list(ThreadPoolExecutor(4).map(lambda n: read(paths[0], n * size // 4, size // 4), range(4)))
elif how.startswith("seeks"):
    with open(paths[0], "rb", buffering=0) as file:
        for start in random.Random(0).sample(range(size - 4096), int(how[5:])):
            os.pread(file.fileno(), 4096, start)
else:
    for epoch in range(int(how[6:])):
        list(ThreadPoolExecutor(8).map(read, paths))
"""


class Workload(NamedTuple):
    profile: str
    label: str
    data: str
    how: str
    mode: str = "ro_mount"
    whole_pass: bool = True


WORKLOADS = (
    Workload("sequential", "192 MB file, in order", "large", "epochs1"),
    Workload("multi-thread", "192 MB file, 4 threads", "large", "quarters"),
    Workload("small-files", "1,000 x 16 KB, 8 threads", "small", "epochs1"),
    Workload("multi-epoch", "the same, 3 epochs", "small", "epochs3", whole_pass=False),
    Workload("random-seek", "192 MB file, 500 seeks", "large", "seeks500", whole_pass=False),
    Workload("sparse-seek", "192 MB file, 50 seeks", "large", "seeks50", whole_pass=False),
    Workload("download-many", "download 1,000 x 16 KB", "small", "epochs1", "download"),
)


def run(folder: Path) -> None:
    files = {"src/read.py": READER.encode(), "large/file": os.urandom(192 * 2**20)}
    files |= {f"small/{number}": os.urandom(16 * 1024) for number in range(1000)}
    vm = f"cores = {os.cpu_count()}\ndisk_gib = 100\ngbps = 1\n"
    files["pyproject.toml"] = f"[tool.amlio.vms.here]\n{vm}".encode()
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    print("| Workload | Settings | Seconds | Requests | MB | `plan`: seconds | `plan`: requests |")
    costs = {}
    for workload in WORKLOADS:
        peers = ["random-seek"] if workload.profile == "sparse-seek" else []
        for profile in (None, *peers, workload.profile):
            job = _job(folder, workload, profile)
            cost = costs[workload.profile, profile] = _measured(job)
            measured = f"{cost.seconds:.2f} | {cost.requests:,} | {cost.bytes / 2**20:.1f}"
            predicted = _predicted(job, cost) if workload.whole_pass else " | "
            print(f"| {workload.label} | {profile or 'default'} | {measured} | {predicted} |")
    share = costs["sparse-seek", "sparse-seek"].bytes / costs["sparse-seek", "random-seek"].bytes
    print(f"sparse-seek reads 1/{1 / share:.0f} of random-seek (1/10: {verdict(share <= 0.1)})")
    gain = costs["download-many", None].seconds / costs["download-many", "download-many"].seconds
    print(f"download-many is {gain:.1f}x the default (4x: {verdict(gain >= 4)})")


def _job(folder: Path, workload: Workload, profile: str | None) -> Path:
    data = {"path": workload.data, "mode": workload.mode} | (
        {"profile": profile} if profile else {}
    )
    command = f"python read.py {workload.how} ${{{{inputs.data}}}}"
    job = {
        "command": command,
        "code": "src",
        "environment": "azureml:e:1",
        "inputs": {"data": data},
    }
    (folder / "job.yml").write_text(yaml.safe_dump(job))
    return folder / "job.yml"


def _measured(job: Path) -> Cost:
    """As `amlio tune` measures a trial."""
    plan, _ = prepare_file(job, Target.LOCAL)
    costs = [run_trial(plan, plan.job.variables, {}, SHAPING, None) for _ in range(3)]
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def _predicted(job: Path, cost: Cost) -> str:
    options = ["--inspect", "--vm", "here", "--readers", "8", "--format", "json"]
    done = subprocess.run([AMLIO, "plan", job, *options], capture_output=True, check=True)
    found = json.loads(done.stdout)["inputs"]["data"]
    seconds, requests = found["seconds"], found["read_requests"] + found["list_requests"]
    return (
        f"{seconds:.2f} ({seconds / cost.seconds - 1:+.0%}) | "
        f"{requests:,} ({requests / cost.requests - 1:+.0%})"
    )
