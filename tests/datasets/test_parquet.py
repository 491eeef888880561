"""Importing Parquet."""

import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from amlio import datasets
from tests.support.cli import amlio, write
from tests.support.media import image, rows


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
