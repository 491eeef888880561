"""Differences and merges in columns of tokens."""

import math

import numpy as np
import pytest

from amlio import datasets
from amlio.datasets import Column, MergeConflict


@pytest.mark.parametrize(
    ("dtype", "first", "second"),
    [
        ("uint64", np.uint64([2**63 + 1, 1]), np.uint64([2**63 + 2, 1])),
        ("float32", [math.nan, 0.1], [math.nan, 0.2]),
        ("int32", [], None),
        ("int32", [7], [7, 7]),
    ],
)
def test_tokens_are_equal_only_if_every_number_is(dtype, first, second):
    ds = datasets.create("ds", {"tokens": Column("tokens", dtype=dtype)})
    ids = ds.extend([{"tokens": [5]}] * 2)
    ds.commit("Base")
    for branch, last in (("a", first), ("b", second)):
        ds.checkout("main")
        ds.checkout(branch, create=True)
        ds.update(ids[0], tokens=first)
        ds.update(ids[1], tokens=last)
        ds.commit(branch)
    assert ds.diff("a").changed == {ids[1]: ["tokens"]}
    with pytest.raises(MergeConflict) as caught:
        ds.merge("a")
    assert caught.value.ids == [ids[1]]
