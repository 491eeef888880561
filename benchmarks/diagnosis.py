"""`diagnose` on gigabyte logs, beside `grep`. The logs repeat what the real runtime has written."""

import os
from pathlib import Path

from benchmarks.timing import AMLIO, measure, verdict
from tests.support.runtime_logs import download_log

SIZE = 2**30


def run(folder: Path) -> None:
    healthy = download_log(folder / "healthy", files=50).read_bytes()
    throttled = download_log(folder / "throttled", files=200, failing=(503, 3)).read_bytes()
    lines = throttled.splitlines(keepends=True)
    for label, piece in {
        "many short runs": healthy,
        "one long throttled run": b"".join(line for line in lines if b"initializing" not in line),
        "nothing but retries": b"".join(line for line in lines if b"retrying after" in line),
        "one line of noise": healthy.splitlines()[0] + os.urandom(2**20).replace(b"\n", b" "),
    }.items():
        with (log := folder / "rslex.log").open("wb") as file:
            while file.tell() < SIZE:
                file.write(piece)
        ours, grep = measure(
            [[AMLIO, "diagnose", log], ["sh", "-c", f"grep -caE 'Z +[A-Z]+' {log} | cat"]], 3
        )
        rate = log.stat().st_size / 2**20 / ours.seconds
        met = verdict(rate >= 50 and ours.megabytes < 150)
        print(
            f"{label}: {rate:.0f} MB/s, {ours.megabytes:.0f} MB, "
            f"{ours.seconds / grep.seconds:.1f}x the time of grep (50 MB/s, 150 MB: {met})"
        )
