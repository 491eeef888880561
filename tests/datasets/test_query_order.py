"""The same query and seed give the same rows in the same order, however they are stored."""

import json
import shutil
import subprocess
import sys
from collections import Counter

import pytest

from amlio import datasets

# More than the 122,880 rows that DuckDB gives to one thread.
COUNT, GROUPS = 130_000, 1000
ROWS = range(COUNT)
SOME = [1, 5, 7, 9, 11, 13, 17, 300]
BY_CHANCE = [
    "SELECT id FROM dataset ORDER BY RANDOM() LIMIT 50",
    "SELECT id FROM dataset WHERE g % 7 < 5 AND RANDOM() < 0.01 AND id::TEXT LIKE '%1%'",
    "SELECT id FROM dataset QUALIFY ROW_NUMBER() OVER (PARTITION BY g % 9 ORDER BY RANDOM()) < 3",
    "SELECT id FROM dataset USING SAMPLE 50",
    "SELECT id FROM dataset USING SAMPLE 0.1%",
    "SELECT g AS id FROM dataset GROUP BY g ORDER BY WEIGHTED(COUNT(*)) LIMIT 50",
]
OTHERS = [
    "SELECT SUM(1 / (id + 1)) AS id FROM dataset",
    "SELECT id % 5000 AS id FROM dataset EXCEPT SELECT g FROM dataset",
]


def group(row):
    return row * 7919 % GROUPS


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    place = tmp_path_factory.mktemp("order") / "ds"
    ds = datasets.create(place, {"g": "int"})
    ds.extend({"g": group(row)} for row in ROWS)
    ds.commit("Fill")
    return place


def in_groups(wanted):
    return [row for row in ROWS if group(row) in wanted]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT DISTINCT ON (g) id FROM dataset", lambda: ROWS[:GROUPS]),
        ("SELECT DISTINCT g FROM dataset", lambda: map(group, ROWS[:GROUPS])),
        ("SELECT LAST(id) FROM dataset GROUP BY g", lambda: ROWS[-GROUPS:]),
        ("SELECT LIST(id) FROM dataset GROUP BY g LIMIT 1", lambda: [in_groups([0])]),
        ("SELECT id FROM dataset ORDER BY g LIMIT 200", lambda: sorted(ROWS, key=group)[:200]),
        (f"SELECT id FROM dataset WHERE g IN {tuple(SOME)}", lambda: in_groups(SOME)),
        (f"SELECT id FROM dataset WHERE g IN {tuple(range(60))}", lambda: in_groups(range(60))),
        (f"SELECT id FROM dataset WHERE g = ANY({SOME})", lambda: in_groups(SOME)),
        (
            "SELECT id FROM dataset WHERE id IN (SELECT MAX(id) FROM dataset GROUP BY g)",
            lambda: ROWS[-GROUPS:],
        ),
        (
            "SELECT id FROM dataset QUALIFY ROW_NUMBER() OVER (PARTITION BY g) <= 2",
            lambda: ROWS[: 2 * GROUPS],
        ),
        (
            "SELECT b.id FROM dataset a JOIN dataset b USING (g) WHERE a.id < 2",
            lambda: in_groups([0]) + in_groups([group(1)]),
        ),
    ],
)
def test_what_a_query_leaves_open_follows_the_stored_order(place, sql, expected):
    view = datasets.open(place).query(sql)
    [name] = view.columns
    assert view[name] == list(expected())


def test_ties_keep_their_order_across_files_patches_and_uncommitted_rows(place):
    ds = datasets.open(shutil.copytree(place, "ds"))
    ds.update(60_001, g=0)
    ds.commit("Patch")
    added = ds.append(g=0)
    expected = [*sorted([*in_groups([0]), 60_001]), added]
    assert ds.query("FROM dataset ORDER BY g")["id"][: len(expected)] == expected
    assert ds.query("FROM dataset WHERE g < 9 ORDER BY g LIMIT 132")["id"] == expected
    ds.reset()


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (
            "SELECT MAX(id) AS v FROM dataset GROUP BY g UNION ALL SELECT DISTINCT 9 FROM dataset",
            [0, 1, 9],
        ),
        (
            "SELECT DISTINCT id AS v FROM dataset EXCEPT SELECT DISTINCT id * 2 FROM dataset",
            [1],
        ),
        (
            'SELECT to_json("T") AS v FROM (SELECT id FROM dataset) "T", range(1)',
            ['{"id":0}', '{"id":1}'],
        ),
        ("SELECT (SELECT t) AS v FROM (SELECT id FROM dataset) t", [{"id": 0}, {"id": 1}]),
    ],
)
def test_the_numbering_of_rows_does_not_show(place, sql, expected):
    assert datasets.open(place)[:2].query(sql)["v"] == expected


def test_breaking_ties_changes_no_window(place):
    sql = """SELECT RANK() OVER (ORDER BY id // 2) AS rank, SUM(id) OVER (ORDER BY id // 2) AS sum,
        ROW_NUMBER(ORDER BY id DESC) OVER (ORDER BY id // 2) AS place FROM dataset"""
    view = datasets.open(place)[:4].query(sql)
    assert (view["rank"], view["sum"], view["place"]) == ([1, 1, 3, 3], [1, 1, 6, 6], [2, 1, 2, 1])


def test_another_process_gives_the_same_rows(place):
    queries = BY_CHANCE + OTHERS
    script = """
import json, sys
from amlio import datasets
ds = datasets.open(sys.argv[1])
print(json.dumps([ds.query(sql, seed=3)["id"] for sql in sys.argv[2:]]))
"""
    printed = subprocess.check_output([sys.executable, "-c", script, place, *queries])
    stored = datasets.open(place)
    assert [stored.query(sql, seed=3)["id"] for sql in queries] == json.loads(printed)


@pytest.mark.parametrize("sql", OTHERS)
def test_a_copy_in_memory_gives_the_same_rows_if_nothing_is_drawn(place, sql):
    stored = datasets.open(place)
    assert stored.query("FROM dataset").query(sql)["id"] == stored.query(sql)["id"]


@pytest.mark.parametrize("sql", BY_CHANCE)
def test_another_seed_gives_other_rows(place, sql):
    stored = datasets.open(place)
    assert stored.query(sql, seed=3)["id"] != stored.query(sql, seed=4)["id"]


def test_a_percentage_is_drawn_row_by_row(place):
    drawn = datasets.open(place)[:2000].query("FROM dataset USING SAMPLE 50%")["id"]
    assert all(200 < count < 300 for count in Counter(row // 500 for row in drawn).values())
    assert 900 < len(drawn) < 1100
