"""A loader's transform in worker processes."""

import gc
import os
import pickle
import random
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest

from amlio import datasets
from amlio.datasets import DatasetError
from tests.support.cli import wait_until, write
from tests.support.media import image, numbered


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def column(batches, place):
    return np.concatenate([batch[place] for batch in batches]).tolist()


def test_processes_give_what_threads_give_and_live_as_long_as_their_loader(packed):
    whole = image(format="PNG")
    packed.update(5, image=whole[:60] + bytes(40) + whole[100:])
    packed.commit("One is corrupt")
    brightness = [1]

    def transform(s, rng):
        own = s["image"] * brightness[0], s["label"], rng.random()
        return *own, random.random(), np.random.random(), os.getpid()

    def loader(engine, size=4):
        options = {"transform": transform, "skip_corrupt": True, "workers": 2}
        return packed.loader(size, engine=engine, **options)

    threads, processes = loader("threads"), loader("processes")
    first = list(processes)
    np.testing.assert_equal([each[:3] for each in first], [each[:3] for each in threads])
    assert processes.skipped == [5] and first[0][1].column == "label"
    brightness[0] = 0
    second = list(processes)
    assert not second[0][0].any()
    assert len({x for place in (2, 3, 4) for x in column(first + second, place)}) == 3 * 2 * 29
    processes.set_epoch(0)
    again = list(processes)
    assert [column(again, place) for place in (3, 4)] == [column(first, place) for place in (3, 4)]
    pids = set(column(first + second + again, 5))
    assert len(pids) <= 2 and os.getpid() not in pids and not any(map(is_gone, pids))
    del processes
    wait_until(lambda: gc.collect() >= 0 and all(map(is_gone, pids)))


def test_a_used_loader_pickles_and_links_are_read_for_the_workers():
    ds = datasets.create("ds", {"image": "link:image"})
    ds.append(image=write("here.jpg", image()))
    ds.commit("A link")
    loader = ds.loader(transform=dict, engine="processes")
    (batch,) = loader
    np.testing.assert_equal(list(pickle.loads(pickle.dumps(loader))), [batch])
    assert np.array_equal(batch["image"][0], ds[0]["image"])


def test_failures_name_their_samples_and_leave_the_loader_usable():
    fault = ["raise"]

    def transform(sample):
        if sample["id"] == 6 and fault[0] == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if sample["id"] == 6 and fault[0] == "raise":
            raise KeyError("oh")
        return {"x": threading.Lock() if sample["id"] == 6 and fault[0] == "lock" else 1}

    loader = numbered(8).loader(4, transform=transform, engine="processes", workers=1)
    with pytest.raises(DatasetError, match="failed on sample 6: KeyError: 'oh'") as caught:
        list(loader)
    assert 'raise KeyError("oh")' in str(caught.value.__cause__)
    for fault[0], said in (
        ("lock", "samples 4, 5, 6, 7: its result cannot be sent"),
        ("die", "sample 6: its process died with signal 9"),
        (threading.Lock(), "cannot send the transform to a worker"),
    ):
        with pytest.raises(DatasetError, match=said):
            list(loader)
    fault[0] = None
    assert len(list(loader)) == 2


def test_an_unknown_engine_is_refused_at_once():
    with pytest.raises(DatasetError, match="no engine 'ray'"):
        numbered(1).loader(engine="ray")


STUCK = """
import os, pathlib, signal, time
from amlio import datasets

def stuck(sample):
    pathlib.Path(f"{os.getpid()}.pid").touch()
    time.sleep(600)

signal.signal(signal.SIGINT, signal.default_int_handler)
for batch in datasets.open("numbers.ds").loader(transform=stuck, engine="processes"):
    pass
"""


@pytest.mark.parametrize("ending", ["interrupted", "killed"])
def test_no_worker_outlives_a_script(ending):
    numbered(1)
    command = [sys.executable, write("stuck.py", STUCK)]
    script = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    try:
        wait_until(lambda: list(Path().glob("*.pid")))
        if ending == "interrupted":
            os.killpg(script.pid, signal.SIGINT)  # As Ctrl-C does.
        else:
            script.kill()
        said = script.communicate(timeout=60)[1]
    finally:
        script.kill()
    assert said.count("Traceback") == said.count("KeyboardInterrupt") == (ending == "interrupted")
    wait_until(lambda: all(is_gone(int(each.stem)) for each in Path().glob("*.pid")))
