"""What a table brings with it besides its values: class numbers, an index and types."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from amlio import datasets
from amlio.datasets import Column, DatasetError


def labelled(location, classes):
    return datasets.create(location, {"label": Column("label", classes=classes)})


@pytest.mark.parametrize("form", ["table", "stream", "frame"])
def test_class_numbers_come_along_unless_the_column_has_others(form):
    if form == "frame":
        pytest.importorskip("pandas")
    source = labelled("source", ["z", "unused", "a"])
    source.extend([{"label": "a"}, {"label": "z"}])
    source.commit("Add")
    forms = {
        "table": source.to_arrow,
        "stream": lambda: source.to_arrow().to_reader(),
        "frame": source.to_pandas,
    }
    for own, expected in (([], source.classes()), (["z"], source.classes()), (["a"], ["a", "z"])):
        ds = labelled(f"ds{own}", own)
        ds.extend(forms[form]())
        ds.commit("Add")
        assert datasets.open(f"ds{own}").classes() == expected


def test_a_relabelled_table_brings_no_old_classes():
    source, ds = labelled("source", ["z", "a"]), labelled("ds", [])
    ds.extend(pa.table({"label": ["new"]}, metadata=source.to_arrow().schema.metadata))
    ds.commit("Add")
    assert ds.classes() == ["new"]


def test_a_frame_with_gaps_numbered_columns_and_a_shuffled_index():
    pd = pytest.importorskip("pandas")
    ds = datasets.create("ds", {"0": "int"})
    ds.extend(pd.DataFrame({0: [1, None, -3]}))
    ds.extend(pa.Table.from_pandas(pd.DataFrame({"0": [4, 5, 6, 7]}).iloc[[2, 0, 3]]))
    for unfit in (2.5, 2**53 + 1, float("inf")):
        with pytest.raises(DatasetError, match="row 2 of the table"):
            ds.extend(pd.DataFrame({0: [1, None, unfit]}))
    ds.commit("Add")
    assert ds["0"] == [1, None, -3, 6, 4, 7]


def test_a_schema_gives_the_columns():
    table = pa.table(
        {
            "text": ["a"],
            "kind": pa.array(["z"]).dictionary_encode(),
            "ids": pa.array([[1, 2]], pa.list_(pa.uint16())),
            "vector": pa.array([[0.5]], pa.list_(pa.float32(), 1)),
            "meta": [{"a": 1}],
            "data": [b"x"],
        }
    )
    ds = datasets.create("ds", table.schema)
    ds.extend(table)
    ds.commit("Add")
    kinds = ["int", "text", "label", "tokens", "embedding", "json", "file"]
    assert [column.type for column in ds.columns.values()] == kinds
    assert ds.columns["ids"].dtype == "uint16" and ds[0]["meta"] == {"a": 1}
    computed = ds.query("SELECT *, id + 1 AS next FROM dataset").to_arrow()
    assert datasets.create("copy", computed.schema).columns == ds.columns | {"next": Column("int")}
    for columns in (table, ["text"]):
        with pytest.raises(DatasetError, match="an Arrow table's schema"):
            datasets.create("bad", columns)


def test_a_pattern_is_refused_as_one_but_a_file_may_look_like_it():
    pq.write_table(pa.table({"n": [1]}), "part[0].parquet")
    for pattern in ("part*.parquet", "part-{0..3}.parquet", "*.csv"):
        with pytest.raises(DatasetError, match="takes no pattern"):
            datasets.import_from(pattern, "ds")
    assert datasets.import_from("part[0].parquet", "ds")["n"] == [1]
