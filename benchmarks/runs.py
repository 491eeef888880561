"""One measured run, in a process of its own: both ends of it."""

import json
import os
import statistics
import subprocess
import sys
import types
from collections.abc import Callable, Hashable, Mapping
from importlib import import_module
from pathlib import Path

CORES = len(os.sched_getaffinity(0))
WORKERS = int(os.environ.get("LOADER_WORKERS", CORES))
_IMPORTS = {
    "amlio": (
        *("amlio.datasets", "amlio.datasets.stores.urls"),
        *("amlio.datasets.exchange.packing", "amlio.datasets.exchange.fetching"),
        *("numpy.ma", "pyarrow.dataset", "dateutil.relativedelta"),  # Arrow imports these late.
    ),
    "limit": (),
    "files": ("torch.utils.data", "obstore.store"),
    "webdataset": ("torch.utils.data", "webdataset"),
    "litdata": ("litdata",),
    "mosaic": ("streaming", "boto3"),
    "lance": ("lance", "pandas"),
    "deeplake": ("deeplake",),
}

Figures = dict[str, float]


def one_run(module: str, *arguments: object, workers: int = CORES) -> Figures:
    command = [sys.executable, "-m", f"benchmarks.{module}", *map(str, arguments)]
    variables = os.environ | {"LOADER_WORKERS": str(workers)}
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, env=variables)
    assert done.returncode == 0, done.stderr[-2000:]
    return json.loads([line for line in done.stdout.splitlines() if line.startswith("{")][-1])


def in_turns(tasks: Mapping[Hashable, Callable[[], Figures]], runs: int) -> dict[Hashable, Figures]:
    """Medians. The tasks take turns, so that a busy moment falls on all of them."""
    taken: dict[Hashable, list[Figures]] = {name: [] for name in tasks}
    for _ in range(runs):
        for name, task in tasks.items():
            taken[name].append(task())
    return {
        name: {key: statistics.median(run[key] for run in found) for key in found[0]}
        for name, found in taken.items()
    }


def keep_peers_local(scratch: Path) -> None:
    """Some peers call home, and litdata empties folders in TMPDIR."""
    scratch.mkdir()
    os.environ |= {
        "TMPDIR": str(scratch),
        "AWS_EC2_METADATA_DISABLED": "true",
        "LITDATA_DISABLE_VERSION_CHECK": "1",
        "HF_HUB_OFFLINE": "1",
        "BUGGER_OFF": "true",
    }


class _WithoutPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name, name=name)


def import_reader(name: str) -> None:
    """Imports are not timed."""
    if name == "amlio":
        # amlio needs no pandas. Arrow would import it, and its size would hide a growth in memory.
        sys.meta_path.insert(0, _WithoutPandas())
    if name == "mosaic":
        # Its ready-made image datasets need torchvision, which would bring another PyTorch.
        sys.modules["streaming.vision"] = types.ModuleType("streaming.vision")
    for module in _IMPORTS[name]:
        import_module(module)


def peak_megabytes() -> float:
    """This process's own. `getrusage` would start from its parent's."""
    lines = Path("/proc/self/status").read_text().splitlines()
    (peak,) = (line.split()[1] for line in lines if line.startswith("VmHWM"))
    return int(peak) / 1024


def report(**figures: float) -> None:
    print(f"\n{json.dumps(figures | {'megabytes': peak_megabytes()})}", flush=True)
