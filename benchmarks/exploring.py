"""Queries and the viewer on a million samples, and a transform on one and two cores."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
import numpy as np

from amlio import datasets
from amlio.datasets.values.encoding import describe_file
from benchmarks.timing import verdict
from tests.support.browser import LOADED, chromium, viewer, wait_for
from tests.support.media import image

CLASSES = 1000


def medians(tasks: list[Callable[[], object]], runs: int) -> list[float]:
    """They take turns, so that a busy moment falls on all of them."""
    taken: list[list[float]] = [[] for _ in tasks]
    for _ in range(runs):
        for task, times in zip(tasks, taken, strict=True):
            start = time.perf_counter()
            task()
            times.append(time.perf_counter() - start)
    return list(map(statistics.median, taken))


def make(place: Path, count: int) -> Path:
    ds = datasets.create(place, {"path": "text", "image": "image", "label": "label"})
    images = [describe_file("image", image(seed)) for seed in range(100)]
    for number, label in enumerate(np.random.default_rng(0).integers(CLASSES, size=count)):
        ds.append(path=f"c{label}/{number}.jpg", image=images[number % 100], label=f"c{label}")
    ds.commit("Fill")
    return place


def run(folder: Path) -> None:
    small, large = make(folder / "small", 10_000), make(folder / "large", 1_000_000)
    _filter(large)
    _first_screen(small, large)
    _transform(small, folder)


def _filter(place: Path) -> None:
    """Each side starts from the path: one opens the dataset, and the other a connection."""
    for wanted in ("COUNT(*) AS id", "id", "*"):
        sql = f"SELECT {wanted} FROM dataset WHERE label = 'c7'"

        def ours(sql: str = sql) -> datasets.View:
            return datasets.open(place).query(sql)

        def bare(sql: str = sql) -> object:
            with duckdb.connect() as connection:
                files = sql.replace("dataset", f"'{place}/index/*.parquet'")
                return connection.sql(files).to_arrow_table()

        assert sorted(ours()["id"]) == sorted(bare()["id"].to_pylist())
        mine, theirs = medians([ours, bare], 21)
        print(
            f"SELECT {wanted}: {mine * 1000:.0f} ms, DuckDB alone {theirs * 1000:.0f} ms, "
            f"{mine / theirs:.2f}x; target 2x {verdict(mine <= 2 * theirs)}"
        )


def _first_screen(*places: Path) -> None:
    """From starting the command, and from asking for the page, until every picture is drawn."""
    loads: dict[Path, list[float]] = {place: [] for place in places}
    with chromium() as browser:

        def show(place: Path) -> None:
            with viewer(place) as url, browser.new_context() as context:
                page, start = context.new_page(), time.perf_counter()
                page.goto(url)
                wait_for(page, LOADED)
                loads[place].append(time.perf_counter() - start)

        whole = medians([lambda place=place: show(place) for place in places], 7)
    for name, (small, large) in {
        "with start-up": whole,
        "page": map(statistics.median, loads.values()),
    }.items():
        print(
            f"first screen, {name}: {small:.2f} s on 10,000 and {large:.2f} s on 1,000,000, "
            f"{large / small:.2f}x; target 2x {verdict(large <= 2 * small)}"
        )


def _busy(sample: dict) -> dict:
    total = int(sample["image"].sum())
    for number in range(40_000):  # Plain Python, which threads could not share out.
        total = (total * 31 + number) % 1_000_003
    return {"hash": total}


def _transform(place: Path, folder: Path) -> None:
    """With starting the workers, and with the commit."""
    made: list[list[int]] = []

    def on(workers: int) -> None:
        into = folder / f"made-{len(made)}"
        made.append(datasets.open(place).transform(_busy, into=into, workers=workers)["hash"])

    one, two = medians([lambda: on(1), lambda: on(2)], 3)
    assert all(each == made[0] for each in made)
    print(
        f"transform of 10,000 samples: {one:.1f} s on one worker, {two:.1f} s on two, "
        f"{one / two:.2f}x; target 1.7x {verdict(one >= 1.7 * two)}"
    )
