"""Importing WebDataset shards."""

from pathlib import Path

import webdataset

from amlio import datasets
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
