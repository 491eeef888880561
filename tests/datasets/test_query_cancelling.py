"""Stopping a query from another thread."""

import threading

import pytest

from amlio.datasets.query.cancelling import Cancellation, QueryCancelled
from amlio.datasets.query.engine import run_query

ENDLESS = "SELECT SUM(hash(a.range + b.range)) FROM range(10000000) a, range(10000000) b"


def run(ds, sql, cancellation, **functions):
    return run_query(ds[:]._index, sql, None, functions, {}, 0, cancellation=cancellation)


def test_a_query_that_is_not_cancelled_gives_its_rows(packed):
    assert len(run(packed, "FROM dataset", Cancellation())) == len(packed)


def test_a_query_can_be_cancelled_before_it_starts(packed):
    cancellation = Cancellation()
    cancellation.cancel()
    with pytest.raises(QueryCancelled):
        run(packed, ENDLESS, cancellation)


@pytest.mark.parametrize("delay", [0.001, 0.02, 0.3])
def test_endless_sql_is_interrupted(packed, delay):
    cancellation = Cancellation()
    threading.Timer(delay, cancellation.cancel).start()
    with pytest.raises(QueryCancelled):
        run(packed, ENDLESS, cancellation)


def test_no_further_image_is_computed(packed):
    cancellation, seen = Cancellation(), []

    def look(image):
        seen.append(image)
        cancellation.cancel()
        return 1.0

    with pytest.raises(QueryCancelled):
        run(packed, "SELECT look(image) FROM dataset", cancellation, look=look)
    assert len(seen) == 1
