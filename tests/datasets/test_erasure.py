"""`compact`, `expire` and `gc`, with nobody else at work."""

import json
import os
import tarfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

from amlio import datasets
from amlio.datasets import DatasetError
from tests.support.cli import amlio, tree
from tests.support.erasure import contents, delete, files, holding, people, person
from tests.support.media import class_folders


def erase(ds):
    ds.compact()
    pins = ds.expire(keep=1).pins
    ds.gc()
    return pins


def named(pins):
    return [(pin.kind, pin.name, pin.samples) for pin in pins]


@pytest.mark.parametrize("location", ["folder", "azure"], indirect=True)
def test_a_deleted_sample_is_in_no_file_afterwards(location):
    ds, secret = people(location)
    before = delete(ds, secret)
    rows, classes = contents(ds), ds.classes()
    assert {name.split("/")[0] for name in holding(location)} == {"chunks", "index"}
    done = ds.compact()
    assert done.commit == ds.head != before and len(done.files) == 3
    assert not ds.diff(before) and ds.info()["format_version"] == 1
    expired = ds.expire(keep=1)
    assert (len(expired.commits), expired.pins) == (3, []) and holding(location)
    assert set(ds.gc().files) >= set(done.files) and not holding(location)
    fresh = datasets.open(location)
    assert (contents(fresh), fresh.classes(), fresh.verify()) == (rows, classes, [])
    left = files(location)
    assert (ds.compact().files, ds.expire(keep=1).commits, ds.gc().files) == ([], [], [])
    assert files(location) == left


@pytest.mark.parametrize("count", [4, 20], ids=["folded", "patched"])
def test_replaced_values_are_erased_too(count):
    ds, secret = people(count=count)
    ds.update(secret, person(99))
    ds.commit("Replace")
    assert named(ds.expire(keep=1).pins) == [("branch", "main", [secret] if count == 20 else [])]
    assert erase(ds) == [] and not holding("ds") and ds.get(secret)["blob"] == person(99)["blob"]


def test_a_sample_that_no_commit_ever_showed_is_erased():
    ds, _ = people(count=4)
    ds.delete(ds["id"])
    ds.delete(ds.append(person(3)))
    ds.commit("Nothing is left")
    assert erase(ds) == [] and not holding("ds") and len(ds) == 0 and not ds.verify()


def test_other_files_are_compacted_and_unpack_as_before():
    class_folders()
    Path("images/notes.txt").write_text("secret")
    ds = datasets.pack("images", "ds")
    Path("images/notes.txt").write_text("public")
    ds.add_folder("images")
    ds.commit("Redact")
    assert ds.expire(keep=2).pins and erase(ds) == [] and not holding("ds")
    ds.unpack("out")
    assert tree("out") == tree("images")


def test_small_files_are_joined_and_good_ones_left_alone(monkeypatch):
    monkeypatch.setattr("amlio.datasets.format.chunks.CHUNK_BYTES", 20 * 1024)
    ds, _ = people("memory://joined", count=20)
    (full,) = (name for name in files("memory://joined") if name.startswith("chunks/"))
    # A huge value ends the chunk before it early.
    for blob in (b"a", b"b", bytes(30_000), b"c", b""):
        ds.extend([{"blob": blob}, {"blob": b"small"}, {}])
        ds.commit("More")
    rows, before = contents(ds), files("memory://joined")
    foreseen = ds.compact(dry_run=True)
    assert files("memory://joined") == before
    assert ds.compact().files == foreseen.files and full not in foreseen.files
    assert ds.compact().files == [] and ds.expire(keep=99).pins == []
    erase(ds)
    folders = [name.split("/")[0] for name in files("memory://joined")]
    assert (folders.count("chunks"), folders.count("index"), contents(ds)) == (3, 1, rows)


def test_a_value_that_rows_share_is_copied_once():
    ds, secret = people(count=4)
    ds.transform(lambda sample: [{"note": "a"}, {"note": "b"}], workers=0)
    delete(ds, *(sample["id"] for sample in ds if "secret" in sample["path"]))
    rows = contents(ds)
    assert erase(ds) == [] and contents(ds) == rows and not holding("ds")
    (chunk,) = Path("ds/chunks").iterdir()
    with tarfile.open(chunk) as tar:
        assert len(tar.getnames()) == 3 and len(rows) == 6 and secret not in ds["id"]


def test_damage_is_not_copied():
    ds, secret = people()
    head = delete(ds, secret)
    (chunk,) = Path("ds/chunks").iterdir()
    chunk.write_bytes(chunk.read_bytes().replace(b"person-7 bytes", b"person-7 bites"))
    before = tree("ds")
    with pytest.raises(DatasetError, match=r"person-7\.bin.*damaged"):
        ds.compact()
    assert ds.head == head and tree("ds") == before


def test_verify_still_finds_damage_in_a_file_whose_commit_has_expired():
    ds, _ = people()
    ds.update(ds[0]["id"], note="new")
    ds.commit("Note")
    erase(ds)
    (chunk,) = Path("ds/chunks").iterdir()
    chunk.write_bytes(chunk.read_bytes()[:-1] + b"!")  # Only the manifest's checksum covers it.
    assert [(each.file, each.problem) for each in ds.verify()] == [
        (f"chunks/{chunk.name}", "damaged")
    ]


def test_each_pin_is_named_until_its_fix_is_made():
    ds, secret = people()
    old, side = ds.head, datasets.open("ds")
    ds.tag("v1")
    ds[:5].save("five")
    side.checkout("side", create=True)
    side.update(side[0]["id"], blob=b"from the side")
    side.commit("Side")
    writer = datasets.open("ds")
    writer.append(person(50))
    deleting = delete(ds, secret)
    ds.compact()
    pins = ds.expire(keep=2).pins
    assert pins[4].commits == [deleting, old]
    holding_it = [(pin.kind, pin.name) for pin in pins if secret in pin.samples]
    assert holding_it == [
        ("branch", "side"),
        ("tag", "v1"),
        ("view", "five"),
        ("commit", deleting),
        ("merge base", "main and side"),
        ("writer", pins[-1].name),
    ]
    assert str(os.getpid()) in pins[-1].fix and "merge 'main' into it" in str(pins[1])
    ds.gc()
    assert ds.view("five")[3]["blob"] == person(3)["blob"] and not ds.verify()
    writer.commit("At last")
    ds.delete_tag("v1")
    ds.delete_view("five")
    side.merge("main")
    ds.merge("side")
    assert [(p.name, p.fix.partition(" with ")[0]) for p in ds.expire(keep=1).pins] == [
        ("main", "compact it"),
        ("side", "compact it"),
    ]
    side.compact()
    assert [pin.kind for pin in erase(ds)] == ["merge base"] and holding("ds")
    side.merge("main")
    assert erase(ds) == []
    assert not holding("ds") and secret not in ds["id"] and len(ds) == 20
    assert ds[0]["blob"] == b"from the side"


def test_additions_and_filled_columns_pin_nothing():
    ds, secret = people()
    ds.tag("v1")
    ds[:5].save("five")
    ds.add_column("age", "int")
    ds.update(secret, age=7)
    ds.append(person(50))
    ds.commit("More")
    ds.checkout("side", create=True)
    ds.append(person(51))
    ds.commit("Side")
    assert ds.expire(keep=9).pins == [] and erase(ds) == []


def test_a_dropped_column_is_erased_and_a_renamed_one_pins_nothing():
    ds, _ = people()
    ds.tag("v1")
    ds.rename_column("blob", "data")
    ds.rename_column("note", "blob")
    ds.commit("Rename")
    assert erase(ds) == []
    for name in ("path", "data", "blob"):
        ds.drop_column(name)
    ds.add_column("path", "text")
    ds.commit("Drop")
    assert [(pin.name, pin.columns) for pin in erase(ds)] == [("v1", ["blob", "note", "path"])]
    ds.delete_tag("v1")
    assert erase(ds) == [] and not holding("ds") and len(ds) == 20 and not ds.verify()


def test_tokens_and_sequences_of_images_keep_their_values():
    ds = datasets.create("ds", {"tokens": "tokens", "clip": "images"})
    frames = np.arange(54, dtype=np.uint8).reshape(2, 3, 3, 3)
    ds.extend({"tokens": [n] * n, "clip": frames + n} for n in range(10))
    ds.commit("Ten")
    before = delete(ds, ds[4]["id"])
    assert ds.compact().files and not ds.diff(before) and erase(ds) == []
    assert ds[4]["tokens"].tolist() == [5] * 5 and (ds[4]["clip"] == frames + 5).all()


def test_a_replaced_file_with_the_same_checksum_is_a_pin():
    ds = datasets.create("ds", {"blob": "file"})
    key = ds.append(blob=b"plumless")
    ds.commit("One")
    ds.tag("v1")
    ds.update(key, blob=b"buckeroo")
    ds.commit("Other")
    assert named(erase(ds)) == [("tag", "v1", [key])]


def test_checkpoints_and_stray_rows_are_named_and_go_once_they_are_old():
    ds, secret = people(count=5)
    with pytest.raises(DatasetError):
        ds.transform(lambda s: {"note": s["path"] * (1 // ("4" not in s["path"]))}, workers=0)
    ds.save("all")
    Path("ds/views/all.json").unlink()  # As a kill in `delete_view` leaves it.
    delete(ds, secret)
    assert [pin.kind for pin in erase(ds)] == ["transform", "file"]
    assert {name.split("/")[0] for name in holding("ds")} >= {"writers", "views"}
    for name in tree("ds"):
        os.utime(f"ds/{name}", (0, 0))
    ds.gc(older_than=3600)
    assert erase(ds) == [] and not holding("ds")


def test_a_damaged_view_keeps_its_rows_and_its_commit():
    ds, secret = people(count=4)
    ds.save("all")
    delete(ds, secret)
    Path("ds/views/all.json").write_text("{")
    for name in tree("ds"):
        os.utime(f"ds/{name}", (0, 0))
    assert ds.gc().files == []
    with pytest.raises(DatasetError, match=r"all\.json.*damaged"):
        ds.expire(keep=1)
    assert len(ds.log()) == 3


def test_history_passes_over_what_has_expired():
    ds, secret = people()
    ds.tag("v1")
    tagged, middle = ds.head, delete(ds, secret)
    stale = datasets.open("ds")
    delete(ds, *ds["id"][:9])
    before = tree("ds")
    foreseen = ds.expire(keep=1, dry_run=True)
    assert tree("ds") == before and ds.expire(keep=1) == foreseen and middle in foreseen.commits
    ds.gc()
    assert [each.id for each in ds.log()] == [ds.head, tagged]
    assert datasets.open("ds", "main~2").head == tagged and len(ds.diff("v1").removed) == 10
    for attempt in (
        lambda: datasets.open("ds", middle[:6]),
        lambda: ds.diff("main~1"),
        lambda: ds.merge(middle),
        lambda: stale.tag("late"),
        lambda: stale.checkout("late", create=True),
        lambda: stale.append(person(50)),
        lambda: contents(stale),
    ):
        with pytest.raises(DatasetError, match="has expired"):
            attempt()
    assert not tree("ds/writers") and (list(ds.tags()), list(ds.branches())) == (["v1"], ["main"])
    stale.checkout("main")
    delete(stale, stale[0]["id"])
    assert json.loads(Path(f"ds/commits/{middle}.json").read_text())["format_version"] == 2


def test_commits_of_a_deleted_branch_are_kept_only_by_their_age():
    ds, _ = people()
    ds.checkout("side", create=True)
    side = delete(ds, ds[0]["id"])
    ds.checkout("main")
    ds.delete_branch("side")
    assert ds.expire(keep=1, older_than=timedelta(days=1)).commits == []
    assert ds.expire(keep=99).commits == [side]
    assert len(ds.expire(older_than=0).commits) == 1 and len(ds.log()) == 1


def test_a_merge_whose_base_has_expired_is_refused():
    ds, secret = people()
    ds.checkout("side", create=True)
    ds.append(person(50))
    side = ds.commit("Side")
    ds.checkout("main")
    head = delete(ds, secret)
    writer = datasets.open("ds", "side")
    writer.append(person(51))  # It keeps its commit, but not where that parted from main.
    ds.delete_branch("side")
    ds.expire(keep=1)
    with pytest.raises(DatasetError, match="where the two parted, has expired"):
        ds.merge(side)
    assert datasets.open("ds").head == head
    writer.reset()


def test_branches_that_merged_each_other_can_merge_again():
    ds, secret = people()
    side = datasets.open("ds")
    side.checkout("side", create=True)
    ours, theirs = delete(ds, secret), delete(side, side[0]["id"])
    ds.merge(theirs)
    side.merge(ours)
    side.update(side[0]["id"], blob=b"new")
    side.commit("New")
    erase(ds)
    ds.merge("side")
    assert contents(ds) == contents(side) and len(ds) == 18


@pytest.mark.parametrize(
    "rule",
    [{}, {"keep": 0}, {"keep": 1.5}, {"keep": True}, {"older_than": -1}, {"older_than": "7"}],
    ids=str,
)
def test_a_bad_rule_expires_nothing(rule):
    ds, _ = people("ds", 4)
    with pytest.raises(DatasetError, match=r"keep|older_than"):
        ds.expire(**rule)
    assert len(ds.log()) == 2


def test_the_commands():
    ds, secret = people()
    ds.tag("v1")
    delete(ds, secret)
    assert amlio("dataset", "expire", "ds").status == 2
    assert "would rewrite 3 files" in amlio("dataset", "compact", "ds", "--dry-run").stdout
    assert len(amlio("dataset", "compact", "ds", "--format", "json").json["files"]) == 3
    assert "compact already" in amlio("dataset", "compact", "ds").stdout
    said = amlio("dataset", "expire", "ds", "--keep", "1").stdout
    assert f"tag 'v1' holds old data of 1 sample ({secret}): delete the tag" in said
    amlio("dataset", "tag", "ds", "v1", "--delete")
    found = amlio("dataset", "expire", "ds", "--older-than", "0s", "--format", "json").json
    assert (len(found["commits"]), found["pins"]) == (1, [])
    amlio("dataset", "gc", "ds")
    assert not holding("ds") and amlio("dataset", "verify", "ds").status == 0
    assert "has expired" in amlio("dataset", "diff", "ds").stderr


def test_a_merge_base_that_is_kept_for_a_view_says_to_delete_the_view():
    ds, secret = people("ds")
    ds.checkout("side", create=True)
    ds.update(ds[0]["id"], blob=b"from the side")
    ds.commit("Side")
    ds[:5].save("five")
    ds.checkout("main")
    ds.delete_branch("side")
    delete(ds, secret)
    view, base = erase(ds)
    assert (base.kind, base.name) == ("merge base", "five and main")
    assert base.fix == view.fix and "delete_view('five')" in base.fix
    ds.delete_view("five")
    assert erase(ds) == [] and not holding("ds")
