"""Exports, and importing them again."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import webdataset

from amlio import datasets
from tests.datasets.test_columns import VALUES
from tests.support.cli import amlio, write
from tests.support.media import class_folders, image, rows, sound


@pytest.mark.parametrize("name", ["out.parquet", "shards"])
def test_an_export_comes_back_whole(name):
    values = VALUES | {"audio": sound(), "embedding": [1, 2], "Odd name.": image()}
    ds = datasets.create(
        "ds", {kind: kind for kind in VALUES} | {"audio": "audio", "Odd name.": "image"}
    )
    ds.extend([values, {}])
    ds.commit("Two")
    assert amlio("dataset", "export", "ds", name).status == 0
    back = datasets.import_from(name, "back")
    assert back["source_id"] == ds["id"]
    for column in values:
        np.testing.assert_equal(back[column], ds[column])
        assert back.columns[column] == ds.columns[column]
    assert amlio("dataset", "export", "ds", name).status == 1


def test_other_programs_read_the_exports(packed):
    cats = ("--query", "SELECT *, MEAN(image) AS m FROM dataset WHERE label = 'dog'")
    for name in ("out.parquet", "shards"):
        assert "10 samples" in amlio("dataset", "export", "ds", name, *cats).stdout
    for row in pq.read_table("out.parquet").to_pylist():
        assert row["image"]["bytes"] == Path("images", row["path"]).read_bytes()
    read = list(webdataset.WebDataset("shards/shard-000000.tar", shardshuffle=False).decode("rgb8"))
    assert len(read) == 10 and read[0]["cls"] == 1 and read[0]["jpg"].mean() == read[0]["json"]["m"]


@pytest.mark.parametrize("name", ["out.parquet", "shards"])
def test_classes_keep_their_numbers_even_in_an_export_that_lacks_some(name):
    columns = {
        "label": datasets.Column("label", classes=["z", "unused", "a"]),
        "stars": datasets.Column("label", classes=["5", "3"]),
        "digit": "label",
        "tags": datasets.Column("labels", classes=["y", "x"]),
    }
    ds = datasets.create("ds", columns)
    ds.extend([{"label": "z"}, {"label": "a", "stars": "3", "digit": "7", "tags": ["x", "x"]}])
    ds.commit("Two")
    ds[1:].export(name)
    back = datasets.import_from(name, "back")
    assert rows(back, *columns) == [("a", "3", "7", ["x", "x"])]
    assert [back.classes(each) for each in columns] == [ds.classes(each) for each in columns]


@pytest.mark.parametrize("name", ["out.parquet", "shards"])
def test_a_plain_file_keeps_its_extension(name):
    write("notes/a.txt", "hello")
    datasets.pack("notes", "ds").query("SELECT id, file FROM dataset").export(name)
    datasets.import_from(name, "back")
    assert amlio("dataset", "unpack", "back", "out").status == 0
    assert Path("out/0.file.txt").read_text() == "hello"


def test_an_export_says_that_links_became_files():
    ds = datasets.create("ds", {"far": "link:image"})
    ds.append(far=write("far.jpg", image()))
    ds.commit("One")
    assert "not their addresses: 'far'" in amlio("dataset", "export", "ds", "out.parquet").stderr
    assert datasets.import_from("out.parquet", "back")[0].raw("far") == image()


def test_an_export_says_that_it_leaves_out_the_other_files(capsys):
    folder = class_folders()
    write(f"{folder}/README.txt", "About these images")
    datasets.pack(folder, "ds").export("out.parquet")
    assert "left out 1 other file, which only `unpack` writes" in capsys.readouterr().err
