"""What pandas and Arrow objects mean to `extend` and to `transform`."""

import pyarrow as pa
import pytest

from amlio import datasets
from amlio.datasets import DatasetError
from tests.support.cli import write
from tests.support.media import image

pandas = pytest.importorskip("pandas")


@pytest.mark.parametrize("dtype", ["string", "category", pandas.ArrowDtype(pa.string())])
def test_a_text_of_a_frame_stays_whole(dtype):
    ds = datasets.create("ds", {"word": "text", "ids": "tokens"})
    words = pandas.Series(["cat", "dog"], dtype=dtype)
    ids = pandas.Series([[1, 2], [3]], dtype=pandas.ArrowDtype(pa.list_(pa.int64())))
    ds.extend(pandas.DataFrame({"word": words, "ids": ids}))
    ds.commit("Add")
    assert ds.to_arrow(["word", "ids"]).to_pydict() == {
        "word": ["cat", "dog"],
        "ids": [[1, 2], [3]],
    }


def test_a_series_of_dicts_is_no_table():
    ds = datasets.create("ds", {"photo": "image", "extra": "json"})
    photo = write("a.jpg", image())
    ds.extend(pandas.Series([{"photo": photo, "extra": {"a": 1}}, {"extra": {"b": 2.5}}]))
    ds.commit("Add")
    assert ds["extra"] == [{"a": 1}, {"b": 2.5}] and ds[0].raw("photo") == image()


@pytest.mark.parametrize("make", [pandas.DataFrame, pa.table, pa.record_batch])
def test_a_transform_does_not_take_a_table_s_columns_for_its_items(make):
    with pytest.raises(DatasetError, match="its columns, and not its rows"):
        datasets.transform(make({"text": ["a", "b"]}), lambda x: {"x": str(x)}, into="ds")
