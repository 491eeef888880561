"""Erasure that is killed, or overtaken by another writer, at each of its steps in turn."""

import json
import uuid
from contextlib import suppress
from itertools import count, islice
from pathlib import Path

import pytest

from amlio import datasets
from amlio.datasets import DatasetError
from amlio.datasets.format.repository import Repository
from amlio.datasets.stores import open_store
from amlio.datasets.versions.collecting import collect
from tests.support.erasure import (
    Interrupted,
    Killed,
    contents,
    delete,
    files,
    holding,
    people,
    person,
)


def new_place():
    return f"memory://{uuid.uuid4().hex}"


def at_each_step(template, interrupt, *, counts_reads=False):
    """Gives a copy of a dataset, and a store of it that is interrupted one step later each time."""
    stored = files(template)
    for nth in count(1):
        location = new_place()
        for name, data in stored.items():
            open_store(location).write(name, data)
        store = Interrupted(location, nth, interrupt, counts_reads=counts_reads)
        yield location, store
        if not store.was_interrupted:
            assert nth > 3
            return


def erase(location):
    ds = datasets.open(location)
    ds.compact()
    pins = ds.expire(keep=1).pins
    ds.gc()
    return pins


def expire_and_collect(location):
    ds = datasets.open(location)
    ds.expire(keep=1)
    ds.gc()


def is_whole(location):
    """Every name can be read, and no commit lacks a file."""
    ds = datasets.open(location)
    for name in ds.branches() | ds.tags():
        contents(datasets.open(location, name))
    return ds.verify() == []


@pytest.fixture
def deleted():
    """A dataset whose sample is deleted, the commit from before that, and the rows."""
    ds, secret = people(location := new_place(), count=10)
    old = ds.head
    delete(ds, secret)
    return location, old, contents(ds)


def test_a_kill_at_any_write_or_delete_loses_nothing_and_a_rerun_finishes(deleted):
    def die(_):
        raise Killed

    template, _, rows = deleted
    for location, store in at_each_step(template, die):
        with suppress(Killed):
            erase(store)
        for name in files(location):  # This process lives on, so its leases do not lapse.
            if name.startswith("writers/"):
                open_store(location).delete(name)
        ds = datasets.open(location)
        assert contents(ds) == rows and not ds.verify()
        ds.gc()
        assert erase(location) == [] and not holding(location) and is_whole(location)


def test_a_commit_and_gc_at_any_step_of_compact_lose_nothing(deleted):
    template, _, rows = deleted

    def change(location):
        other = datasets.open(location)
        other.update(rows[0]["id"], blob=b"changed")
        other.delete(rows[1]["id"])
        other.append(person(50))
        other.commit("Meanwhile")
        expire_and_collect(location)

    for location, store in at_each_step(template, change):
        datasets.open(store).compact()
        if store.was_interrupted:
            expire_and_collect(location)
            wanted = [b"changed", *(row["blob"] for row in rows[2:]), person(50)["blob"]]
            ds = datasets.open(location)
            assert ds["blob"] == wanted and not ds.verify()
            assert not holding(location)


NAMINGS = {
    "tag": lambda ds: ds.tag("kept"),
    "branch": lambda ds: ds.checkout("kept", create=True),
}


def name_it(naming, ds):
    """Whether the commit was named. The only other outcome is to be told that it has expired."""
    try:
        NAMINGS[naming](ds)
    except DatasetError as error:
        assert "has expired" in error.message
        return False
    return True


def test_a_tag_at_any_step_of_expire_keeps_its_commit_or_is_refused(deleted):
    template, old, _ = deleted
    datasets.open(template).compact()
    outcomes = []

    def tag(location):
        with suppress(DatasetError):
            outcomes.append(name_it("tag", datasets.open(location, old)))

    for location, store in at_each_step(template, tag):
        expire_and_collect(store)
        assert is_whole(location)
        assert bool(holding(location)) == ("kept" in datasets.open(location).tags())
    assert set(outcomes) == {True, False}


def test_expire_at_any_step_of_branching_keeps_the_commit_or_refuses_the_branch(deleted):
    template, old, _ = deleted
    datasets.open(template).compact()
    outcomes = set()
    for location, store in at_each_step(template, expire_and_collect, counts_reads=True):
        with suppress(DatasetError):  # It may have expired before it was opened.
            outcomes.add(name_it("branch", datasets.open(store, old)))
        assert is_whole(location)
    assert outcomes == {True, False}


def test_two_expires_at_once_drop_each_commit_once(deleted):
    template, _, rows = deleted
    dropped = []

    def other(location):
        dropped.extend(datasets.open(location).expire(keep=1).commits)
        datasets.open(location).gc()

    for location, store in at_each_step(template, other):
        dropped.clear()
        own = datasets.open(store).expire(keep=1).commits
        assert len(own + dropped) == 2 and contents(datasets.open(location)) == rows


def test_erasure_at_any_step_of_a_change_keeps_it_or_refuses_it_whole(deleted):
    template, _, rows = deleted
    outcomes = set()
    for location, store in at_each_step(template, erase):
        ds = datasets.open(store)
        try:
            ds.update(rows[0]["id"], note="changed")
            ds.append(person(50))
        except DatasetError as error:
            assert "has expired" in error.message
            outcomes.add("refused")
            continue
        ds.commit("Change")
        outcomes.add("kept")
        assert erase(location) == [] and not holding(location) and is_whole(location)
        assert datasets.open(location)["note"][::9] == ["changed", person(50)["note"]]
    assert outcomes == {"kept", "refused"}


def test_expire_at_any_step_of_merging_a_deleted_branch_leaves_no_hole(deleted):
    template, _, rows = deleted
    ds = datasets.open(template)
    ds.checkout("side", create=True)
    ds.append(person(50))
    side = ds.commit("Side")
    ds.checkout("main")
    delete(ds, rows[0]["id"])
    ds.delete_branch("side")
    sizes = set()
    for location, store in at_each_step(template, expire_and_collect):
        try:
            datasets.open(store).merge(side)
        except DatasetError as error:
            assert "has expired" in error.message
        expire_and_collect(location)
        assert is_whole(location)
        sizes.add(len(datasets.open(location)))
    assert sizes == {len(rows) - 1, len(rows)}


def test_expire_at_any_step_of_saving_a_view_keeps_its_commit_or_refuses_it(deleted):
    template, old, _ = deleted
    datasets.open(template).compact()
    outcomes = set()
    for location, store in at_each_step(template, expire_and_collect):
        try:
            datasets.open(store, old).save("all")
        except DatasetError as error:
            assert "has expired" in error.message
        ds = datasets.open(location)
        outcomes.add(tuple(len(contents(ds.view(name))) for name in ds.views()))
        expire_and_collect(location)
        assert bool(holding(location)) == bool(ds.views())
    assert outcomes == {(), (10,)}


def test_a_commit_on_top_of_a_head_that_then_expires_succeeds(deleted):
    template, _, rows = deleted

    def move_on(location):
        delete(datasets.open(location), rows[1]["id"])
        erase(location)

    # The first steps are those that read the head and pin it.
    for location, store in islice(at_each_step(template, move_on, counts_reads=True), 10):
        with store.paused():
            ds = datasets.open(store)
            ds.update(rows[0]["id"], note="changed")
            delete(datasets.open(location), rows[2]["id"])
        ds.commit("On top")
        assert datasets.open(location)[0]["note"] == "changed" and is_whole(location)


def test_a_commit_and_expire_at_any_step_of_gc_lose_nothing():
    ds, _ = people(template := new_place(), count=4)

    def move_on(location):
        other = datasets.open(location)
        other.append(person(50))
        other.commit("Meanwhile")
        other.expire(keep=1)

    for location, store in at_each_step(template, move_on, counts_reads=True):
        collect(Repository(store), older_than=3600, dry_run=False)
        assert datasets.open(location)[:4]["blob"] == ds["blob"]


def test_a_commit_may_be_taken_back_at_any_step_of_expire():
    ds, _ = people(template := new_place(), count=4)
    ds.checkout("side", create=True)
    loser = delete(ds, ds[0]["id"])
    ds.checkout("main")
    ds.delete_branch("side")  # So no name leads to it, as with a commit that has lost its race.

    def take_back(location):
        open_store(location).delete(f"commits/{loser}.json")

    for _, store in at_each_step(template, take_back, counts_reads=True):
        assert datasets.open(store).expire(older_than=3600, dry_run=True).commits == []


def test_nothing_expires_beside_a_writer_of_an_older_release():
    ds, secret = people(count=4)
    delete(ds, secret)
    ds.compact()
    lease = Path("ds/writers/w0123456789abcdef.json")
    lease.write_text(json.dumps({"format_version": 1, "machine": "another", "pid": 1}))
    found = ds.expire(keep=1)
    assert found.commits == [] and [(p.kind, p.name) for p in found.pins] == [
        ("writer", lease.stem)
    ]
    lease.unlink()
    assert erase("ds") == [] and not holding("ds")


def test_a_merge_into_a_head_that_then_expires_succeeds(deleted):
    template, _, rows = deleted
    ds = datasets.open(template)
    ds.checkout("side", create=True)
    delete(ds, rows[0]["id"])
    delete(datasets.open(template), rows[1]["id"])

    def move_on(location):
        delete(datasets.open(location), rows[2]["id"])
        expire_and_collect(location)

    # The first steps are those that read the head and pin it.
    for location, store in islice(at_each_step(template, move_on, counts_reads=True), 7):
        with store.paused():
            ds = datasets.open(store)
        ds.merge("side")
        assert contents(datasets.open(location)) == rows[3:]
