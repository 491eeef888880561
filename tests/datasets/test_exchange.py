"""Import and export."""

import datetime
import json
import sqlite3
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import webdataset
from pycocotools import mask as masks

from amlio import datasets
from amlio.datasets import DatasetError
from tests.datasets.test_columns import VALUES
from tests.support.cli import amlio, tree, write
from tests.support.media import image, rows, sound

PLAIN = 'id,label,weight,zip,ok,note\n7,cat,1234.5,01234,true,"a, ""b""\nc"\n8,dög,,99501,false,\n'
EXPECTED = [
    {
        "source_id": 7,
        "label": "cat",
        "weight": 1234.5,
        "zip": "01234",
        "ok": True,
        "note": 'a, "b"\nc',
    },
    {"source_id": 8, "label": "dög", "weight": None, "zip": "99501", "ok": False, "note": None},
]


def plain(view):
    return [{name: value for name, value in sample.items() if name != "id"} for sample in view]


def separated(by):
    return PLAIN.replace(",", by).replace(f"a{by} ", "a, ")


@pytest.mark.parametrize(
    ("content", "options"),
    [
        *[(each.encode(), ()) for each in (PLAIN, separated(";"), separated("\t"), separated("|"))],
        *[(PLAIN.encode(each), ()) for each in ("utf-8-sig", "utf-16", "utf-16-be")],
        (PLAIN.replace("\n", "\r\n").encode(), ()),
        (separated(", ").encode(), ()),
        (
            ("\n,,,,,\n" + PLAIN.replace("\n8", "\n\n,,,,,\n  \n-,-,-,-,-,-\n8") + "\n\n").encode(),
            (),
        ),
        (("sep=;\n" + separated(";").replace("1234.5", "1.234,5")).encode(), ()),
        (PLAIN.replace("1234.5", '"1,234.5"').replace("g,,", "g,N/A,").encode(), ()),
        (PLAIN.replace("note\n", "note,,\n").replace("true", "TRUE").encode(), ()),
        (PLAIN.encode("cp1252"), ("--encoding", "cp1252")),
        (("Report\n\n" + PLAIN).encode(), ("--skip-rows", 1)),
    ],
)
def test_a_csv_gives_the_same_however_it_was_saved(content, options):
    result = amlio("dataset", "import", write("t.csv", content), "ds", *options)
    assert result.status == 0, result.stderr
    assert plain(datasets.open("ds")) == EXPECTED


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (PLAIN.encode("cp1252"), "t.csv:4: this is not UTF-8"),
        ("Report\n" + PLAIN, "--skip-rows"),
        ("Report,,,,,\n" + PLAIN, "--skip-rows"),
        (PLAIN + "9,owl\n", "t.csv:5: this row has 2 fields"),
        (PLAIN + '9,"owl,1,1,true,x\n', "t.csv:5: a quote"),
        ("a;b\n1,234;x\n", "--decimal"),
        ("a;b\n1,5;x\n2.5;y\n", "another decimal mark"),
        ("n\n1\n2\n3\n4\n5 kg\n", "t.csv:6: '5 kg' is no number"),
        ("a,A\n1,2\n", "two columns"),
        ("1,2\n3,4\n", "column names"),
        ("a,b;c\n1,2;3\n", "--separator"),
        ("", "empty"),
        ("name\nab\0c\n", "t.csv:2: this line holds a NUL"),
        (b"PK\x03\x04", "Excel"),
        ("image\ngone.jpg\n", "t.csv:2, column 'image': cannot read"),
    ],
)
def test_a_csv_that_could_be_misread_is_refused_with_the_cause(content, said):
    result = amlio("dataset", "import", write("t.csv", content), "ds")
    assert result.status == 1 and said in result.stderr and tree("ds") == {}


def test_a_csv_names_files_and_the_user_names_types():
    write("data/pictures/a.jpg", image())
    write("data/t.csv", 'photo,far,v,n\npictures/a.jpg,pictures/a.jpg,"[1, 2]",3\n')
    types = {"photo": "image", "far": "link:image", "v": "embedding", "n": "label"}
    sample = datasets.import_from("data/t.csv", "ds", columns=types)[0]
    assert sample.raw("photo") == sample.raw("far") == image()
    assert (list(sample["v"]), sample["n"]) == ([1, 2], "3")
    for options, said in (
        ({"columns": {"foto": "image"}}, "'photo'"),
        ({"table": "t"}, "not for csv"),
    ):
        with pytest.raises(DatasetError, match=said):
            datasets.import_from("data/t.csv", "other", **options)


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


def test_parquet_that_others_wrote():
    table = {
        "picture": [{"bytes": image(), "path": "a.jpg"}],
        "label": pa.array(["cat"]).dictionary_encode(),
        "at": pa.array([datetime.datetime(2026, 1, 2)], pa.timestamp("ns")),
        "v": pa.array([[1, 2]], pa.list_(pa.float32(), 2)),
        "tags": [["a", "b"]],
    }
    pq.write_table(pa.table(table), "t.parquet")
    ds = datasets.import_from("t.parquet", "ds")
    assert [c.type for c in ds.columns.values()][1:] == [
        "image",
        "label",
        "text",
        "embedding",
        "json",
    ]
    assert rows(ds, "at", "tags") == [("2026-01-02T00:00:00", ["a", "b"])]
    write("cut.parquet", Path("t.parquet").read_bytes()[:-20])
    assert "cut.parquet" in amlio("dataset", "import", "cut.parquet", "other").stderr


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


@pytest.fixture
def coco():
    corner = np.zeros((12, 16), np.uint8, order="F")
    corner[:2, :3] = 1
    packed_runs = {"size": [12, 16], "counts": masks.encode(corner)["counts"].decode()}
    shapes = ([[0, 0, 8, 0, 8, 6, 0, 6]], packed_runs, {"size": [12, 16], "counts": [180, 12]})
    for name in "ab":
        write(f"coco/val2017/{name}.jpg", image())
    return {
        "images": [
            {"id": n, "file_name": f"{x}.jpg", "height": 12, "width": 16}
            for n, x in ((5, "a"), (6, "b"))
        ],
        "categories": [{"id": 90, "name": "owl"}, {"id": 3, "name": "cat"}],
        "annotations": [
            {
                "id": n,
                "image_id": 5,
                "category_id": 3,
                "bbox": [n, 0, 8, 6.1],
                "segmentation": shape,
            }
            for n, shape in enumerate(shapes)
        ],
    }


def test_coco(coco):
    coco["images"][0] |= {"height": 12.0, "width": "16"}
    path = write("coco/annotations/instances_val2017.json", json.dumps(coco))
    ds = datasets.import_from(path, "ds")
    assert rows(ds, "source_id", "labels") == [(5, ["cat"] * 3), (6, [])]
    assert ds[0]["boxes"][2].tolist() == [2, 0, 8, 6.1] and ds.classes("labels") == ["owl", "cat"]
    assert np.bincount(ds[0]["mask"].ravel()).tolist() == [132, 42, 6, 12]
    assert ds[0]["annotations"][1] == {"id": 1} and ds[1]["boxes"].shape == (0, 4)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"category_id": 4}, "category '4'"),
        ({"image_id": 9}, "image '9'"),
        ({"bbox": [1, 2]}, "image '5'"),
        ({"segmentation": {"size": [12, 16], "counts": [500, 500]}}, "image '5'"),
    ],
)
def test_bad_coco_is_named(coco, change, said):
    coco["annotations"][0] |= change
    result = amlio(
        "dataset", "import", write("a.json", json.dumps(coco)), "ds", "--images", "coco/val2017"
    )
    assert result.status == 1 and said in result.stderr


def test_a_category_without_a_name_is_refused(coco):
    coco["categories"][0]["name"] = None
    with pytest.raises(DatasetError, match="category '90' has no name"):
        datasets.import_from(write("a.json", json.dumps(coco)), "ds", images="coco/val2017")


def test_a_database():
    with sqlite3.connect("my data.db") as database:
        database.execute('CREATE TABLE "a;b" (id INTEGER, label TEXT, w, photo BLOB)')
        database.executemany(
            'INSERT INTO "a;b" VALUES (?, ?, ?, ?)', [(1, "cat", 1, image()), (2, None, 2.5, None)]
        )
    database.close()
    ds = datasets.import_from("my data.db", "ds", columns={"photo": "image"})
    assert rows(ds, "source_id", "label", "w") == [(1, "cat", 1.0), (2, None, 2.5)]
    assert ds[0].raw("photo") == image()
    select = """SELECT w FROM "a;b" WHERE label LIKE '%a%' AND ':x' = ':x'"""
    assert datasets.import_from("sqlite:///my data.db", "some", select=select)["w"] == [1]
    before = Path("my data.db").read_bytes()
    for arguments, said in (
        (("my data.db", "x", "--table", "ab"), "did you mean 'a;b'"),
        (("my data.db", "x", "--select", 'DELETE FROM "a;b"'), "readonly"),
        (("gone.db", "x"), "No such file"),
        (("mssql+pyodbc://me:hunter2@127.0.0.1/db", "x"), "pyodbc"),
    ):
        result = amlio("dataset", "import", *arguments)
        assert result.status == 1 and said in result.stderr and "hunter2" not in result.stderr
    assert Path("my data.db").read_bytes() == before and not Path("gone.db").exists()
