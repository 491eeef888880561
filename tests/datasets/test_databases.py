"""Importing from a database."""

import math
import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest

from amlio import datasets
from amlio.datasets import DatasetError
from amlio.datasets.exchange.database_columns import DatabaseColumn
from amlio.datasets.exchange.notes import Notes
from tests.support.cli import amlio
from tests.support.media import image, rows


def test_a_database():
    with sqlite3.connect("my data.db") as database:
        database.execute('CREATE TABLE "a;b" (id INTEGER, label TEXT, w, photo BLOB)')
        database.executemany(
            'INSERT INTO "a;b" VALUES (?, ?, ?, ?)', [(1, "cat", 1, image()), (2, None, 2.5, None)]
        )
    database.close()
    ds = datasets.import_from("my data.db", "ds", columns={"photo": "image"})
    assert rows(ds, "source_id", "label", "w") == [(1, "cat", 1.0), (2, None, 2.5)]
    assert ds[0].raw("photo") == image()
    select = """SELECT w FROM "a;b" WHERE label LIKE '%a%' AND ':x' = ':x'"""
    assert datasets.import_from("sqlite:///my data.db", "some", select=select)["w"] == [1]
    before = Path("my data.db").read_bytes()
    for arguments, said in (
        (("my data.db", "x", "--table", "ab"), "did you mean 'a;b'"),
        (("my data.db", "x", "--select", 'DELETE FROM "a;b"'), "readonly"),
        (("gone.db", "x"), "No such file"),
        (("mssql+pyodbc://me:hunter2@127.0.0.1/db", "x"), "pyodbc"),
    ):
        result = amlio("dataset", "import", *arguments)
        assert result.status == 1 and said in result.stderr and "hunter2" not in result.stderr
    assert Path("my data.db").read_bytes() == before and not Path("gone.db").exists()


def table_of(column, values):
    with closing(sqlite3.connect("t.db")) as database, database:
        database.execute(f'CREATE TABLE "100% t" ({column})')
        database.executemany('INSERT INTO "100% t" VALUES (?)', [(value,) for value in values])
    return "t.db"


@pytest.mark.parametrize(
    ("column", "stored", "kind", "expected"),
    [
        ("x BOOLEAN", [1, 0, None], "bool", [True, False, None]),
        ("x BOOLEAN", ["false", "f", "true"], "text", None),
        ("x BOOLEAN", [0, 1, 2], "int", None),
        ("x NUMERIC", [1.5e-12, 0.123456789012345, 2], "float", None),
        ("x DECIMAL(10, 2)", [1.005, 2], "float", None),
        ("x DECIMAL(10, 2)", [1, 2], "float", None),
        ("x DECIMAL(10, 0)", [1, 2], "int", None),
        ("x NUMERIC", [2**53 + 1, 2], "int", None),
        ("x REAL", [math.inf, -math.inf], "float", None),
        ("x DATETIME", ["2026-01-02 03:04:05.000000"], "text", ["2026-01-02T03:04:05"]),
        ("x DATETIME", ["2026-01-02 03:04:05.123456789", "soon"], "text", None),
        ("x DATETIME", [1767323045], "int", None),
        ("x DATE", ["2026-01-02", "2/1/2026"], "text", None),
        ("x TIME", ["03:04:05.000000"], "text", ["03:04:05"]),
        ("x JSON", ['{"a": [1]}', '"b"', 3], "json", [{"a": [1]}, "b", 3]),
        ("x JSON", ['{"a": 1}', "{oops"], "text", None),
        ("x BLOB", [b"\0\xff", None], "file", None),
        ("label", [7, 0, None], "label", ["7", "0", None]),
        ("label NUMERIC", [1, 0], "label", ["1", "0"]),
        ("label REAL", [1.0, 0.0], "label", ["1", "0"]),
        ("label", [3.8, 1], "float", None),
        ("label", [-1, 1.0], "int", None),
        ("label", [100_000, 1], "int", None),
        ("label TEXT", ["cat", "NA", "1.5"], "label", None),
        ("label TEXT", ["01", "00"], "label", None),
    ],
)
def test_a_table_and_a_select_give_the_true_values(column, stored, kind, expected, capfd):
    source, name = table_of(column, stored), column.split()[0]
    for place, options in enumerate(({}, {"select": 'SELECT * FROM "100% t";'})):
        ds = datasets.import_from(source, f"ds{place}", **options)
        assert (ds.columns[name].type, ds[name]) == (kind, expected or stored)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("column", "stored", "expected", "said"),
    [
        ("x", [0.5, 2**53 + 1], ["0.5", "9007199254740993"], "would lose digits"),
        ("x", [1, 2.5, "n/a"], ["1", "2.5", "n/a"], "mixed types"),
        (
            "label TEXT",
            ["1", "NA", "0.0"],
            ["1", None, "0"],
            "None among the numbers of 'label': 'NA'",
        ),
        ("label TEXT", ["3.8", "-1"], [3.8, -1.0], "as numbers, not classes"),
        ("label TEXT", ["1.1", "1.10"], ["1.1", "1.10"], "as names"),
    ],
)
def test_a_change_of_type_is_named(column, stored, expected, said):
    result = amlio("dataset", "import", table_of(column, stored), "ds")
    assert said in result.stderr and datasets.open("ds")[column.split()[0]] == expected


@pytest.mark.parametrize(("early", "last", "kind"), [(1, 2.5, "float"), (None, 7, "int")])
def test_the_last_row_counts_for_the_type(early, last, kind):
    ds = datasets.import_from(table_of("x", [early] * 10_001 + [last]), "ds")
    assert (ds.columns["x"].type, ds["x"][-2:]) == (kind, [early, last])


def test_the_user_may_choose_to_round():
    source = table_of("x", [0.5, 2**53 + 1])
    assert datasets.import_from(source, "ds", columns={"x": "float"})["x"] == [0.5, 2.0**53]


def test_a_blob_among_text_is_refused():
    with pytest.raises(DatasetError, match="row 2: the column 'x' holds a BLOB"):
        datasets.import_from(table_of("x", ["a", b"b"]), "ds")


def test_the_users_type_wins_over_the_declared_one():
    source = table_of("x BOOLEAN", [0, 1])
    assert datasets.import_from(source, "ds", columns={"x": "int"})["x"] == [0, 1]


@pytest.mark.parametrize(
    ("stored", "kind", "expected"),
    [
        ([Decimal("19.90"), Decimal("Infinity")], "float", [19.9, math.inf]),
        ([Decimal("9007199254740993")], "int", [2**53 + 1]),
        ([Decimal("0.12345678901234567890")], "text", ["0.12345678901234567890"]),
        ([Decimal("1E+20"), Decimal("1")], "text", ["100000000000000000000", "1"]),
        (
            [[Decimal("0.5"), Decimal("1.00000000000000001")]],
            "json",
            [[0.5, "1.00000000000000001"]],
        ),
    ],
)
def test_the_decimals_of_other_databases_keep_their_digits(stored, kind, expected):
    column = DatabaseColumn("x", "", None, Notes())
    column.survey(1, stored)
    assert column.settle().type == kind
    assert [column.value(value) for value in stored] == expected


def test_sqlites_json_can_be_an_array():
    table_of("x JSON", ["[1, 2]"])
    assert datasets.import_from("t.db", "ds", columns={"x": "array"})[0]["x"].tolist() == [1, 2]
