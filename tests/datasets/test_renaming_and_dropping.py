"""Columns that are renamed or dropped, and what diffs and merges make of that."""

import json
import pickle
from pathlib import Path

import pytest

from amlio import datasets
from amlio.datasets import Column, DatasetError, MergeConflict
from tests.support.media import class_folders


@pytest.fixture
def ds():
    made = datasets.create("ds", {"n": "int", "label": "label", "blob": "file"})
    made.extend({"n": n, "label": label, "blob": b"%d" % n} for n, label in enumerate("cab"))
    made.commit("Samples")
    return made


def chunks():
    return {file.name for file in Path("ds/chunks").iterdir()}


def on_branch(ds, name, change, start="main"):
    """Leaves the dataset on main."""
    ds.checkout(start)
    if name != start:
        ds.checkout(name, create=True)
    change()
    ds.commit(name)
    ds.checkout("main")


def test_a_rename_and_a_drop_copy_no_media_and_leave_the_past_alone(ds):
    before, earlier, stored = ds.head, ds[:], chunks()
    ds.rename_column("blob", "data")
    ds.rename_column("label", "Kind")
    ds.drop_column("n")
    assert list(pickle.loads(pickle.dumps(ds))[0]) == ["id", "Kind", "data"]
    ds.commit("Tidy")
    ds = datasets.open("ds")
    assert dict(ds[0]) == {"id": 0, "Kind": "c", "data": b"0"} and chunks() == stored
    assert ds.classes("Kind") == ["a", "b", "c"]
    assert ds.info()["classes"] == {"Kind": {"a": 1, "b": 1, "c": 1}}
    assert ds.query("SELECT * FROM dataset WHERE Kind = 'a'")["data"] == [b"1"]
    assert earlier["n"] == datasets.open("ds", before)["n"] == [0, 1, 2]
    found = ds.diff(before)
    assert found.columns_renamed == {"label": "Kind", "blob": "data"}
    assert (found.columns_removed, found.columns_added, found.changed) == (["n"], [], {})
    assert ds.diff(ds.head, before).columns_renamed == {"Kind": "label", "data": "blob"}
    joined = f'SELECT d.Kind, o.n FROM dataset d JOIN "dataset@{before}" o USING (id) ORDER BY n'
    assert ds.query(joined)["Kind"] == ["c", "a", "b"]
    assert ds.unpack("out") == 3 and ds.verify() == []


def test_only_a_history_with_a_rename_or_a_drop_needs_version_2(ds):
    on_branch(ds, "side", lambda: ds.add_column("x", "int"))
    on_branch(ds, "main", lambda: ds.rename_column("n", "n"))
    on_branch(ds, "main", lambda: ds.delete(0))
    ds.merge("side")
    assert ds.info()["format_version"] == 1
    on_branch(ds, "main", lambda: ds.drop_column("x"))
    assert json.loads(Path(f"ds/commits/{ds.head}.json").read_text())["format_version"] == 2


def test_a_column_that_is_added_again_is_empty(ds):
    before = ds.head
    ds.drop_column("label")
    ds.add_column("label", "label")
    ds.drop_column("n")
    ds.add_column("n", "text")
    ds.update(1, n="one", label="z")
    ds.commit("Again")
    assert ds.query("SELECT n FROM dataset")["n"] == [None, "one", None]
    assert (ds.classes(), ds.info()["classes"]) == (["z"], {"label": {"z": 1}})
    found = ds.diff(before)
    assert (found.columns_removed, found.columns_added) == (["n", "label"], ["label", "n"])
    assert found.changed == {1: ["label", "n"]}


def test_names_can_be_swapped_and_change_their_case(ds):
    for old, new in (("n", "tmp"), ("label", "n"), ("tmp", "label"), ("blob", "Blob")):
        ds.rename_column(old, new)
    assert dict(ds[1]) == {"id": 1, "label": 1, "n": "a", "Blob": b"1"}
    assert ds.diff().columns_renamed == {"n": "label", "label": "n", "blob": "Blob"}
    ds.reset()
    assert ds["n"] == [0, 1, 2] and not ds.diff()


@pytest.mark.parametrize(
    ("method", "names", "said"),
    [
        ("drop_column", ["id"], "'id' cannot be dropped"),
        ("drop_column", ["lable"], "did you mean 'label'"),
        ("drop_column", [["n"]], "there is no column"),
        ("rename_column", ["id", "key"], "'id' cannot be renamed"),
        ("rename_column", ["n", "ID"], "a column 'id' already"),
        ("rename_column", ["n", "label"], "a column 'label' already"),
        ("rename_column", ["n", "__deleted"], "cannot name a column"),
        ("rename_column", ["n", None], "cannot name a column"),
    ],
)
def test_bad_names_are_refused(ds, method, names, said):
    with pytest.raises(DatasetError, match=said):
        getattr(ds, method)(*names)
    assert ds.head == ds.commit("Nothing")


def test_a_folder_is_not_packed_again_beside_a_renamed_column():
    ds = datasets.pack(folder := class_folders(), "ds")
    ds.rename_column("image", "photo")
    with pytest.raises(DatasetError, match=r"rename_column\('photo', 'image'\)"):
        ds.add_folder(folder)
    ds.rename_column("photo", "image")
    ds.add_folder(folder)
    assert not ds.diff()


@pytest.mark.parametrize(("side", "expected"), [("ours", None), ("theirs", [0, 10, 2])])
def test_a_drop_against_an_edit_is_a_conflict(ds, side, expected):
    on_branch(ds, "side", lambda: ds.update(1, n=10))
    on_branch(ds, "main", lambda: ds.drop_column("n"))
    with pytest.raises(MergeConflict, match="'n' was dropped on one side and edited") as caught:
        ds.merge("side")
    copied = pickle.loads(pickle.dumps(caught.value))
    assert (copied.ids, list(copied.columns)) == ([1], ["n"])
    ds.merge("side", prefer=side)
    assert (ds["n"] if "n" in ds.columns else None) == expected


def test_new_samples_do_not_undo_a_drop_but_their_loss_is_named(ds, capsys):
    late = datasets.open("ds")
    on_branch(ds, "main", lambda: ds.drop_column("n"))
    key = late.append(n=5, label="d")
    late.commit("Late")
    assert dict(late.get(key)) == {"id": key, "label": "d", "blob": None}
    assert "lose their values in dropped columns: 'n'" in capsys.readouterr().err


def test_a_fast_forward_carries_a_rename(ds):
    on_branch(ds, "side", lambda: (ds.rename_column("label", "kind"), ds.drop_column("n")))
    assert ds.merge("side") == ds.branches()["side"]


def test_columns_that_both_sides_add_are_one_even_after_a_rename(ds):
    def add(key):
        ds.rename_column("n", "number")
        ds.add_column("x", "int")
        ds.update(key, x=key)

    on_branch(ds, "side", lambda: add(1))
    on_branch(ds, "main", lambda: add(2))
    ds.merge("side")
    on_branch(ds, "main", lambda: ds.rename_column("x", "y"))
    on_branch(ds, "side", lambda: ds.update(0, x=0), start="side")
    ds.merge("side")
    assert ds["y"] == [0, 1, 2] and "x" not in ds.columns


def test_a_rename_parts_two_columns_that_were_added_under_one_name(ds):
    on_branch(ds, "side", lambda: ds.add_column("x", Column("tokens", dtype="uint8")))
    on_branch(ds, "main", lambda: ds.add_column("x", "tokens"))
    assert ds.diff("side").columns_added == ds.diff("side").columns_removed == ["x"]
    with pytest.raises(DatasetError, match="rename or drop it on one side"):
        ds.merge("side")
    ds.checkout("early", create=True)
    ds.update(0, x=[1000])
    ds.commit("From before the rename")
    on_branch(ds, "main", lambda: ds.delete(2))
    on_branch(ds, "main", lambda: ds.rename_column("x", "y"))
    ds.merge("side")
    on_branch(ds, "side", lambda: ds.update(0, x=[7]), start="side")
    ds.merge("side")
    ds.merge("early")
    assert (ds[0]["x"].tolist(), ds[0]["y"].tolist()) == ([7], [1000])
