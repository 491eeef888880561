"""Each profile beside the defaults on the real data runtime, and `plan` beside what is measured."""

from pathlib import Path
from typing import NamedTuple

from amlio.backends.local.run import Cost
from benchmarks import reading
from benchmarks.reading import KB, MB, Data, Errors, Workload
from benchmarks.timing import verdict


class Comparison(NamedTuple):
    workload: Workload
    profiles: tuple[str, ...]
    """Each is run after the defaults."""
    is_one_pass: bool = True
    """Whether it fetches all of the data once, which is what `plan` estimates."""


LARGE = Data((192 * MB,))
SMALL = Data((16 * KB,) * 1000)
# Each of these is larger than all the caches together, in memory and on disk, of its profiles.
LARGER = Data((640 * MB,))
LARGEST = Data((3072 * MB,))
PHOTOS = Data((384 * KB,) * 800)
SMALL_CACHE = {"cache_size": "64MB"}

FOR_PARTS = ("multi-thread", "threaded-parts")
FOR_SEEKS = ("random-seek", "dense-seek", "sparse-seek")
FEW_SEEKS = Workload("192 MB file, 50 reads of 4 KB", LARGE, 1, "seeks50")
DOWNLOAD = Workload("Download of 1,000 files of 16 KB", SMALL, 8, mode="download")
LONG_READS = Workload(
    "640 MB file, 5 reads of 16 MB, 50 ms, 10 Gbit/s",
    LARGER,
    1,
    "long-reads",
    settings=SMALL_CACHE,
    latency_ms=50,
    gbps=10,
)
WITHIN_THE_CACHE = (
    Comparison(Workload("192 MB file, in order", LARGE, 1), ("sequential",)),
    Comparison(
        Workload("192 MB file, its first byte", LARGE, 1, "first-byte"),
        ("sequential",),
        is_one_pass=False,
    ),
    Comparison(Workload("192 MB file, 4 threads", LARGE, 4, "parts"), FOR_PARTS),
    Comparison(Workload("1,000 files of 16 KB, 8 threads", SMALL, 8), ("small-files",)),
    Comparison(Workload("The same, 3 epochs", SMALL, 8, "3-epochs"), ("multi-epoch",)),
    Comparison(Workload("1,000 files of 16 KB, 32 threads", SMALL, 32), ("small-files",)),
    Comparison(
        Workload("192 MB file, 500 reads of 4 KB", LARGE, 1, "seeks500"),
        ("random-seek", "dense-seek"),
    ),
    Comparison(FEW_SEEKS, ("random-seek", "sparse-seek"), is_one_pass=False),
    Comparison(DOWNLOAD, ("download-many",)),
)
BEYOND_THE_CACHE = (
    Comparison(Workload("192 MB file, in order", LARGE, 1, settings=SMALL_CACHE), ("sequential",)),
    Comparison(
        Workload("640 MB file, 4 threads", LARGER, 4, "parts", settings=SMALL_CACHE), FOR_PARTS
    ),
    Comparison(
        Workload("800 files of 384 KB, 8 threads", PHOTOS, 8, settings=SMALL_CACHE),
        ("small-files",),
    ),
    Comparison(
        Workload("The same, 3 epochs", PHOTOS, 8, "3-epochs", settings=SMALL_CACHE),
        ("multi-epoch",),
        is_one_pass=False,
    ),
    Comparison(
        Workload("640 MB file, 20 reads of 4 KB", LARGER, 1, "seeks20", settings=SMALL_CACHE),
        FOR_SEEKS,
        is_one_pass=False,
    ),
    # These show where `threaded-parts` and `dense-seek` stop gaining.
    Comparison(
        Workload("3 GB file, 4 threads", LARGEST, 4, "parts", settings=SMALL_CACHE), FOR_PARTS
    ),
    Comparison(LONG_READS, ("random-seek", "dense-seek"), is_one_pass=False),
)


def run(folder: Path) -> None:
    errors: list[Errors] = []
    within = _print_table(folder, WITHIN_THE_CACHE, errors)
    _print_table(folder, BEYOND_THE_CACHE, errors)
    seeks, download = within[FEW_SEEKS.label], within[DOWNLOAD.label]
    share = seeks["sparse-seek"].bytes / seeks["random-seek"].bytes
    print(f"sparse-seek reads 1/{1 / share:.0f} of random-seek (1/10: {verdict(share <= 0.1)})")
    gain = download[None].seconds / download["download-many"].seconds
    print(f"download-many is {gain:.1f}x the default (4x: {verdict(gain >= 4)})")
    reading.print_worst(errors)


def _print_table(
    folder: Path, comparisons: tuple[Comparison, ...], all_errors: list[Errors]
) -> dict[str, dict[str | None, Cost]]:
    """Gives the costs by workload and profile, and adds `plan`'s errors to the list."""
    reading.print_heading()
    costs: dict[str, dict[str | None, Cost]] = {}
    for plain, profiles, is_one_pass in comparisons:
        costs[plain.label] = {}
        for profile in (None, *profiles):
            workload = plain._replace(profile=profile)
            job = reading.write_job(folder, workload)
            cost = costs[plain.label][profile] = reading.measured(job, workload)
            errors = reading.plans_errors(job, workload, cost) if is_one_pass else None
            all_errors += [errors] if errors else []
            reading.print_row(workload, cost, errors)
    return costs
