"""What pandas and Arrow objects mean to `extend` and to `transform`."""

import pyarrow as pa
import pytest

from amlio import datasets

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
    photo = Path(write("a.jpg", image()))
    ds.extend(pandas.Series([{"photo": photo, "extra": {"a": 1}}, {"extra": {"b": 2.5}}]))
    ds.commit("Add")
    assert ds["extra"] == [{"a": 1}, {"b": 2.5}] and ds[0].raw("photo") == image()
