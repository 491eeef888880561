"""Commits, branches, differences and merges."""

import copy
import uuid
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amlio import datasets
from amlio.datasets import DatasetError, MergeConflict
from amlio.datasets.versions import edits
from tests.support.cli import amlio, tree
from tests.support.media import image, numbered, rows


def state(view):
    return {sample["id"]: (sample["n"], sample["label"]) for sample in view}


def test_an_old_commit_opens_as_it_was(packed):
    first, original = packed.head, packed[0].raw("image")
    packed.tag("v1")
    packed.update(0, image=image(99), label="elk")
    packed.delete(1)
    new = packed.append(path="new.jpg", image=image(98))
    assert packed.diff() == packed.diff("v1")
    packed.commit("Edit")
    packed.gc()
    for name in (first, first[:6], "v1", "main~1"):
        old = datasets.open("ds", name)
        assert (len(old), old[0].raw("image"), old.branch) == (30, original, None)
    found = packed.diff("v1", "main")
    assert (found.added, found.removed, found.changed) == ([new], [1], {0: ["image", "label"]})
    assert [each.message for each in packed.log()] == ["Edit", "Pack images"]
    with pytest.raises(DatasetError, match="cannot be changed"):
        old.delete(0)


def test_a_commit_writes_only_what_changed():
    ds = numbered(20_000, size=16)
    before = tree("numbers.ds")
    ds.update(5, label="new")
    ds.commit("One label")
    after = tree("numbers.ds")
    assert before.items() <= after.items()
    assert sum(len(after[name]) for name in after.keys() - before.keys()) < 6000
    assert ds.commit("Nothing") == ds.head and tree("numbers.ds") == after


def test_many_small_commits_do_not_shred_the_index():
    ds = numbered(1, "memory://small-commits")
    for n in range(1, 60):
        ds.append(n=n)
        ds.commit("One more")
    assert ds["n"] == list(range(60)) and len(ds._index.parts) < 16


def test_a_merge_takes_both_sides_cell_by_cell():
    ds = numbered(6)
    ds.checkout("topic/a", create=True)
    ds.add_column("note", "text")
    ds.update(0, label="theirs", note="hello")
    ds.update(1, label="same")
    ds.delete(2, 3)
    theirs = ds.append(n=100)
    ds.commit("Theirs")
    ds.checkout("main")
    ds.update(0, n=-1)
    ds.update(1, label="same")
    ds.delete(3, 4)
    ours = ds.append(n=200)
    ds.commit("Ours")
    merged = ds.merge("topic/a")
    expected = {0: (-1, "theirs"), 1: (1, "same"), 5: (5, "c2"), ours: (200, None)}
    assert state(datasets.open("numbers.ds")) == expected | {theirs: (100, None)}
    assert ds.get(0)["note"] == "hello" and len(ds.log()[0].parents) == 2
    assert ds.merge("topic/a") == merged
    ds.checkout("topic/a")
    assert ds.merge("main") == merged


@pytest.mark.parametrize(
    ("side", "expected"),
    [
        ("ours", {0: (0, "ours"), 1: (1, "ours"), 3: (30, "c2")}),
        ("theirs", {0: (0, "theirs"), 2: (2, "theirs"), 3: (30, "c2")}),
    ],
)
def test_a_conflict_names_the_samples_and_changes_nothing(side, expected):
    ds = numbered(4)
    for branch, changed, deleted in (("theirs", 2, 1), ("ours", 1, 2)):
        ds.checkout("main")
        ds.checkout(branch, create=True)
        ds.update(0, label=branch)
        ds.update(changed, label=branch)
        ds.delete(deleted)
        if branch == "theirs":
            ds.update(3, n=30)
        ds.commit(branch)
    before, files = state(ds), tree("numbers.ds")
    with pytest.raises(MergeConflict, match="0, 1, 2") as caught:
        ds.merge("theirs")
    assert caught.value.ids == [0, 1, 2] and state(ds) == before and tree("numbers.ds") == files
    ds.merge("theirs", prefer=side)
    assert state(ds) == expected


def test_branches_that_have_merged_each_other_resurrect_nothing():
    ds = numbered(2)
    ds.checkout("b", create=True)
    from_b = ds.append(n=10)
    ds.update(0, label="b")
    b1 = ds.commit("b1")
    ds.checkout("main")
    from_a = ds.append(n=20)
    ds.update(0, label="a")
    a1 = ds.commit("a1")
    ds.merge(b1, prefer="ours")
    ds.delete(from_b)
    ds.commit("a2")
    ds.checkout("b")
    ds.merge(a1, prefer="ours")
    ds.delete(from_a)
    ds.commit("b2")
    with pytest.raises(MergeConflict) as caught:
        ds.merge("main")
    ds.merge("main", prefer="theirs")
    assert caught.value.ids == [0] and rows(ds, "id", "label") == [(0, "a"), (1, "c1")]


def test_columns_of_different_types_do_not_merge():
    ds = numbered(1)
    for branch, kind in (("a", "int"), ("b", "text")):
        ds.checkout("main")
        ds.checkout(branch, create=True)
        ds.add_column("x", kind)
        ds.commit(kind)
    with pytest.raises(DatasetError, match="'x' has a different type"):
        ds.merge("a", prefer="ours")


def test_uncommitted_changes_are_never_dropped_by_the_way():
    ds = numbered(2)
    ds.tag("v1")
    ds.delete(0)
    for action in (ds.checkout, ds.merge, ds.tag):
        with pytest.raises(DatasetError, match="uncommitted"):
            action("v1")
    ds.checkout("kept", create=True)
    ds.commit("On the new branch")
    assert (len(datasets.open("numbers.ds")), len(datasets.open("numbers.ds", "kept"))) == (2, 1)


@pytest.mark.parametrize("name", ["", "../x", "a b", "/a", "a/", ".a", "a~1", "main", "x.json"])
def test_bad_and_taken_names_are_refused(name):
    ds = numbered(1)
    for action in (ds.tag, lambda name: ds.checkout(name, create=True)):
        with pytest.raises(DatasetError):
            action(name)
    assert (list(ds.branches()), ds.tags()) == (["main"], {})


_STEPS = st.lists(
    st.tuples(st.sampled_from("aaauuudddccr"), st.integers(0, 99), st.sampled_from("xyz")),
    max_size=40,
)


def play(ds, steps, model):
    committed = copy.copy(model)
    for action, number, label in steps:
        key = list(model)[number % len(model)] if model else None
        if action == "a":
            model[ds.append(n=number, label=label)] = number, label
        elif action == "u" and model:
            ds.update(key, label=label)
            model[key] = model[key][0], label
        elif action == "d" and model:
            ds.delete(key)
            del model[key]
        elif action == "c":
            committed = copy.copy(model)
            yield ds.commit("Step"), committed
        elif action == "r":
            ds.reset()
            model.clear()
            model.update(committed)
        assert list(state(ds).items()) == list(model.items())
    yield ds.commit("Last"), copy.copy(model)


@settings(max_examples=30)
@given(_STEPS, _STEPS, st.sampled_from([3, 30]))
def test_any_history_matches_a_model(theirs, ours, segment_rows):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(edits, "MOST_ROWS", segment_rows)
        ds = numbered(40, location := f"memory://{uuid.uuid4().hex}")
        base, history = state(ds), {}
        ds.checkout("side", create=True)
        history.update(play(ds, theirs, side := dict(base)))
        ds.checkout("main")
        history.update(play(ds, ours, main := dict(base)))
        history[ds.merge("side", prefer="theirs")] = {
            key: value
            for key in base | main | side
            if (value := (main if side.get(key) == base.get(key) else side).get(key))
        }
    ds.gc()
    for commit, model in history.items():
        old = datasets.open(location, commit)
        assert state(old) == model
        assert old.info()["classes"]["label"] == Counter(label for _, label in model.values())


def test_the_command_line_covers_a_branchs_life(packed):
    def run(command, *arguments):
        result = amlio("dataset", command, "ds", *arguments, "--format", "json")
        assert result.status == 0, result.stderr
        return result.json

    run("tag", "v1")
    assert run("checkout", "fix", "--create")["branch"] == "fix"
    run("commit", "-m", "Fix", "--update", 3, "label=elk", "--remove", 4, "--column", "w=float")
    assert len(datasets.open("ds")) == 30 and run("info")["samples"] == 29
    found = run("diff", "main", "fix")
    assert (found["removed"], found["changed"]) == ([4], [{"id": 3, "columns": ["label"]}])
    assert "-> 'elk'" in amlio("dataset", "diff", "ds").stdout
    run("checkout", "main")
    run("commit", "--update", 3, "label=emu")
    conflict = amlio("dataset", "merge", "ds", "fix")
    assert conflict.status == 1 and "ways: 3" in conflict.stderr and "--prefer" in conflict.stderr
    run("merge", "fix", "--prefer", "theirs")
    assert datasets.open("ds").get(3)["label"] == "elk" and len(run("log")["commits"]) == 4
    run("checkout", "fix", "--delete")
    assert run("tag", "v1", "--delete") == {"tags": {}} and list(run("info")["branches"]) == [
        "main"
    ]
    assert run("gc")["files"] == [] and run("verify")["ok"]
    assert "did you mean 'main'" in amlio("dataset", "log", "ds", "--at", "mian").stderr
    assert "no dataset at" in amlio("dataset", "info", "images").stderr
