"""A shuffled epoch of a million rows of tokens, beside MosaicML Streaming and litdata."""

from functools import partial
from pathlib import Path

from benchmarks.runs import CORES, Figures, in_turns, keep_peers_local, one_run
from benchmarks.timing import verdict
from benchmarks.token_formats import group_of_rows, groups

ROWS, RUNS = 1_000_000, 3
LEAST_RATIO, MOST_BYTES, MOST_GROWTH = 2.0, 1.2, 1.15
NAMES = ("amlio", "mosaic", "litdata")


def run(folder: Path) -> None:
    keep_peers_local(folder / "scratch")
    raw = checksum = 0
    for _, tokens in map(group_of_rows, groups(ROWS)):
        raw, checksum = raw + tokens.nbytes, checksum + int(tokens.sum())
    print(f"{ROWS:,} rows, {raw / 2**20:.0f} MB of tokens")
    sizes = {}
    for name in NAMES:
        seconds = one_run("token_formats", "write", name, folder / name, ROWS)["seconds"]
        sizes[name] = sum(p.stat().st_size for p in (folder / name).rglob("*") if p.is_file()) / raw
        print(f"write {name}: {ROWS / seconds:,.0f} rows/s, {sizes[name]:.2f}x the raw bytes")
    print(f"at most {MOST_BYTES}x the raw bytes: {verdict(sizes['amlio'] <= MOST_BYTES)}")

    def epoch(name: str, workers: int) -> Figures:
        found = one_run("token_formats", "read", name, folder / name, ROWS, workers=workers)
        assert (found["rows"], found["checksum"]) == (ROWS, checksum), name
        return found

    readers = [("amlio", CORES), *((name, n) for name in NAMES[1:] for n in (0, CORES))]
    middle = in_turns({reader: partial(epoch, *reader) for reader in readers}, RUNS)
    ours = middle[readers[0]]
    print(f"amlio: {ROWS / ours['seconds']:,.0f} rows/s in {ours['megabytes']:.0f} MB")
    for name, workers in readers[1:]:
        seconds = middle[name, workers]["seconds"]
        ratio = seconds / ours["seconds"]
        print(
            f"{name}, {workers} workers: {ROWS / seconds:,.0f} rows/s, {ratio:.1f}x; "
            f"target {LEAST_RATIO}x {verdict(ratio >= LEAST_RATIO)}"
        )
    _scale(folder, ours["megabytes"])


def _scale(folder: Path, megabytes: float) -> None:
    """Ten times the rows: both sets are larger than the shuffle window."""
    arguments = "amlio", folder / "larger", 10 * ROWS
    one_run("token_formats", "write", *arguments)
    larger = one_run("token_formats", "read", *arguments)
    growth = larger["megabytes"] / megabytes
    print(
        f"ten times the rows: {larger['rows'] / larger['seconds']:,.0f} rows/s in "
        f"{larger['megabytes']:.0f} MB, {growth:.2f}x the memory: {verdict(growth <= MOST_GROWTH)}"
    )
