"""`amlio tune` beside a full search, on the real data runtime.

`TUNING_WORKLOADS=subset,parts` runs only those.
"""

import math
import os
import statistics
import time
from pathlib import Path

from amlio.advise.tune.ranking import Trial, fastest_first
from amlio.advise.tune.runner import RuntimeRunner
from amlio.advise.tune.search import Tuned, Tuner
from amlio.advise.tune.variants import Variants
from amlio.compiler import CommandPlan
from amlio.mounts.simulated_store import Shaping
from amlio.prepare import prepare_file
from amlio.spec import Target
from benchmarks import reading
from benchmarks.reading import KB, MB, Data, Workload
from benchmarks.timing import verdict

# A full search with one reader of 1,000 files would take ten minutes by itself.
FEW = Data((16 * KB,) * 60, folders=4)
SMALL = Data((16 * KB,) * 1000, folders=10)
TINY = Data((4 * KB,) * 480, folders=5)
MEDIUM = Data((512 * KB,) * 40, folders=4)
LARGE = Data((80 * MB,))
CAPPED_GBPS = 0.1
WORKLOADS = {
    "by-name": Workload("60 files of 16 KB by name, 1 reader", FEW, 1, "by-name"),
    "by-name-8": Workload("1,000 files of 16 KB by name, 8 readers", SMALL, 8, "by-name"),
    "subset": Workload("60 of 480 files of 4 KB by name, 1 reader", TINY, 1, "by-name", every=8),
    "computing": Workload(
        "40 files of 512 KB, reading as long as computing",
        MEDIUM,
        1,
        "by-name-in-order",
        gbps=CAPPED_GBPS,
        compute=sum(MEDIUM.sizes) * 8 / (CAPPED_GBPS * 1e9),
    ),
    "twice-the-cache": Workload(
        "The same files, twice the cache, listed, 8 readers, 3 epochs",
        MEDIUM,
        8,
        "3-epochs",
        settings={"cache_size": sum(MEDIUM.sizes) // 2},
        gbps=2 * CAPPED_GBPS,
    ),
    "sequential": Workload("80 MB file, in order", LARGE, 1),
    "parts": Workload("80 MB file, 4 threads", LARGE, 4, "parts"),
    "many-seeks": Workload("80 MB file, 80 reads of 4 KB", LARGE, 1, "seeks80"),
    "few-seeks": Workload("80 MB file, 10 reads of 4 KB", LARGE, 1, "seeks10"),
    "download": Workload("Download of 480 files of 4 KB", TINY, 8, mode="download"),
}
DEFAULT_BUDGET = 120
REMEASURED = 5


def run(folder: Path) -> None:
    chosen = os.environ.get("TUNING_WORKLOADS")
    print(
        "| Workload | `tune` chooses | Seconds | Fastest of a full search | Seconds | Ratio "
        "| `tune` takes | The full search | Ratio |"
    )
    ratios = [_compared(folder, WORKLOADS[n]) for n in (chosen.split(",") if chosen else WORKLOADS)]
    slowdown, share = map(max, zip(*ratios, strict=True))
    print(f"tune's choice is at most {slowdown:.2f}x as slow (1.15: {verdict(slowdown <= 1.15)})")
    print(f"tune takes at most {share:.2f} of the time (0.5: {verdict(share <= 0.5)})")


def _compared(folder: Path, workload: Workload) -> tuple[float, float]:
    """Prints a row. Gives the ratios of the winners' times, and of the searches' times."""
    plan, warnings = prepare_file(reading.write_job(folder, workload), Target.LOCAL)
    assert isinstance(plan, CommandPlan)
    variants = Variants(plan, warnings)
    runner = RuntimeRunner(Shaping(workload.latency_ms / 1000, workload.gbps * 1e9 / 8), {})
    tuned, tune_took = _timed(Tuner(variants, runner, DEFAULT_BUDGET, lambda _: None))
    full, full_took = _timed(Tuner(variants, runner, math.inf, lambda _: None, exhaustive=True))
    assert tuned.best and tuned.readings, "the traced run failed"
    # The very fastest, and not the simplest of those that tie with it.
    peer = fastest_first(full.trials)[0]
    ours, theirs = _side_by_side(runner, tuned.best, peer)
    cells = [workload.label, f"`{tuned.best.name}`", f"{ours:.2f}", f"`{peer.name}`"]
    cells += [f"{theirs:.2f}", f"{ours / theirs:.2f}"]
    cells += [_effort(tuned, tune_took), _effort(full, full_took), f"{tune_took / full_took:.2f}"]
    print(f"| {' | '.join(cells)} |", flush=True)
    return ours / theirs, tune_took / full_took


def _timed(tuner: Tuner) -> tuple[Tuned, float]:
    start = time.monotonic()
    return tuner.tune(), time.monotonic() - start


def _side_by_side(runner: RuntimeRunner, ours: Trial, theirs: Trial) -> tuple[float, float]:
    """Medians of fresh runs in turn: the fastest of many trials was partly lucky."""
    if ours.candidate.means_the_same_as(theirs.candidate):
        return ours.seconds, ours.seconds
    rounds = [
        [runner.measure(trial.plan, None, None).seconds for trial in (ours, theirs)]
        for _ in range(REMEASURED)
    ]
    first, second = map(statistics.median, zip(*rounds, strict=True))
    return first, second


def _effort(tuned: Tuned, seconds: float) -> str:
    return f"{seconds:.0f} s, {sum(not trial.same_as for trial in tuned.trials)} trials"
