"""`diagnose` on gigabyte logs, beside `grep`.

The data runtime's logs repeat what the real runtime has written. The job's own are made up.
"""

import os
import shutil
from pathlib import Path

from benchmarks.timing import AMLIO, measure, verdict
from tests.support.job_logs import prefixed, progress, traceback
from tests.support.runtime_logs import download_log

SIZE = 2**30
RANKS = 32


def run(folder: Path) -> None:
    for label, piece in runtime_pieces(folder).items():
        report(label, folder / "logs", {"rslex.log": (piece, b"")})
    for label, files in user_logs().items():
        report(label, folder / "logs", files)


def runtime_pieces(folder: Path) -> dict[str, bytes]:
    healthy = download_log(folder / "healthy", files=50).read_bytes()
    throttled = download_log(folder / "throttled", files=200, failing=(503, 3)).read_bytes()
    lines = throttled.splitlines(keepends=True)
    return {
        "many short runs": healthy,
        "one long throttled run": b"".join(line for line in lines if b"initializing" not in line),
        "nothing but retries": b"".join(line for line in lines if b"retrying after" in line),
        "one line of noise": healthy.splitlines()[0] + os.urandom(2**20).replace(b"\n", b" "),
    }


def user_logs() -> dict[str, dict[str, tuple[bytes, bytes]]]:
    """By file name, the piece that is repeated and the end."""
    steps = progress(1000, "2026-03-01 10:00:00,123 INFO train: ").encode()
    error = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"
    caught = (traceback(error, top="step", library="torch") + progress(1)).encode()
    fatal = prefixed("[rank3]: ", traceback(error, library="torch")).encode()
    lost = traceback("RuntimeError: Connection closed by peer").encode()
    bar = "\r 45%|████▌     | 45/100 [00:09<00:11,  4.9it/s, loss=0.31]".encode()
    one_file = {
        "a healthy job": (steps, b""),
        "a healthy job, in UTF-16": (steps.decode().encode("utf-16"), b""),
        "many caught tracebacks, and a fatal one": (caught * 100, fatal),
        "one line of progress bars": (bar * 1000, fatal),
        "binary noise": (os.urandom(2**20), b"\n" + fatal),
    }
    ranks = {
        f"std_log_process_{rank}.txt": (steps, fatal if rank == 3 else lost)
        for rank in range(RANKS)
    }
    logs = {label: {"std_log.txt": parts} for label, parts in one_file.items()}
    return logs | {f"{RANKS} ranks, of which one failed": ranks}


def report(label: str, folder: Path, files: dict[str, tuple[bytes, bytes]]) -> None:
    folder.mkdir()
    for name, (piece, end) in files.items():
        with (folder / name).open("wb") as file:
            while file.tell() < SIZE / len(files):
                file.write(piece)
            file.write(end)
    grep = ["sh", "-c", f"grep -rcaE 'Z +[A-Z]+' {folder} | cat"]
    ours, theirs = measure([[AMLIO, "diagnose", folder], grep], 3)
    rate = sum(path.stat().st_size for path in folder.iterdir()) / 2**20 / ours.seconds
    shutil.rmtree(folder)
    met = verdict(rate >= 50 and ours.megabytes < 150)
    print(
        f"{label}: {rate:.0f} MB/s, {ours.megabytes:.0f} MB, "
        f"{ours.seconds / theirs.seconds:.1f}x the time of grep (50 MB/s, 150 MB: {met})"
    )
