"""The user's own ids survive every copy."""

import pytest

from amlio import datasets
from tests.support.cli import write
from tests.support.media import rows


@pytest.fixture
def ds():
    return datasets.import_from(write("a.csv", "id,x\n397133,a\n37777,b\n"), "ds")


@pytest.mark.parametrize(
    "copy",
    [
        lambda view, to: view.materialize(to),
        lambda view, to: view.transform(dict, into=to, workers=0),
    ],
)
def test_each_copy_keeps_the_earlier_ids(ds, copy, capfd):
    once = copy(ds[::-1], "once")
    assert rows(once, "source_id", "source_id_2") == [(1, 37777), (0, 397133)]
    assert "'source_id' is called 'source_id_2'" in capfd.readouterr().err
    twice = copy(once, "twice")
    assert rows(twice, "source_id", "source_id_2", "source_id_3") == [(0, 37777, 1), (1, 397133, 0)]


@pytest.mark.parametrize(("dropped", "kept"), [("id", [397133, 37777]), ("source_id", [0, 1])])
def test_dropping_one_id_leaves_the_other(ds, dropped, kept):
    new = ds.transform(dict, into="new", drop=[dropped], workers=0)
    assert new["source_id"] == kept and "source_id_2" not in new.columns


def test_exports_can_be_imported_again_and_again(ds):
    for n in range(3):
        ds.export(f"{n}.parquet")
        ds = datasets.import_from(f"{n}.parquet", f"back{n}")
    assert ds["source_id"] == [397133, 37777] and ds["source_id_4"] == [0, 1]


def test_an_id_that_a_transform_gives_is_not_dropped_in_silence(ds):
    with pytest.warns(UserWarning, match="under another name"):
        ds.transform(lambda sample: {"id": f"mine-{sample['x']}"}, workers=0)
