"""Rows that a draft takes a table at a time."""

import numpy as np
import pyarrow as pa
import pytest

from amlio import datasets
from amlio.datasets import DatasetError
from amlio.datasets.format.segments import MOST_BYTES


def segments(ds):
    return ds._record.samples


def test_a_few_long_rows_make_no_huge_segment():
    lengths = [2**20] * 12 + [1] * 5000
    offsets = np.cumsum([0, *lengths], dtype=np.int32)
    tokens = pa.ListArray.from_arrays(offsets, np.zeros(offsets[-1], np.int32))
    ds = datasets.create("ds", {"tokens": "tokens"})
    ds._changing().put_table(pa.table({"tokens": tokens}))
    ds.commit("Uneven")
    assert len(ds) == len(lengths) and len(segments(ds)) == 4
    assert max(each.index_bytes for each in segments(ds)) <= MOST_BYTES


def test_small_tables_are_joined_and_keep_their_order_among_single_rows():
    ds = datasets.create("ds", {"n": "int"})
    ds.append(n=0)
    for start in range(1, 41, 2):
        ds._changing().put_table(pa.table({"n": [start, start + 1]}))
    ds.append(n=41)
    assert ds["n"] == list(range(42))
    ds.commit("Many")
    assert ds["n"] == list(range(42))
    assert [each.rows for each in segments(ds)] == [1, 40, 1]


def test_a_table_that_is_refused_or_empty_leaves_no_trace():
    ds = datasets.create("ds", {"label": "label"})
    before = ds.head
    with pytest.raises(DatasetError, match="no column 'other'"):
        ds._changing().put_table(pa.table({"label": ["cat"], "other": [1]}))
    ds._changing().put_table(pa.table({"label": pa.array([], pa.string())}))
    assert (len(ds), ds.classes(), ds.commit("Nothing")) == (0, [], before)


def test_one_dict_is_refused_with_both_ways_out():
    ds = datasets.create("ds", {"a": "int"})
    with pytest.raises(DatasetError, match="not one dict") as refused:
        ds.extend({"a": [1, 2]})
    assert "append" in refused.value.hint and "pyarrow.table" in refused.value.hint
