"""Exports, and importing them again."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import webdataset

from amlio import datasets
from tests.datasets.test_columns import VALUES
from tests.support.cli import amlio
from tests.support.media import image, sound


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
