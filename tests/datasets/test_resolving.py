"""A function that settles the conflicts of a merge or a commit."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from amlio import datasets
from amlio.datasets import DatasetError


def jpeg(shade):
    Image.new("L", (4, 4), shade).save(path := Path(f"{shade}.jpg"))
    return path.read_bytes()


def files():
    return {path for path in Path("ds").rglob("*") if path.is_file()}


def diverged(base, ours, theirs):
    """Sample 0 on main and on `side`. A side that is None deletes it."""
    ds = datasets.create("ds", {"path": "text", "image": "image", "label": "label", "n": "int"})
    ds.append({"path": "a.jpg", **base})
    ds.commit("Base")
    ds.checkout("side", create=True)
    for branch, values in (("side", theirs), ("main", ours)):
        ds.checkout(branch)
        ds.delete(0) if values is None else ds.update(0, values)
        ds.commit(branch)
    return ds


@pytest.mark.parametrize(("side", "shade"), [("base", 10), ("ours", 20), ("theirs", 30)])
def test_a_file_that_is_chosen_keeps_its_bytes_and_its_place(side, shade):
    ds = diverged(*({"image": jpeg(each)} for each in (10, 20, 30)))
    chunks = set(Path("ds/chunks").iterdir())
    ds.merge("side", resolve=lambda conflict: getattr(conflict, side))
    assert ds[0].raw("image") == jpeg(shade) and set(Path("ds/chunks").iterdir()) == chunks


def test_an_array_that_is_changed_in_place_is_a_new_value():
    def mark(conflict):
        conflict.ours[0, 0] = conflict.theirs[0, 0]
        return conflict.ours

    ds = diverged(*({"image": np.full((1, 2), each, np.uint8)} for each in (10, 20, 30)))
    ds.merge("side", resolve=mark)
    assert datasets.open("ds")[0]["image"].tolist() == [[30, 20]]


def test_a_delete_against_a_change_can_be_answered_with_new_values():
    def revive(conflict):
        assert (conflict.column, conflict.ours, conflict.base["n"]) == (None, None, 1)
        return {**conflict.theirs, "label": "revived"}

    ds = diverged({"n": 1, "image": jpeg(10)}, None, {"n": 2})
    ds.merge("side", resolve=revive)
    assert (ds[0]["n"], ds[0].raw("image"), ds.classes()) == (2, jpeg(10), ["revived"])


@pytest.mark.parametrize(
    ("ours", "resolve", "said"),
    [
        ({"n": 2}, lambda conflict: 1 / 0, "column 'n': `resolve` raised ZeroDivisionError"),
        ({"n": 2}, lambda conflict: "many", "column 'n': got the str 'many'"),
        (None, lambda conflict: 7, "was deleted on one side, and `resolve` gave '7'"),
        (None, lambda conflict: {"m": 1}, "there is no column 'm'"),
        (None, lambda conflict: {"id": 9}, "ids are given by the dataset"),
    ],
)
def test_a_failure_names_the_sample_and_changes_nothing(ours, resolve, said):
    ds = diverged({"n": 1}, ours, {"n": 3})
    head, stored = ds.head, files()
    with pytest.raises(DatasetError, match=rf"sample 0 \('a.jpg'\).*{said}"):
        ds.merge("side", resolve=resolve)
    assert (ds.head, files()) == (head, stored)


def test_a_commit_keeps_its_changes_after_a_failure_and_asks_once_in_a_race():
    ds = diverged({"n": 1}, {"n": 1}, {})
    other, asked = datasets.open("ds"), []
    other.update(0, n=20)
    other.commit("First")
    ds.update(0, n=300)

    def add_up(conflict):
        asked.append((conflict.base, conflict.ours, conflict.theirs))
        other.append(n=0)
        other.commit("First again")
        return conflict.ours + conflict.theirs

    with pytest.raises(DatasetError, match="got the str"):
        ds.commit("Late", resolve=str)
    ds.commit("Late", resolve=add_up)
    assert (ds["n"], asked) == ([320, 0], [(1, 300, 20)])


@pytest.mark.parametrize("how", [{"prefer": "ours", "resolve": print}, {"resolve": "ours"}])
def test_what_cannot_settle_a_conflict_is_refused_at_once(how):
    ds = datasets.create("ds")
    for action in (ds.merge, ds.commit):
        with pytest.raises(DatasetError, match="resolve"):
            action("main", **how)
