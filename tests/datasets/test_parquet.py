"""Importing Parquet."""

import datetime
import json
import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from amlio import datasets
from tests.support.cli import amlio, write
from tests.support.media import image, rows


def parquet(path, columns, metadata=None, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    noted = {key: json.dumps(value) for key, value in (metadata or {}).items()}
    pq.write_table(pa.table(columns).replace_schema_metadata(noted), path, **options)
    return path


def imported(source, *options):
    """The dataset, and the notes."""
    result = amlio("dataset", "import", source, "ds", *options)
    assert result.status == 0, result.stderr
    return datasets.open("ds"), result.stderr


def refused(source):
    result = amlio("dataset", "import", source, "ds")
    assert result.status == 1
    return result.stderr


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


def test_partitions_become_columns():
    table = {"x": [1, 2, 3], "zip": ["007", "a/b c", None], "year": [2020, -1, 2020]}
    pq.write_to_dataset(pa.table(table), "t", partition_cols=["zip", "year"])
    ds, said = imported("t")
    assert sorted(rows(ds, *table)) == list(zip(*table.values(), strict=True)) and said == ""


def test_a_partition_that_the_files_have_too_is_kept_apart_only_if_they_differ():
    parquet("t/same=1/other=a/0.parquet", {"same": [1], "other": ["b"]})
    ds, said = imported("t")
    assert dict(ds[0]) == {"id": 0, "same": 1, "other": "b", "other_2": "a"} and "other_2" in said


def test_files_that_are_skipped_are_named():
    for path in ("t/a.parquet", "t/b.PQ", "t/_temporary/c.parquet"):
        parquet(path, {"x": [path]})
    write("t/_SUCCESS")
    write("t/more.csv")
    ds, said = imported("t")
    assert ds["x"] == ["t/a.parquet", "t/b.PQ"]
    assert "c.parquet" in said and "more.csv" in said and "_SUCCESS" not in said


def test_a_delta_table_with_deleted_rows_is_refused():
    for name in ("old", "new"):
        parquet(f"t/{name}.parquet", {"x": [name]})
    write("t/_delta_log/1.json", '{"remove": {"path": "old.parquet"}}\n')
    assert "deleted or replaced rows" in refused("t")
    Path("t/old.parquet").unlink()
    assert imported("t")[0]["x"] == ["new"]


def test_files_may_differ_in_their_columns_and_types():
    parquet("t/a.parquet", {"n": [1], "code": [7], "late": [None], "only": [True]})
    parquet("t/b.parquet", {"late": [2], "code": ["007"], "n": [0.5]})
    ds, said = imported("t")
    assert rows(ds, "n", "code", "late", "only") == [(1.0, "7", None, True), (0.5, "007", 2, None)]
    assert "disagree on the type, so it became text: 'code'" in said


def test_files_and_text_cannot_share_a_column():
    parquet("t/a.parquet", {"x": [b"a"]})
    parquet("t/b.parquet", {"x": ["a"]})
    assert "'x' holds files in" in refused("t")


LONG = "12345678901234567890.12"


@pytest.mark.parametrize(
    ("array", "expected", "note"),
    [
        (pa.array([np.inf, -np.inf, np.nan, None]), [np.inf, -np.inf, np.nan, None], ""),
        (pa.array([2**63 - 1, None], pa.uint64()), [2**63 - 1, None], ""),
        (pa.array([2**64 - 1], pa.uint64()), [str(2**64 - 1)], "became text"),
        (pa.array([Decimal("1.10")], pa.decimal128(38, 2)), [1.1], ""),
        (pa.array([Decimal(LONG)]), [LONG], "became text"),
        (pa.array([[Decimal(LONG)]]), [[LONG]], "became text"),
        (pa.array([1], pa.timestamp("ns", "UTC")), ["1970-01-01T00:00:00.000000001+00:00"], ""),
        (pa.array([0], pa.timestamp("ms", "Asia/Tokyo")), ["1970-01-01T09:00:00+09:00"], "Tokyo"),
        (pa.array([[1001]], pa.list_(pa.duration("ns"))), [["0:00:00.000001001"]], ""),
        (pa.array([uuid.UUID(int=1).bytes], pa.uuid()), [str(uuid.UUID(int=1))], ""),
        (pa.array([[(1, "a")]], pa.map_(pa.int8(), pa.string())), [[[1, "a"]]], ""),
        (pa.array([{"b": b"x"}, None]), [{"b": "eA=="}, None], "base64"),
        (pa.array([{"bytes": 5, "path": "a"}]), [{"bytes": 5, "path": "a"}], ""),
        (pa.array([[1, None]], pa.list_(pa.float32(), 2)), [[1, None]], ""),
        (pa.array([[0.1]], pa.list_(pa.float64(), 1)), [np.float32([0.1])], "rounded to float32"),
        (pa.array([[1e300]], pa.list_(pa.float64(), 1)), [np.array([1e300])], ""),
        (pa.FixedShapeTensorArray.from_numpy_ndarray(np.array([np.eye(2)])), [np.eye(2)], ""),
    ],
)
def test_a_value_is_kept_or_its_change_is_named(array, expected, note):
    ds, said = imported(parquet("t.parquet", {"x": array}))
    np.testing.assert_equal(ds["x"], expected)
    assert note in said and bool(note) == bool(said)


def test_sparks_times_do_not_wrap_around():
    times = {"at": [datetime.datetime(9999, 12, 31)]}
    parquet("t.parquet", times, use_deprecated_int96_timestamps=True, store_schema=False)
    assert imported("t.parquet")[0]["at"] == ["9999-12-31T00:00:00"]


def test_an_infinite_time_is_refused_with_a_way_out():
    parquet("t.parquet", {"at": pa.array([2**63 - 1], pa.timestamp("us"))})
    assert "NAME=int" in refused("t.parquet")
    assert imported("t.parquet", "--column", "at=int")[0]["at"] == [2**63 - 1]


def test_columns_of_one_name_are_both_kept():
    table = pa.table([[1], [2], [3], [4]], ["a", "a", "A", "__index_level_0__"])
    ds, said = imported(parquet("t.parquet", table))
    assert dict(ds[0]) == {"id": 0, "a": 1, "a_2": 2, "A_3": 3, "index": 4} and "a_2" in said


def test_the_ids_and_the_order_of_categories_that_pandas_notes():
    index = {"kind": "range", "name": "id", "start": 10, "stop": 14, "step": 2}
    columns = [{"field_name": "size", "pandas_type": "categorical"}]
    sizes = pa.DictionaryArray.from_arrays([2, 0], ["small", "medium", "large"])
    noted = {"pandas": {"index_columns": [index], "columns": columns}}
    ds, _ = imported(parquet("t.parquet", {"size": sizes}, noted))
    assert rows(ds, "source_id", "size") == [(10, "large"), (12, "small")]
    assert ds.classes("size") == ["small", "medium", "large"]


def test_a_dictionary_in_the_order_of_the_rows_numbers_no_classes():
    ds, _ = imported(parquet("t.parquet", {"pet": pa.array(["owl", "cat"]).dictionary_encode()}))
    assert ds.classes("pet") == ["cat", "owl"]
