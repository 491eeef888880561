"""Columns of tokens: storing, importing, exporting and querying them."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from amlio import datasets
from amlio.datasets import Column, DatasetError
from tests.datasets.test_parquet import imported, parquet
from tests.support.cli import amlio, write
from tests.support.media import image

LISTS = [[5, 0, 65535, 7], [], None, [9]]
UINT16 = Column("tokens", dtype="uint16")


def lists(view, name="ids"):
    return [each.tolist() if isinstance(each, np.ndarray) else each for each in view[name]]


def lists_of(values, item):
    return pa.array(values, pa.list_(pa.type_for_alias(item)))


@pytest.fixture
def ds():
    ds = datasets.create("tokens", {"ids": UINT16})
    ds.extend({"ids": each} for each in LISTS)
    ds.commit("Add")
    return ds


@pytest.mark.parametrize("length", [16, 512])
def test_random_tokens_take_little_more_than_their_bytes(length):
    numbers = np.random.default_rng(0).integers(50_000, size=2**18, dtype=np.uint16)
    ds = datasets.create("ds", {"ids": UINT16})
    ds.extend(pa.table({"ids": pa.FixedSizeListArray.from_arrays(numbers, length)}))
    ds.commit("Add")
    stored = sum(file.stat().st_size for file in Path("ds").rglob("*") if file.is_file())
    assert stored < 1.05 * numbers.nbytes
    assert (datasets.open("ds")[-1]["ids"] == numbers[-length:]).all()


@pytest.mark.parametrize(
    ("array", "kind", "dtype", "note"),
    [
        (lists_of(LISTS, "uint16"), "tokens", "uint16", ""),
        (pa.array(LISTS, pa.large_list(pa.int64())), "tokens", "int64", ""),
        (pa.array([[1, 2], [3, 4]], pa.list_(pa.int8(), 2)), "tokens", "int8", ""),
        (lists_of([[1, 2**64 - 1]], "uint64"), "tokens", "uint64", ""),
        (lists_of([[0.1, 1e300], []], "float64"), "tokens", "float64", ""),
        (lists_of([[0.5]], "float16"), "tokens", "float32", "float16 became float32"),
        (lists_of([[1], [2, None]], "int32"), "json", None, "a null among their numbers"),
        (lists_of([[True]], "bool"), "json", None, ""),
        (pa.array([[[1]]]), "json", None, ""),
    ],
)
def test_lists_in_parquet(array, kind, dtype, note):
    ds, said = imported(parquet("t.parquet", {"ids": array}))
    assert ds.columns["ids"] == Column(kind, dtype=dtype) and lists(ds) == array.to_pylist()
    assert note in said and bool(note) == bool(said)


@pytest.mark.parametrize(
    ("other", "column"),
    [
        (lists_of([[-1]], "int8"), Column("tokens", dtype="int64")),
        (lists_of([[2**63]], "uint64"), Column("json")),
        (lists_of([[0.5]], "float32"), Column("json")),
        (pa.array([[]]), Column("tokens", dtype="int64")),
        (pa.array([["a"]]), Column("json")),
    ],
)
def test_files_that_disagree_lose_nothing(other, column):
    parquet("t/a.parquet", {"ids": [[2**53 + 1]]})
    parquet("t/b.parquet", {"ids": other})
    parquet("t/c.parquet", {"n": [1]})
    ds, _ = imported("t")
    assert ds.columns["ids"] == column and lists(ds) == [[2**53 + 1], *other.to_pylist(), None]


def test_a_declared_type_comes_first():
    parquet("t.parquet", {"ids": LISTS})
    for number, column in enumerate([Column("json"), UINT16, Column("tokens", dtype="float32")]):
        ds = datasets.import_from("t.parquet", f"ds{number}", columns={"ids": column})
        assert ds.columns["ids"] == column and lists(ds) == LISTS
    assert imported("t.parquet", "--column", "ids=tokens")[0].columns["ids"].dtype == "int32"


@pytest.mark.parametrize("last", [[65536], [-1], [1, None]])
def test_a_number_that_does_not_fit_stops_the_import(last):
    parquet("t.parquet", {"ids": [[1]] * 5000 + [last]}, row_group_size=3000)
    with pytest.raises(DatasetError, match=r"t\.parquet, row 5001, column 'ids'"):
        datasets.import_from("t.parquet", "ds", columns={"ids": UINT16})


def test_a_cell_of_csv_is_a_json_list():
    write("t.csv", 'ids,n\n"[1, 2]",1\n[],2\n,3\n')
    assert lists(imported("t.csv", "--column", "ids=tokens")[0]) == [[1, 2], [], None]


@pytest.mark.parametrize("destination", ["out.parquet", "shards"])
def test_exports_keep_the_dtype(ds, destination):
    ds.add_column("scores", Column("tokens", dtype="float32", shape=(2,)))
    ds.add_column("hashes", Column("tokens", dtype="uint64"))
    ds.update(0, scores=[0.1, np.inf], hashes=[1, 2**63 + 1])
    ds.export(destination)
    again = datasets.import_from(destination, "again")
    for name in ("ids", "scores", "hashes"):
        assert again.columns[name] == ds.columns[name] and lists(again, name) == lists(ds, name)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("LEN(ids)", [4, 0, None, 1]),
        ("ids[0]", [5, None, None, 9]),
        ("ids[-2] + 1", [65536, None, None, None]),
        ("ids[LEN(ids) - 1]", [7, None, None, 9]),
        ("SUM(ids)", [65547, 0, None, 9]),
        ("MAX(ids[:2])", [5, None, None, 9]),
        ("MIN(ids + 1)", [0, None, None, 10]),
        ("ANY(ids = 9)", [False, False, None, True]),
        ("list_contains(ids, 0)", [True, False, None, False]),
        ("ids[ids > 6]", [[65535, 7], [], None, [9]]),
        ("ids[[0, 0]]", [[5, 5], None, None, [9, 9]]),
    ],
)
def test_expressions(ds, expression, expected):
    assert lists(ds.query(f"SELECT {expression} AS ids FROM dataset")) == expected


def test_slices_are_numpys_and_stay_tokens(ds):
    bounds = [None, 0, 1, -1, -9, 9]
    slices = [slice(a, b, step) for a in bounds for b in bounds for step in (None, -2)]
    spelt = [f"{each.start}:{each.stop}:{each.step}".replace("None", "") for each in slices]
    view = ds.query(f"SELECT {', '.join(f'ids[{each}]' for each in spelt)} FROM dataset")
    assert set(view.columns.values()) == {UINT16}
    for name, part in zip(view.columns, slices, strict=True):
        assert lists(view, name) == [each and each[part] for each in LISTS], name


def test_tokens_stay_tokens_in_views_and_copies(ds):
    ds.query("SELECT id, COALESCE(ids, LAG(ids) OVER (ORDER BY id)) AS ids FROM dataset").save("v")
    view = datasets.open("tokens").view("v")
    for each in (view, view.query("SELECT * FROM dataset"), view.materialize("copy")):
        assert each.columns["ids"] == UINT16 and lists(each) == [LISTS[0], [], [], [9]]
        assert each.to_arrow()["ids"].type == pa.list_(pa.uint16())


def test_a_saved_view_that_computes_on_tokens_needs_version_2(ds):
    ds.query("SELECT ids * 2 AS twice FROM dataset").save("v")
    assert json.loads(Path("tokens/views/v.json").read_text())["format_version"] == 2
    assert [each.dtype for each in ds.view("v")["twice"][:2]] == [np.uint16] * 2


def test_a_union_changes_no_number(ds):
    ds.add_column("signed", Column("tokens", dtype="int8"))
    ds.add_column("hashes", Column("tokens", dtype="uint64"))
    ds.update(0, signed=[-1], hashes=np.array([1, 2**63 + 1], np.uint64))
    union = "SELECT ids FROM dataset WHERE id = 3 UNION ALL SELECT {} FROM dataset WHERE id = 0"
    view = ds.query(union.format("signed"))
    assert view.columns["ids"].dtype == "int32" and sorted(lists(view)) == [[-1], [9]]
    for other in ([0.5], [70_000]):
        assert other in lists(ds.query(union.format(other)))
    assert ds.query("SELECT SUM(hashes % 2) AS odd FROM dataset")["odd"][0] == 2
    with pytest.raises(DatasetError, match="does not fit 64 bits"):
        ds.query("SELECT MAX(hashes) FROM dataset")
    ds.reset()


def test_a_later_column_may_use_a_slice(ds):
    view = ds.query("SELECT ids[:2] AS start, LEN(start) AS n, SUM(start) AS sum FROM dataset")
    assert (view["n"], view["sum"]) == ([2, 0, None, 1], [5, 0, None, 9])


def test_the_command_line_prints_tokens(ds):
    result = amlio("dataset", "query", "tokens", "SELECT ids FROM dataset", "--format", "json")
    assert [row["ids"] for row in json.loads(result.stdout)["rows"]] == LISTS


def test_sequences_of_images_in_queries_and_exports():
    ds = datasets.create("ds", {"frames": "images"})
    small, large = np.ones((2, 2, 3), np.uint8), np.ones((4, 4, 3), np.uint8)
    ds.extend({"frames": each} for each in ([small] * 3, [small, large], [], None, [image()]))
    assert ds.query("SELECT LEN(frames) AS n FROM dataset")["n"] == [3, 2, 0, None, 1]
    assert ds[:1].query("SELECT SUM(frames[0]) AS n FROM dataset")["n"] == [12]
    for destination in ("out.parquet", "shards"):
        ds.export(destination)
        again = datasets.import_from(destination, f"from-{destination}")
        assert again.to_arrow(["frames"]) == ds.to_arrow(["frames"])
    assert pq.read_table("out.parquet")["frames"] == ds.to_arrow()["frames"]
    ds.reset()


def test_tokens_with_an_added_token_are_tokens_if_it_fits():
    ds = datasets.create("joined", {"ids": Column("tokens", dtype="uint8", shape=(2,))})
    ds.append(ids=[1, 2])
    ds.commit("Add")
    for sql, expected in {
        "list_append(ids, 9)": [1, 2, 9],
        "list_prepend(0, list_append(ids[:1], 255))": [0, 1, 255],
        "list_concat(ids, [9], ids)": [1, 2, 9, 1, 2],
        "[8] || ids || [9]": [8, 1, 2, 9],
    }.items():
        view = ds.query(f"SELECT {sql} AS ids FROM dataset")
        assert view.columns["ids"] == Column("tokens", dtype="uint8")
        assert next(iter(view.loader(1, pack=len(expected))))["ids"].tolist() == [expected]
    for number in (256, -1, 1.5):
        view = ds.query(f"SELECT list_append(ids, {number}) AS a, a[-1] AS b FROM dataset")
        assert view.columns["a"].type != "tokens" and view["b"] == [number]
