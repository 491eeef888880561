"""Importing and exporting WebDataset shards."""

import io
import tarfile
from pathlib import Path

import numpy as np
import pytest
import webdataset

from amlio import datasets
from amlio.datasets import DatasetError
from tests.support.cli import amlio, write
from tests.support.media import image, rows


def test_shards_that_webdataset_wrote():
    for shard in range(2):
        with webdataset.TarWriter(f"train-0{shard}.tar") as writer:
            fields = {
                "jpg": image(shard),
                "cls": shard,
                "json": {"a": 1},
                "seg.png": image(0, "PNG"),
            }
            writer.write(
                {"__key__": f"../dir/s{shard}", **fields} | ({"txt": "hi"} if shard else {})
            )
    ds = datasets.import_from("train-{00..01}.tar", "ds", columns={"seg": "mask"})
    assert rows(ds, "key", "label", "json", "text") == [
        ("../dir/s0", "0", {"a": 1}, None),
        ("../dir/s1", "1", {"a": 1}, "hi"),
    ]
    assert ds[1].raw("image") == image(1)
    for size in (1024, 3000):
        write("cut.tar", Path("train-00.tar").read_bytes()[:size])
        assert "cut.tar" in amlio("dataset", "import", "cut.tar", "other").stderr


JPG, PNG = image(), image(0, "PNG")


def shard(members, name="a.tar"):
    """Each member is its name and its bytes, or its name, its type and where it links to."""
    with tarfile.open(name, "w:gz" if name.endswith("gz") else "w") as tar:
        for member, *content in members:
            entry = tarfile.TarInfo(member)
            if len(content) == 2:
                entry.type, entry.linkname = content
                tar.addfile(entry)
            else:
                entry.size = len(content[0])
                tar.addfile(entry, io.BytesIO(content[0]))
    return name


def imported(source, *options):
    result = amlio("dataset", "import", source, "ds", *options)
    assert result.status == 0, result.stderr
    return datasets.open("ds"), result.stderr


def files(ds, column):
    return [sample.raw(column) for sample in ds]


def test_a_field_has_one_column_whatever_the_order_and_the_other_members():
    shard([("0.png", PNG)], "a.tar")
    shard([("1.png", PNG), ("1.jpg", JPG), ("1.class", b"owl"), ("1.cls", b"cat")], "b.tar")
    shard([("2.jpeg", JPG), ("2.png", PNG), ("2.class", b"elk")], "c.tar")
    ds, _ = imported("*.tar")
    assert files(ds, "image") == [None, JPG, JPG] and files(ds, "png") == [PNG] * 3
    assert rows(ds, "label", "class") == [(None, None), ("cat", "owl"), (None, "elk")]


def test_images_of_several_formats_share_a_column_if_each_sample_has_one():
    ds, said = imported(shard([("0.png", PNG), ("1.JPG", JPG)]))
    assert list(ds.columns) == ["id", "key", "image"] and not said
    assert files(ds, "image") == [PNG, JPG]


def test_no_field_takes_the_place_of_another():
    members = [("0.key", b"a"), ("0.key.txt", b"b"), ("0.x.txt", b"c"), ("1.x.png", PNG)]
    ds, said = imported(shard(members))
    assert rows(ds, "key", "key_2", "key.txt", "x.txt")[0] == ("0", b"a", "b", "c")
    assert files(ds, "x") == [None, PNG] and "'key_2'" in said


@pytest.mark.parametrize("name", ["a.tar", "a.tar.gz"])
def test_members_that_lie_apart_are_one_sample(name):
    members = [("0.jpg", JPG), ("1.png", PNG), ("0.txt", b"zero"), ("1.txt", b"one")]
    ds, _ = imported(shard(members, name))
    assert rows(ds, "key", "text") == [("0", "zero"), ("1", "one")]
    assert files(ds, "image") == [JPG, PNG]


def test_a_key_that_is_used_again_gives_another_sample():
    ds, said = imported(shard([("0.txt", b"a"), ("1.txt", b"b"), ("0.txt", b"c")]))
    assert ds["text"] == ["a", "b", "c"] and "1 sample apart" in said


def test_what_is_skipped_is_named():
    members = [
        ("0.txt", b"a"),
        ("1.txt", tarfile.LNKTYPE, "0.txt"),
        ("2.txt", tarfile.SYMTYPE, "elsewhere"),
        ("README", b""),
    ]
    write("in/more/notes.md")
    shard(members, "in/a.tar")
    ds, said = imported("in")
    assert rows(ds, "key", "text") == [("0", "a"), ("1", "a")]
    assert all(name in said for name in ("'2.txt'", "'README'", "'more'"))


def test_shards_that_would_lose_a_member_are_refused():
    shard([("0.txt", b"a"), ("0.TXT", b"b")], "twice.tar")
    write("joined.tar", Path(shard([("0.txt", b"a")])).read_bytes() * 2)
    for name, said in (("twice.tar", "two different members"), ("joined.tar", "after its end")):
        with pytest.raises(DatasetError, match=said):
            datasets.import_from(name, "ds")


def test_shards_of_several_splits_are_told_apart():
    for name in ("pets-train-00.tar", "pets-train-01.tar", "pets-val-00.tar"):
        shard([(f"{name[:-4]}.txt", b"")], name)
    assert imported("pets-*.tar")[0]["split"] == ["train", "train", "val"]


ODD_VALUES = {
    "float": [np.inf, -np.inf, np.nan, -0.0, None],
    "int": [2**63 - 1, -(2**63), 2**53 + 1, 0, None],
    "json": [{"a": [np.inf, None]}, 10**30, "null", np.nan, None],
    "embedding": [[np.inf, 0.1], [np.nan, -np.inf], [0, 1e-40], [1, 2], None],
    "text": ["", " a\r\n", "NaN", "\ufeff\0", None],
    "labels": [[], ["b", "a", "b"], [""], ["a"], None],
    "file": [b"", b"\0", b"{}", b"a", None],
}


@pytest.mark.parametrize("name", ["shards", "out.parquet"])
@pytest.mark.parametrize("length", [5, 0])
def test_an_export_gives_every_value_back(name, length):
    ds = datasets.create("ds", {kind: kind for kind in ODD_VALUES})
    ds.extend({kind: values[n] for kind, values in ODD_VALUES.items()} for n in range(length))
    ds.commit("Fill")
    ds.export(name)
    back = datasets.import_from(name, "back")
    for column in ODD_VALUES:
        np.testing.assert_equal(back[column], ds[column])
        assert back.columns[column] == ds.columns[column]


def test_an_export_keeps_columns_apart_that_are_named_like_members():
    pictures = {"Jpg": JPG, "json": PNG, "cls": image(1), "0": image(2), "a.b": image(3)}
    ds = datasets.create("first", dict.fromkeys(pictures, "image") | {"key": "text"})
    ds.add_column("far", "link:image")
    ds.append(**pictures, key="k", far=write("far.jpg", image(4)))
    ds.commit("One")
    ds.export("out")
    back, _ = imported("out", "--column", "Jpg=file")
    assert {name: back[0].raw(name) for name in pictures} == pictures
    assert back[0].raw("far") == image(4) and back["key"] == ["k"]


def test_webdataset_reads_infinity_and_the_number_of_the_class():
    ds = datasets.create(
        "ds", {"label": datasets.Column("label", classes=("z", "a")), "f": "float"}
    )
    ds.append(label="a", f=np.inf)
    ds.commit("One")
    ds.export("out")
    (read,) = webdataset.WebDataset("out/shard-000000.tar", shardshuffle=False).decode()
    assert (read["cls"], read["json"]["f"]) == (1, np.inf)
