"""What format version 2 wrote opens whole. The fixture is never written again."""

import shutil

import numpy as np
import pytest

from amlio import datasets
from tests.test_stored_formats import FIXTURES, PIXELS

STATE = {
    "format_version": 2,
    "epoch": 0,
    "samples": "268b463d47071ce5",
    "seed": 7,
    "shuffle": True,
    "shuffle_window": 134217728,
}
STEPS = {"step": 2, "batch_size": 2, "world_size": 2, "drop_last": False}
PACKED = {"pack": 4, "tokens": 66, "pad": False}


@pytest.fixture
def ds():
    return datasets.open(shutil.copytree(FIXTURES / "dataset-2", "ds"))


def test_tokens_and_sequences(ds):
    ids = [n for n in range(24) if n != 3]
    assert ds["id"] == ids and ds["file"] == [b"file %d" % n for n in ids]
    assert [row.tolist() for row in ds["ids"]] == [
        list(range(1000 * n, 1000 * n + n % 5 + 1)) for n in ids
    ]
    assert ds[0]["ids"].dtype == np.uint16 and ds.info()["format_version"] == 2
    assert np.array_equal(ds.get(1)["steps"], [PIXELS, PIXELS + 1])
    starts = [row.tolist() for row in ds.view("starts")["start"]]
    assert starts == [[0], [1000, 1001], [2000, 2001]]


def test_a_history_with_expired_commits(ds):
    assert [each.message for each in ds.log()] == ["Add tokens and a sequence", "Compact"]
    assert not ds.verify() and not ds.gc().files
    assert datasets.open("ds", "plain").info()["format_version"] == 1
    with pytest.raises(datasets.DatasetError, match="expired"):
        datasets.open("ds", "main~1")


def test_a_branch_from_before_a_rename_and_a_drop_merges(ds):
    assert ds.diff("plain").columns_renamed == {"name": "label"}
    ds.merge("side")
    assert list(ds.columns) == ["id", "label", "file", "secret", "ids", "steps"]
    assert ds.get(1)["label"] == "elk" and set(ds["secret"]) == {None}


@pytest.mark.parametrize(
    ("saved", "rest"),
    [
        (
            {"elastic": True, "pack": None, "samples_done": 8},
            [[7, 15], [17, 12], [6, 18], [19, 4]],
        ),
        (
            {"elastic": False, **PACKED, **STEPS},
            [
                [[2000, 2001, 2002, 9000], [9001, 9002, 9003, 9004]],
                [[19000, 19001, 19002, 19003], [19004, 11000, 11001, 7000]],
            ],
        ),
        (
            {"elastic": True, **PACKED, "samples_done": 8},
            [
                [[4001, 4002, 4003, 4004], [14001, 14002, 14003, 14004]],
                [[9002, 9003, 9004, 13000], [19002, 19003, 19004, 0]],
            ],
        ),
    ],
    ids=["elastic", "packed", "both"],
)
def test_a_loaders_state_resumes_in_the_same_order(ds, saved, rest):
    column = "ids" if saved["pack"] else "id"
    options = {"elastic": saved["elastic"], "pack": saved["pack"], "columns": [column]}
    loader = ds.loader(2, shuffle=True, rank=1, world_size=2, **options)
    loader.load_state_dict(STATE | saved)
    assert loader.state_dict() == STATE | saved
    assert [batch[column].tolist() for batch in loader] == rest
