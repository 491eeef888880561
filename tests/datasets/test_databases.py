"""Importing from a database."""

import sqlite3
from pathlib import Path

from amlio import datasets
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
