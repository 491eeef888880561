"""Functions over samples, in processes and on a real local Ray cluster."""

import os
import subprocess
import uuid
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from amlio import datasets
from amlio.datasets import DatasetError
from tests.support.cli import AMLIO, amlio, amlio_process, tree, wait_until, write
from tests.support.components import require
from tests.support.media import numbered, rows

STEPS = """
import os, time

def double(sample):
    with open("calls", "a") as file:
        print(sample["n"], file=file)
    if sample["n"] == 70 and os.path.exists("fail"):
        exec(open("fail").read())
    return {"n": sample["n"] * 2, "blob": b"new"}
"""


def no_dogs(sample):
    return None if sample["label"] == "dog" else sample


def halves(sample):
    for side, half in enumerate(np.hsplit(sample["image"], 2)):
        yield {"image": half, "side": side}


def brightness(sample):
    return {**sample, "mean": sample["image"].mean() if sample["side"] else 0}


def contents(ds):
    return [{**sample, "image": sample.raw("image")} for sample in ds]


@pytest.fixture
def cluster(sandbox):
    require(find_spec("ray"), "Ray (the extra `ray`)")
    import ray

    ray.init(
        num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1", object_store_memory=10**8
    )
    yield
    ray.shutdown()


def test_every_engine_gives_the_same_result(packed, cluster):
    engines = {"here": {"workers": 0}, "pool": {"workers": 2}, "ray": {"engine": "ray"}}
    made = [packed.transform(no_dogs, halves, brightness, into=n, **o) for n, o in engines.items()]
    assert contents(made[0]) == contents(made[1]) == contents(made[2])
    ds, source = made[2], packed.get(made[2][1]["source_id"])
    assert len(ds) == 40 and len(ds.log()) == 1 and "dog" not in ds["label"]
    assert np.array_equal(ds[1]["image"], source["image"][:, 8:])
    assert ds["mean"][:2] == [0.0, source["image"][:, 8:].mean()]
    assert ds.log()[0].lineage["commit"] == packed.head
    ds.gc()
    assert not ds.verify()
    with pytest.raises(DatasetError, match=r"sample 9 .*ZeroDivisionError"):
        packed.transform(lambda sample: {"x": 1 / (sample["id"] - 9)}, engine="ray")


def test_in_place_the_first_output_keeps_the_id(packed):
    kept = packed.query("FROM dataset WHERE label != 'dog'")["id"]
    assert packed.transform(no_dogs, halves, workers=0) is packed
    assert rows(packed[:20], "id", "side") == [(key, 0) for key in kept]
    assert packed[20:]["path"] == packed[:20]["path"] and len(packed.log()) == 2


def test_what_a_function_leaves_alone_keeps_its_bytes(packed):
    def paint(sample):
        if sample["image"].any() and sample["id"] == 3:
            sample["image"][0] = 0
        return sample

    original, chunks = [each.raw("image") for each in packed], tree("ds/chunks")
    packed.transform(
        lambda sample: {**sample, "w": 1},
        lambda sample: sample.copy() | {"w": (sample | {"x": 0})["w"] + 1},
        workers=0,
    )
    assert tree("ds/chunks") == chunks and packed["w"] == [2] * 30
    head = packed.head
    assert packed.transform(lambda sample: dict(sample), workers=0).head == head
    packed.transform(paint, workers=0)
    assert packed.diff("main~1").changed == {3: ["image"]} and not packed[3]["image"][0].any()
    copy = packed[:3].transform(paint, into="copy", drop=["path"], workers=0)
    assert [each.raw("image") for each in copy] == original[:3] and "path" not in copy.columns


@pytest.mark.parametrize("into", [(), ("--into", "new")])
@pytest.mark.parametrize(
    ("failure", "said"),
    [("1 / 0", "sample 70: ZeroDivisionError"), ("os._exit(1)", "a worker failed on the samples")],
)
def test_a_failure_names_the_sample_commits_nothing_and_a_rerun_resumes(into, failure, said):
    ds = numbered(100, size=4)
    command = ("dataset", "transform", "numbers.ds", f"{write('steps.py', STEPS)}:double", *into)
    write("fail", failure)
    result = amlio_process(*command)
    assert result.status == 1 and said in result.stderr
    assert datasets.open("numbers.ds").head == ds.head and amlio("dataset", "info", "new").status
    assert amlio("dataset", "gc", into[1] if into else "numbers.ds").stdout.startswith("removed 0")
    os.remove("fail")
    os.remove("calls")
    assert "resuming" in amlio_process(*command).stderr
    assert 70 in (calls := list(map(int, Path("calls").read_text().split()))) and len(calls) < 45
    made = datasets.open(into[1] if into else "numbers.ds")
    assert rows(made, "n", "blob") == [(2 * n, b"new") for n in range(100)]
    # A dying worker takes the others with it, perhaps between a chunk and its checkpoint.
    left = made.gc().files
    assert (not left or "_exit" in failure) and not made.verify()


def test_a_killed_run_resumes():
    numbered(100, size=4)
    command = ("dataset", "transform", "numbers.ds", f"{write('steps.py', STEPS)}:double")
    write("fail", "open('waiting', 'w'); time.sleep(60)")
    with subprocess.Popen([*AMLIO, *command], start_new_session=True) as process:
        wait_until(Path("waiting").exists)
        os.killpg(process.pid, 9)
    os.remove("fail")
    os.remove("calls")
    assert len(datasets.open("numbers.ds").log()) == 2 and amlio_process(*command).status == 0
    assert len(Path("calls").read_text().split()) < 45
    assert datasets.open("numbers.ds")["n"] == list(range(0, 200, 2))


@pytest.mark.parametrize(("resume", "first"), [(None, 1), ("mine", 0)])
def test_changed_functions_start_again_unless_the_run_is_named(resume, first):
    def adding(amount):
        return lambda sample: {"n": sample["n"] + amount + 0 // (sample["n"] - 5 or amount)}

    ds = numbered(10)
    with pytest.raises(DatasetError, match="sample 5"):
        ds.transform(adding(0), workers=0, resume=resume)
    assert ds.transform(adding(1), workers=0, resume=resume)[::9]["n"] == [first, 10]


@pytest.mark.parametrize(
    ("function", "options", "said"),
    [
        (lambda sample: 5, {}, "sample 0.*not a dict"),
        (lambda sample: {"n": "x"}, {}, "sample 0, column 'n'"),
        (lambda sample: {"x": "a" if sample["n"] else 1}, {}, "text for sample 1"),
        (lambda s: {"v": [1] * (s["n"] + 1)}, {"columns": {"v": "embedding"}}, "sample 1, column"),
        (dict, {"columns": {"n": "text"}}, "cannot change its type"),
        (dict, {"drop": ["n"]}, "into="),
        (dict, {"engine": "spark"}, "no engine"),
    ],
)
def test_mistakes_end_in_no_commit(function, options, said):
    ds = numbered(3, f"memory://{uuid.uuid4().hex}")
    with pytest.raises(DatasetError, match=said):
        ds.transform(function, **options)
    assert len(ds.log()) == 2 and not ds.diff()
