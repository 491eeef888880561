"""Whatever keeps deleted data is named, and can be removed from Python and from the shell."""

import re
import shlex
from pathlib import Path

import pytest

from amlio import datasets
from amlio.datasets import DatasetError
from tests.datasets.test_erasure import erase, named
from tests.support.cli import amlio, tree
from tests.support.erasure import delete, holding, people, person
from tests.support.media import class_folders


def on_a_side_branch():
    """Returns the dataset, and the id of a secret that `main` never had."""
    ds = datasets.create("ds", {"note": "text"})
    ds.checkout("side", create=True)
    secret = ds.append(note="secret")
    ds.commit("Add")
    return ds, secret


def leave(ds, *branches):
    ds.checkout("main")
    for branch in branches:
        ds.delete_branch(branch)


@pytest.mark.parametrize("kind", ["tag", "view"])
def test_a_pin_outlasts_the_branch_that_deleted_the_sample(kind):
    ds, secret = on_a_side_branch()
    (ds.tag if kind == "tag" else ds.save)("v")
    delete(ds, secret)
    leave(ds, "side")
    assert (kind, "v", [secret]) in named(ds.expire(older_than=3600).pins)
    foreseen = ds.expire(keep=1, dry_run=True).pins
    assert erase(ds) == foreseen == erase(ds) and holding("ds")
    assert [(pin.kind, pin.name, pin.holds_more) for pin in foreseen] == [(kind, "v", True)]
    (ds.delete_tag if kind == "tag" else ds.delete_view)("v")
    assert erase(ds) == [] and not holding("ds")


def test_a_tag_beside_the_deleted_branch_is_a_pin_until_a_branch_leads_to_it():
    ds, secret = on_a_side_branch()
    ds.append(note="more")
    ds.commit("More")
    ds.tag("v")
    ds.checkout("side~1")
    ds.checkout("other", create=True)
    delete(ds, secret)
    leave(ds, "side", "other")
    assert named(erase(ds)) == [("tag", "v", [])]
    datasets.open("ds", "v").checkout("kept", create=True)
    assert erase(ds) == []


def test_tags_on_a_deleted_branch_that_only_added_pin_nothing():
    ds, _ = on_a_side_branch()
    ds.tag("v1")
    ds.append(note="more")
    ds.commit("More")
    ds.tag("v2")
    ds.checkout("main")
    ds.checkout("unrelated", create=True)
    ds.append(note="other")
    ds.commit("Other")
    leave(ds, "side", "unrelated")
    assert erase(ds) == [] == erase(ds)


def test_a_packed_file_that_is_no_sample_can_be_erased():
    class_folders()
    rest = tree("images")
    Path("images/names.csv").write_text("secret")
    Path("images/more.csv").write_text("secret too")
    ds = datasets.pack("images", "ds")
    ds.tag("v1")
    with pytest.raises(DatasetError, match=r"is not among the files"):
        ds.delete_file(ds[0]["path"])
    ds.delete_file(Path("names.csv"))
    assert ds.diff().other_files == ["names.csv"]
    ds.commit("Erase")
    assert "'more.csv'?" in amlio("dataset", "commit", "ds", "--remove-file", "mor.csv").stderr
    assert amlio("dataset", "commit", "ds", "--remove-file", "more.csv").status == 0
    assert named(erase(ds)) == [("tag", "v1", [])]
    ds.delete_tag("v1")
    assert erase(ds) == [] and not holding("ds") and not ds.verify()
    ds.unpack("out")
    assert tree("out") == rest


def test_an_age_needs_its_unit():
    ds, _ = people(count=4)
    for text in ("30", "0", "-1d", "soon", ""):
        refused = amlio("dataset", "expire", "ds", f"--older-than={text}")
        assert refused.status == 2 and "such as 30d" in refused.stderr
        with pytest.raises(DatasetError, match="older_than cannot be"):
            ds.expire(older_than=text)
    assert ds.expire(older_than="30d").commits == []
    assert len(ds.expire(older_than="0s").commits) == 1


def fail_in_a_transform(ds):
    with pytest.raises(DatasetError):
        ds.transform(lambda s: {"note": s["path"] * (1 // ("4" not in s["path"]))}, workers=0)


def test_gc_gives_up_on_the_named_transform_and_on_nothing_else():
    ds, _ = people(count=5)
    fail_in_a_transform(ds)
    (pin,) = ds.expire(keep=1).pins
    writer = datasets.open("ds")
    writer.append(person(50))
    before = tree("ds")
    with pytest.raises(DatasetError, match="no writer or transform is called"):
        ds.gc(abandon=pin.name[:-1])
    foreseen = ds.gc(abandon=pin.name, dry_run=True)
    assert tree("ds") == before and ds.gc().writers_at_work == 2
    assert ds.gc(abandon=pin.name).writers_at_work == 1 == foreseen.writers_at_work
    writer.commit("Still possible")
    assert erase(ds) == [] and not ds.verify()


@pytest.mark.parametrize("place", ["shell", "python"])
def test_the_fixes_can_be_run_as_they_are_written(place):
    ds, secret = people(count=5)
    ds.tag("v1")
    ds.save("team/all")
    datasets.open("ds").checkout("side", create=True)
    fail_in_a_transform(ds)
    delete(ds, secret)
    pins = erase(ds)
    assert [pin.kind for pin in pins] == ["branch", "tag", "view", "transform"]
    for pin in pins:
        command, call = re.search(r"`amlio (.*)` or (.*)", pin.fix).groups()
        if place == "shell":
            assert amlio(*shlex.split(command.replace("DS", "ds"))).status == 0
        else:
            eval(f"ds.{call}")
    assert erase(ds) == [] and not holding("ds")
