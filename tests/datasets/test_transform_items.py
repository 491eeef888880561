"""Transforms that start from any items, and transforms of tokens."""

import itertools
import os
from pathlib import Path

import numpy as np
import pytest

from amlio import datasets
from amlio.datasets import Column, DatasetError
from tests.support.cli import write
from tests.support.media import class_folders, image, rows


def test_paths_become_samples_in_their_order_whatever_the_workers():
    paths = sorted(Path(class_folders()).rglob("*.jpg"))

    def load(path):
        if path.parent.name != "dog":
            yield from ({"image": path, "label": path.parent.name, "copy": n} for n in range(2))

    def measure(sample):
        return {"bytes": sample["image"].stat().st_size}

    options = {"columns": {"image": "image", "label": "label"}, "drop": "copy"}
    here = datasets.transform(paths, load, measure, into="here", workers=0, **options)
    pool = datasets.transform((p for p in paths), load, measure, into="pool", workers=2, **options)
    files = [path.read_bytes() for path in paths if path.parent.name != "dog" for _ in range(2)]
    for ds in (here, pool):
        assert [sample.raw("image") for sample in ds] == files
        assert ds["bytes"] == list(map(len, files)) and ds.classes() == ["cat", "owl"]
        assert list(ds.columns) == ["id", "image", "label", "bytes"] and len(ds.log()) == 1


def test_an_endless_generator_is_read_only_as_far_as_needed():
    numbers = itertools.count()
    with pytest.raises(DatasetError, match=r"item 40 \('40'\): ZeroDivisionError"):
        datasets.transform(numbers, lambda n: {"x": 1 / (n - 40)}, into="ds", workers=0)
    assert next(numbers) < 50
    with pytest.raises(DatasetError, match="no dataset"):
        datasets.open("ds")


def test_a_generator_may_yield_one_object_again():
    def counting(record):
        for record["n"] in range(60):
            yield record

    ds = datasets.transform(counting({}), dict, into="ds", workers=0)
    assert ds["n"] == list(range(60))


@pytest.mark.parametrize("resume", [None, "mine"])
def test_a_rerun_reuses_only_the_work_on_the_same_items(resume):
    def read(item):
        with open("calls", "a") as calls:
            calls.write(f"{item['path']} ")
        return {"n": int(Path(item["path"]).read_text()) * item["times"]}

    items = [{"path": str(write(name, "1")), "times": 1} for name in "abcde"]
    write("d", "no number")
    with pytest.raises(DatasetError, match=r"item 3 .*'d'.*ValueError"):
        datasets.transform(items, read, into="ds", workers=0, resume=resume)
    os.remove("calls")
    items[0]["times"] = 7
    write("c", "30")
    write("d", "4")
    ds = datasets.transform(items, read, into="ds", workers=0, resume=resume)
    assert ds["n"] == [7, 1, 30, 4, 1] and Path("calls").read_text() == "a c d e "


@pytest.mark.parametrize(
    ("items", "said"),
    [
        ("images", "cannot be the str"),
        ([1, (n for n in ())], "cannot pickle item 1"),
        ((1 // n for n in (1, 0)), "cannot get item 1: ZeroDivisionError"),
        ([[1], [1, 2]], "item 1, column 'v'"),
    ],
)
def test_bad_items_are_named(items, said):
    options = {"columns": {"v": "embedding"}, "workers": 0, "resume": "quick"}
    with pytest.raises(DatasetError, match=said):
        datasets.transform(items, lambda item: {"v": np.ravel(item)}, into="ds", **options)


def test_no_items_make_an_empty_dataset():
    ds = datasets.transform([], dict, into="ds", columns={"n": "int"}, workers=0)
    assert len(ds) == 0 and list(ds.columns) == ["id", "n"]


@pytest.mark.parametrize(("dtype", "value"), [("uint64", 2**64 - 1), ("float32", np.nan)])
def test_tokens_keep_their_dtype_and_values(dtype, value):
    def assert_holds(ds, name):
        full, empty, none = ds[name]
        assert ds.columns[name].dtype == full.dtype == empty.dtype == dtype
        assert full.tobytes() == given[0].tobytes() and len(empty) == 0 and none is None

    given = [np.array([value, 1], dtype), np.array([], dtype), None]
    column = Column("tokens", dtype=dtype)
    ds = datasets.transform(given, lambda t: {"t": t}, into="a", columns={"t": column}, workers=0)
    assert_holds(ds.transform(lambda sample: {"n": 1}, into="b", workers=0), "t")
    assert ds.transform(lambda sample: dict(sample), workers=0).head == ds.log()[-1].id
    ds.transform(lambda sample: {"u": sample["t"]}, columns={"u": column}, workers=0)
    assert_holds(ds, "t")
    assert_holds(ds, "u")


def test_tokens_are_split_in_place():
    ds = datasets.create("ds", {"t": Column("tokens", dtype="uint16"), "kept": "tokens"})
    ds.append(t=[1, 2, 3, 4], kept=[9])
    ds.commit("Fill")
    ds.transform(lambda sample: [{"t": half} for half in np.split(sample["t"], 2)], workers=0)
    assert [(t.tolist(), kept.tolist()) for t, kept in rows(ds, "t", "kept")] == [
        ([1, 2], [9]),
        ([3, 4], [9]),
    ]
    with pytest.raises(DatasetError, match="uint16 cannot hold"):
        ds.transform(lambda sample: {"t": [70_000]}, workers=0)


def test_a_sequence_of_images_keeps_its_bytes_unless_it_is_changed():
    def paint_the_second(sample):
        sample["shots"][0][0] *= sample["id"] == 0
        return sample

    shots = [image(1), image(2, shape=(5, 7, 3))]
    options = {"columns": {"shots": "images"}, "workers": 0}
    ds = datasets.transform(range(2), lambda _: {"shots": shots}, into="ds", **options)
    stored = ds[0].raw("shots")
    ds.transform(paint_the_second, workers=0)
    assert shots[0] in stored and ds[0].raw("shots") == stored and not ds[1]["shots"][0][0].any()


def test_samples_are_refused_as_items_and_the_way_out_keeps_their_types():
    ds = datasets.pack(class_folders(), "ds")
    for items, function in (
        (list(ds), dict),
        (enumerate(ds), lambda pair: pair[1]),
        (range(2), lambda position: ds[position]),
    ):
        with pytest.raises(DatasetError, match="give the dataset itself as the items"):
            datasets.transform(items, function, into="new", workers=0)
    new = datasets.transform(datasets.mix([ds, ds[:1]]), dict, into="new", workers=0)
    assert new[0].raw("image") == ds[0].raw("image") and new.classes() == ds.classes()


def test_undeclared_lists_of_numbers_stay_json_and_a_note_names_tokens(capsys):
    def lists(n):
        return {"ids": [7] * n, "declared": [7], "words": ["a"], "flags": [True]}

    ds = datasets.transform(range(3), lists, into="ds", columns={"declared": "json"}, workers=0)
    assert ds.columns["ids"].type == "json"
    said = capsys.readouterr().err
    assert said.count("the type tokens") == 1 and "numbers in 'ids' became json" in said
