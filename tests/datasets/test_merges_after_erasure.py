"""Diffs and merges across a compaction, and where commits in between have expired."""

from pathlib import Path

import pytest

from amlio import datasets


@pytest.fixture
def ds():
    made = datasets.create("ds", {"blob": "file", "n": "int"})
    made.extend({"blob": b"blob %d" % n, "n": n} for n in range(3))
    made.append(blob=b"SECRET")
    made.commit("Samples")
    made.checkout("side", create=True)
    return made


@pytest.mark.parametrize("compacted", ["main", "side"])
def test_a_merge_keeps_what_a_compaction_has_gained(ds, compacted):
    ds.checkout(compacted)
    ds.delete(3)
    before = ds.commit("Delete")
    ds.compact()
    assert ds.head != before and not ds.diff(before)
    ds.checkout("side" if compacted == "main" else "main")
    ds.rename_column("blob", "data")
    ds.update(0, data=b"new")
    ds.delete(1)
    ds.commit("Edit")
    ds.checkout("main")
    ds.merge("side")
    ds.delete_branch("side")
    ds.expire(keep=1)
    ds.gc()
    assert ds["data"] == [b"new", b"blob 2"] and ds.verify() == []
    assert not any(b"SECRET" in file.read_bytes() for file in Path("ds/chunks").iterdir())


def test_a_rename_is_followed_when_its_commit_has_expired(ds):
    ds.update(0, n=10)
    ds.commit("Edit")
    ds.checkout("main")
    ds.tag("start")
    ds.rename_column("n", "number")
    renaming = ds.commit("Rename")
    ds.update(1, number=11)
    ds.commit("Edit")
    assert renaming in ds.expire(keep=1).commits
    assert ds.diff("start").columns_renamed == {"n": "number"}
    ds.merge("side")
    assert ds["number"] == [10, 11, 2, None]


@pytest.mark.parametrize("is_a_merge", [True, False])
def test_what_is_being_merged_does_not_expire_meanwhile(ds, is_a_merge):
    other = datasets.open("ds", "side")
    if is_a_merge:
        ds.checkout("main")
    other.update(0, blob=b"theirs")
    other.update(1, blob=b"theirs too")
    other.commit("First")
    ds.update(0, blob=b"ours")
    ds.update(1, blob=b"ours too")

    def erase_meanwhile(conflict):
        if len(other) == 4:
            other.delete(3)
            other.commit("Move on")
            other.compact()
            other.expire(keep=1)
            other.gc()
        return conflict.theirs + b"!"

    ds.commit("Ours", resolve=erase_meanwhile)
    if is_a_merge:
        ds.merge("side", resolve=erase_meanwhile)
    assert ds[:2]["blob"] == [b"theirs!", b"theirs too!"] and ds.verify() == []
