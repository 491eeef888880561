"""Real kills and real races."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

import pytest

from amlio import datasets
from amlio.datasets import DatasetError, MergeConflict
from tests.support.cli import amlio, tree
from tests.support.media import class_folders, numbered, rows

# It dies just before its nth change to the files.
DYING = """
import os, signal, sys
from amlio import datasets

def run(last):
    changes = 0
    def hook(event, arguments):
        nonlocal changes
        changes += event in ("os.rename", "os.link", "os.remove")
        if changes == last and event != "os.kill":
            os.kill(os.getpid(), signal.SIGKILL)
    sys.addaudithook(hook)
    exec(sys.argv[1], globals())

for last in map(int, sys.stdin):
    if (child := os.fork()) == 0:
        run(last)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""
APPENDING = """
import sys
from amlio import datasets
ds, name = datasets.open(sys.argv[1]), sys.argv[2]
print("ready", flush=True)
sys.stdin.readline()
for n in range(int(sys.argv[3])):
    ds.extend({"n": n, "label": name, "blob": name.encode() * 999} for _ in range(2))
    ds.commit(name)
    print(n, flush=True)
"""


def start(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def tell(process, line="go"):
    print(line, file=process.stdin, flush=True)


def kills(code):
    """Runs the code again and again, killed one step later each time, until it ends by itself."""
    with start(DYING, code) as process:
        for step in range(1, 100):
            tell(process, step)
            if (status := int(process.stdout.readline())) == 0:
                return
            assert status == -signal.SIGKILL
            yield step
    pytest.fail("it never got to the end")


def test_a_kill_before_any_step_of_a_commit_leaves_a_whole_one():
    ds = numbered(20, size=100)
    code = (
        "d = datasets.open('numbers.ds'); d.append(blob=b'x'); d.update(0, n=len(d)); d.commit('')"
    )
    sizes = []
    for _ in kills(code):
        ds.checkout("main")
        assert ds[0]["n"] == (len(ds) if len(ds) > 20 else 0)
        ds.gc()
        assert not ds.verify() and ds["blob"][20:] == [b"x"] * (len(ds) - 20)
        assert not list(Path("numbers.ds/writers").glob("w*"))
        sizes.append(len(ds))
    assert sizes.count(20) > 8 and sizes[-1] > 20


def test_a_killed_pack_leaves_no_dataset_and_can_be_run_again():
    class_folders()
    for _ in kills("datasets.pack('images', 'ds')"):
        if amlio("dataset", "info", "ds").status == 0:
            break
    ds = datasets.open("ds")
    assert ds.gc().files and len(tree("ds/chunks")) <= 4 and not ds.verify()
    ds.unpack("out")
    assert tree("out") == tree("images")


def test_kills_at_random_moments_lose_no_acknowledged_commit():
    ds, chance = numbered(1, size=4), random.Random(0)
    for name in "abcd":
        with start(APPENDING, "numbers.ds", name, 10_000) as process:
            tell(process)
            done = [process.stdout.readline() for _ in range(2)]
            time.sleep(chance.uniform(0, 0.1))
            process.kill()
            done += process.stdout.readlines()
        ds.checkout("main")
        ds.gc()
        assert ds["label"].count(name) / 2 in (len(done) - 1, len(done)) and not ds.verify()


@pytest.mark.parametrize("location", ["folder", "azure", "s3"], indirect=True)
def test_racing_writers_and_gc_lose_nothing(location):
    ds = numbered(1, location, size=4)
    writers = [start(APPENDING, location, name, 4) for name in "abc"]
    for process in writers:
        assert process.stdout.readline() == "ready\n"
    for process in writers:
        tell(process)
    while any(process.poll() is None for process in writers):
        ds.gc()
    assert [(p.communicate()[0].split(), p.returncode) for p in writers] == [(list("0123"), 0)] * 3
    ds.checkout("main")
    expected = [(name, n, name.encode() * 999) for name in "abc" for n in range(4)] * 2
    assert sorted(rows(ds[1:], "label", "n", "blob")) == sorted(expected)
    assert len(set(ds["id"])) == 25 and len(ds.log()) == 14 and not ds.verify()


def test_the_second_writer_of_a_sample_is_told_and_keeps_its_work():
    first, second = numbered(3), datasets.open("numbers.ds")
    first.update(0, label="first")
    first.commit("First")
    second.update(0, label="second")
    second.update(1, n=10)
    with pytest.raises(MergeConflict):
        second.commit("Second")
    assert rows(datasets.open("numbers.ds")[:2], "label", "n") == [("first", 0), ("c1", 1)]
    second.commit("Second", prefer="ours")
    assert rows(datasets.open("numbers.ds")[:2], "label", "n") == [("second", 0), ("c1", 10)]


@pytest.fixture
def at_work(monkeypatch):
    """A writer that has written chunks, a long time ago, and not committed."""
    monkeypatch.setattr("amlio.datasets.format.chunks.CHUNK_BYTES", 2000)
    ds = numbered(1, size=4)
    ds.extend({"blob": bytes(1000)} for _ in range(5))
    ds._draft.writer.flush()
    for name in tree("numbers.ds"):
        os.utime(f"numbers.ds/{name}", (0, time.time() - 2 * 86_400))
    return ds


def test_gc_spares_a_live_writer_however_long_it_is_silent(at_work):
    found = amlio("dataset", "gc", "numbers.ds", "--older-than", "1h", "--format", "json").json
    assert (found["files"], found["writers_at_work"]) == ([], 1)
    at_work.commit("At last")
    assert not at_work.verify()


def test_a_writer_elsewhere_that_gc_gave_up_on_cannot_commit_missing_files(at_work):
    (lease,) = Path("numbers.ds/writers").iterdir()
    lease.write_text(json.dumps(json.loads(lease.read_text()) | {"machine": "another"}))
    os.utime(lease, (0, 0))
    other = datasets.open("numbers.ds")
    assert other.gc().files == [] and len(other.gc(older_than=86_400, dry_run=True).files) == 6
    with pytest.raises(DatasetError, match="an hour or more"):
        other.gc(older_than=0)
    assert len(other.gc(older_than=86_400).files) == 6
    with pytest.raises(DatasetError, match="abandoned"):
        at_work.commit("Too late")
    at_work.reset()
    assert len(datasets.open("numbers.ds")) == 1 and not other.verify()


@pytest.mark.parametrize("age", ["1d", timedelta(days=1), 86_400])
def test_gc_takes_an_age_in_the_forms_that_expire_takes(at_work, age):
    (lease,) = Path("numbers.ds/writers").iterdir()
    lease.write_text(json.dumps(json.loads(lease.read_text()) | {"machine": "another"}))
    other = datasets.open("numbers.ds")
    for hours, writers_at_work in ((23, 1), (25, 0)):
        then = time.time() - hours * 3600
        for file in Path("numbers.ds").rglob("*"):
            os.utime(file, (then, then))
        assert other.gc(older_than=age, dry_run=True).writers_at_work == writers_at_work


def test_gc_refuses_what_is_no_age(packed):
    """With NaN, every writer on another machine would count as dead."""
    for age in (float("nan"), "7", "soon", None):
        with pytest.raises(DatasetError, match="older_than cannot be"):
            packed.gc(older_than=age)


def test_gc_stops_at_a_lost_commit_and_leaves_strangers_files(packed):
    first = packed.head
    packed.delete(0)
    packed.commit("Less")
    Path("ds/chunks/mine.tar").write_bytes(b"")
    assert packed.gc().files == []
    Path(f"ds/commits/{first}.json").unlink()
    before = tree("ds")
    assert first in amlio("dataset", "gc", "ds").stderr and tree("ds") == before
