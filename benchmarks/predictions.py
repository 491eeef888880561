"""`plan` beside what is measured, on workloads from which none of its constants come."""

import random
from pathlib import Path

from benchmarks import reading
from benchmarks.reading import KB, MB, Data, Workload

IMAGES = Data((110 * KB,) * 600)
IN_FOLDERS = IMAGES._replace(folders=30)
CLIPS = Data((3 * MB,) * 60)
SHARDS = Data((50 * MB,) * 6)
ONE_FILE = Data((300 * MB,))
_SIZES = random.Random(0)
MIXED = Data(tuple(int(_SIZES.lognormvariate(12, 2)) for _ in range(200)), folders=4)

WORKLOADS = (
    Workload("600 x 110 KB, 4 readers, 5 ms", IMAGES, 4, latency_ms=5),
    Workload("600 x 110 KB, 32 readers, 50 ms", IMAGES, 32, latency_ms=50),
    Workload("600 x 110 KB, 32 readers, 50 ms", IMAGES, 32, profile="multi-epoch", latency_ms=50),
    Workload("600 x 110 KB by name, 6 readers, 10 ms", IMAGES, 6, "by-name", latency_ms=10),
    Workload("The same in 30 folders, by name, 6 readers", IN_FOLDERS, 6, "by-name"),
    Workload("The same in 30 folders, listed, 6 readers", IN_FOLDERS, 6),
    Workload("The same in 30 folders, download", IN_FOLDERS, 6, mode="download"),
    Workload("60 x 3 MB, 1 reader, 40 ms", CLIPS, 1, latency_ms=40),
    Workload("60 x 3 MB, 6 readers", CLIPS, 6, profile="small-files"),
    Workload("6 x 50 MB, 2 readers, 0.5 Gbit/s", SHARDS, 2, gbps=0.5),
    Workload("6 x 50 MB, 3 readers", SHARDS, 3, profile="sequential"),
    Workload("6 x 50 MB, download", SHARDS, 2, mode="download"),
    Workload("6 x 50 MB, download, 10 Gbit/s", SHARDS, 2, mode="download", gbps=10),
    Workload("300 MB, download, 80 ms", ONE_FILE, 1, mode="download", latency_ms=80),
    Workload("300 MB, 3 threads", ONE_FILE, 3, "parts", profile="multi-thread"),
    Workload("300 MB, 3 threads", ONE_FILE, 3, "parts", profile="threaded-parts"),
    Workload(
        "300 MB, 6 threads",
        ONE_FILE,
        6,
        "parts",
        profile="multi-thread",
        settings={"read_buffer_block_count": 12},
    ),
    Workload(
        "300 MB, in order, 60 ms",
        ONE_FILE,
        1,
        profile="multi-epoch",
        settings={"read_block_size": "512KB", "read_buffer_block_count": 6},
        latency_ms=60,
    ),
    Workload("300 MB, in order", ONE_FILE, 1, settings={"cache_size": "100MB"}),
    Workload("200 files of mixed sizes in 4 folders, 4 readers", MIXED, 4),
    Workload("The same, download", MIXED, 4, mode="download", profile="download-many"),
)
PREFETCHED = (
    Workload(
        "600 x 110 KB by name, 6 readers, 10 ms", IMAGES, 6, "by-name", latency_ms=10
    )._replace(prefetch="names"),
    Workload(
        "The same in 30 folders, by name, 6 readers", IN_FOLDERS, 6, "by-name", prefetch="names"
    ),
    Workload("The same in 30 folders, listed, 6 readers", IN_FOLDERS, 6, prefetch="names"),
    Workload("600 x 110 KB, 1 reader", IMAGES, 1, prefetch="data"),
    Workload(
        "600 x 110 KB, 2 readers, 50 ms",
        IMAGES,
        2,
        profile="multi-epoch",
        latency_ms=50,
        prefetch="data",
    ),
    Workload(
        "The same in 30 folders, by name, 2 readers", IN_FOLDERS, 2, "by-name", prefetch="data"
    ),
    Workload("The same in 30 folders, listed, 2 readers", IN_FOLDERS, 2, prefetch="data"),
    Workload(
        "600 x 110 KB, 4 readers", IMAGES, 4, settings={"cache_size": "40MB"}, prefetch="data"
    ),
    Workload("60 x 3 MB, 1 reader, 40 ms", CLIPS, 1, latency_ms=40, prefetch="data"),
    Workload("6 x 50 MB, 2 readers, 0.5 Gbit/s", SHARDS, 2, gbps=0.5, prefetch="data"),
)


def run(folder: Path) -> None:
    reading.print_heading()
    all_errors = []
    for workload in (*WORKLOADS, *PREFETCHED):
        job = reading.write_job(folder, workload)
        cost = reading.measured(job, workload)
        errors = reading.plans_errors(job, workload, cost)
        reading.print_row(workload, cost, errors)
        all_errors.append(errors)
    reading.print_worst(all_errors)
