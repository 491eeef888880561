"""A dataset that crosses a fork or a pickle."""

import copy
import multiprocessing
import pickle

import pytest

from amlio import datasets
from amlio.datasets import DatasetError
from tests.support.media import numbered, rows


def in_a_fork(work, ds):
    process = multiprocessing.get_context("fork").Process(target=work, args=(ds,))
    process.start()
    process.join()
    assert process.exitcode == 0


CROSSINGS = {
    "fork": in_a_fork,
    "pickle": lambda work, ds: work(pickle.loads(pickle.dumps(ds))),
    "copy": lambda work, ds: work(copy.copy(ds)),
    "deepcopy": lambda work, ds: work(copy.deepcopy(ds)),
}


@pytest.fixture(params=CROSSINGS)
def cross(request):
    return CROSSINGS[request.param]


def appending(n):
    def work(ds):
        ds.append(n=n, blob=b"%d" % n)
        ds.commit("From a copy")

    return work


def after_gc():
    ds = datasets.open("numbers.ds")
    ds.gc()
    assert not ds.verify() and len(set(ds["id"])) == len(ds)
    return rows(ds[1:], "n", "blob")


def test_each_copy_is_a_writer_of_its_own(cross):
    ds = numbered(1, size=4)
    for n in (1, 2, 3):
        cross(appending(n), ds)
    appending(4)(ds)
    assert after_gc() == [(n, b"%d" % n) for n in (1, 2, 3, 4)]


def test_uncommitted_changes_stay_the_originals(cross, monkeypatch):
    monkeypatch.setattr("amlio.datasets.format.chunks.CHUNK_BYTES", 2000)
    ds = numbered(1, size=4)
    waiting = [(n, bytes([n]) * 1000) for n in (10, 11, 12)]
    ds.extend({"n": n, "blob": blob} for n, blob in waiting)

    def work(other):
        assert rows(other[1:], "n", "blob") == waiting
        with pytest.raises(DatasetError, match="before the dataset was forked or copied"):
            other.commit("Not mine")
        appending(1)(other)
        assert other["n"] == [0, 1] and other.gc().files == []

    cross(work, ds)
    ds.commit("Mine")
    assert after_gc() == [(1, b"1"), *waiting]


def test_a_copy_says_what_it_leaves_and_reads_what_the_original_commits_later(capfd):
    ds = numbered(1, size=4)
    ds.append(blob=b"before")
    other = pickle.loads(pickle.dumps(ds))
    ds.append(blob=b"after")
    ds.commit("Two")
    appending(1)(other)
    assert other["blob"][1:] == [b"before", b"after", b"1"]
    assert "left to the original" in capfd.readouterr().err
