"""SQL, with arrays held against NumPy."""

import os
import uuid
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amlio import datasets
from amlio.datasets import DatasetError
from tests.support.cli import amlio, tree, write
from tests.support.media import numbered, pixels, rows

SHAPES = [(5, 7, 3), (1, 1, 3), (9, 4, 3)]


@cache
def arrays():
    ds = datasets.create(f"memory://{uuid.uuid4().hex}", {"image": "image", "x": "array"})
    for n, shape in enumerate(SHAPES):
        ds.append(image=pixels(n, shape), x=np.random.default_rng(n).normal(size=shape))
    ds.commit("Three")
    return ds


def one(view, expression, **options):
    return view.query(f"SELECT {expression} AS v FROM dataset", **options)["v"]


_BOUND = st.none() | st.integers(-10, 10)
_SLICE = st.builds(slice, _BOUND, _BOUND, st.sampled_from([None, 1, 2, 3, -1, -2]))
_ITEMS = st.lists(st.integers(-6, 6) | _SLICE, min_size=1, max_size=3)


def spelt(item):
    if isinstance(item, slice):
        parts = [item.start, item.stop] + [item.step] * (item.step is not None)
        return ":".join("" if part is None else str(part) for part in parts)
    return "..." if item is ... else str(item)


@settings(max_examples=120)
@given(
    column=st.sampled_from(["image", "x"]),
    items=_ITEMS,
    extra=st.sampled_from([(), (...,), (None,)]),
    at=st.integers(0, 3),
    wrap=st.sampled_from(["{}", "({} > 0.5)", "({} / 3 - 1)", "abs({} * 2)", "({} + {})"]),
    function=st.sampled_from(["", "SHAPE", "SUM", "MEAN", "MIN", "MAX", "STD", "ANY", "ARGMAX"]),
)
def test_array_results_are_numpys(column, items, extra, at, wrap, function):
    key = (*items[:at], *extra, *items[at:])
    if len(items) == 3 and not any(isinstance(each, slice) or each is None for each in key):
        wrap, function = "{}", ""  # One number, which is SQL's to work on.
    expression = wrap.replace("{}", f"{column}[{', '.join(map(spelt, key))}]")
    found = one(arrays(), f"{function}({expression})")
    for source, value in zip(arrays()[column], found, strict=True):
        try:
            expected = eval(expression, {column: source})
        except IndexError:
            assert value is None
            continue
        if not expected.size and function not in ("", "SHAPE", "SUM", "ANY"):
            assert value is None
        else:
            expected = getattr(np, function.lower())(expected) if function else expected
            assert np.shape(value) == np.shape(expected)
            np.testing.assert_allclose(np.array(value, float), np.array(expected, float))


@settings(max_examples=40)
@given(st.integers(-5, 5) | _SLICE)
def test_sqls_own_lists_count_from_0_too(item):
    whole = [10, 20, 30, 40]
    expected = whole[item] if isinstance(item, slice) or -4 <= item < 4 else None
    assert one(arrays()[:1], f"{whole}[{spelt(item)}]") == [expected]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("SHAPE(image)[0] * 10 + SHAPE(image)[-2]", lambda a: 57),
        ("[NDIM(image), SIZE(image), LEN(image), LEN('abcd')]", lambda a: [3, 105, 5, 4]),
        ("image[SHAPE(image)[0] // 2][1][id]", lambda a: a[2, 1, 0]),
        ("MEAN(image, 2)[0, 1]", lambda a: a.mean(2)[0, 1]),
        ("SUM(image[image > 200])", lambda a: a[a > 200].sum()),
        ("SUM(image[:, [0, 2]])", lambda a: a[:, [0, 2]].sum()),
        ("MAX(image) - MIN(image)", lambda a: np.ptp(a)),
        ("MIN(image::INT - 300)", lambda a: int(a.min()) - 300),
        ("MAX(image - MEAN(image))", lambda a: a.max() - a.mean()),
        ("COUNT_NONZERO(image > 9 AND NOT image > 99)", lambda a: ((a > 9) & (a <= 99)).sum()),
        ("ALL(image >= 0) AND id = ANY(SELECT 0)", lambda a: True),
        ("'a[1:2]'[0:2] || 'mean(x)'", lambda a: "a[mean(x)"),
        ("{'a': [7]}['a'][0] + ([1, 2]::INT[2])[1] /* [ */", lambda a: 9),
        ("AVG(MEAN(image)) + SUM(id)", lambda a: a.mean()),
    ],
)
def test_expressions(expression, expected):
    assert one(arrays()[:1], expression) == [pytest.approx(expected(arrays()[0]["image"]))]


def test_arrays_pass_through_subqueries_joins_and_other_queries():
    expected = [each[:2, 0].sum() for each in arrays()["image"]]
    crops = "SELECT id, image[:2] AS crop FROM dataset"
    for sql in (
        f"WITH c AS ({crops}) SELECT SUM(crop[:, 0]) AS v FROM c",
        f"SELECT SUM(b.c[:, 0]) AS v FROM dataset JOIN ({crops}) b(id, c) USING (id) ORDER BY id",
        "SELECT SUM(image[:, 0]) AS v FROM (SELECT * REPLACE (image[:2] AS image) FROM dataset)",
        "SELECT (SELECT SUM(d.image[:2, 0])) AS v FROM dataset d",
    ):
        assert arrays().query(sql)["v"] == expected
    assert one(arrays().query(crops), "SUM(crop[:, 0])") == expected


def test_json_rows_are_objects_of_plain_values(packed):
    sql = """SELECT label, COUNT(*) AS n, SUM(id * 0) AS zero, 1.5 AS half, 'nan'::FLOAT AS nan,
        DATE '2026-01-02' AS day, ANY_VALUE(image).format AS f FROM dataset GROUP BY 1 ORDER BY 1"""
    first = amlio("dataset", "query", "ds", sql, "--format", "json").json["rows"][0]
    assert list(first.values()) == ["cat", 10, 0, 1.5, None, "2026-01-02", "jpg"]
    sql = "SELECT image, image[0, :2, 0], id, id FROM dataset LIMIT 1"
    assert amlio("dataset", "query", "ds", sql, "--format", "json").json["rows"] == [
        {
            "image": {"format": "jpg", "shape": [12, 16, 3], "bytes": len(packed[0].raw("image"))},
            "image[0, :2, 0]": packed[0]["image"][0, :2, 0].tolist(),
            "id": 0,
            "id_1": 0,
        }
    ]
    assert "<jpg 12x16x3>" in amlio("dataset", "query", "ds", "FROM dataset").stdout


def test_a_filter_on_labels_or_shapes_reads_the_index_alone(packed):
    for chunk in Path("ds/chunks").iterdir():
        chunk.unlink()
    sql = "SELECT * FROM dataset WHERE label = 'cat' AND SHAPE(image)[1] = 16 AND NDIM(image) = 3"
    assert len(amlio("dataset", "query", "ds", sql, "--format", "json").json["rows"]) == 10


def test_a_query_sees_patches_new_columns_uncommitted_changes_and_other_commits():
    ds = numbered(17_000)
    ds.tag("v1")
    ds.update(3, label="x")
    ds.delete(4)
    ds.commit("Patch")
    ds.append(n=-1, label="x")
    assert ds.query("SELECT n FROM dataset")["n"] == ds["n"]
    ds.add_column("w", "float")
    assert rows(ds.query("FROM dataset WHERE label = 'x'"), "n", "w") == [(3, None), (-1, None)]
    assert len(ds.query("FROM dataset WHERE label = 'x'", at="v1")) == 0
    changed = ds.query('FROM "dataset@v1" a JOIN dataset b USING (id) WHERE a.label != b.label')
    assert rows(changed, "label", "label_1") == [("c0", "x")]
    assert changed.lineage["steps"][0]["commits"] == {"v1": ds.tags()["v1"]}
    with pytest.raises(DatasetError, match="uncommitted"):
        changed.save("changed")
    ds.reset()


def test_boxes_and_embeddings():
    ds = datasets.create("ds", {"boxes": "boxes", "v": "embedding"})
    vectors = np.random.default_rng(0).normal(size=(4, 8))
    boxes = [[[50, 50, 1, 1], [0, 0, 10, 10]], [[5, 0, 10, 10]], [], None]
    ds.extend({"boxes": b, "v": v} for b, v in zip(boxes, vectors, strict=True))
    ds.commit("Four")
    assert one(ds, "IOU(boxes, [0, 0, 10, 10])") == [1, pytest.approx(1 / 3), 0, None]
    assert one(ds, "MAX(boxes[:, 2] * boxes[:, 3])") == [100, 100, None, None]
    assert one(ds, "SHAPE(boxes)") == [[2, 4], [1, 4], [0, 4], None]
    wanted = {"parameters": {"q": vectors[2]}}
    cosines = vectors @ vectors[2] / np.linalg.norm(vectors, axis=1) / np.linalg.norm(vectors[2])
    for v in ("v", "v[:]"):
        assert one(ds, f"COSINE_SIMILARITY({v}, $q)", **wanted) == pytest.approx(cosines, abs=1e-5)
        nearest = ds.query(f"FROM dataset ORDER BY L2_DISTANCE({v}, $q) LIMIT 3", **wanted)
        assert nearest["id"] == list(np.linalg.norm(vectors - vectors[2], axis=1).argsort()[:3])


def test_balancing_and_weighted_sampling_follow_the_seed():
    ds = numbered(6000)
    balance = "FROM dataset QUALIFY ROW_NUMBER() OVER (PARTITION BY label ORDER BY RANDOM()) <= 5"
    weigh = "FROM dataset ORDER BY WEIGHTED(n // 2000 * (n // 2000)) LIMIT 300"
    for sql in (balance, weigh, "FROM dataset USING SAMPLE 9"):
        assert ds.query(sql)["id"] == ds.query(sql)["id"] != ds.query(sql, seed=1)["id"]
    assert Counter(ds.query(balance)["label"]) == {"c0": 5, "c1": 5, "c2": 5}
    drawn = Counter(ds.query(weigh)["label"])
    assert drawn["c0"] == 0 and 40 < drawn["c1"] < 85


def test_users_functions(packed):
    def is_cat(label) -> bool:
        return label == "cat"

    def flip(image) -> np.ndarray:
        return image[::-1]

    functions = {"is_cat": is_cat, "Flip": flip, "left": lambda a, n: a[:, :n].mean()}
    sql = "SELECT id, FLIP(image) AS f, LEFT(flip(image), 2) AS m FROM dataset WHERE is_cat(label)"
    packed.query(sql, functions=functions).save("cats")
    view = datasets.open("ds").view("cats")
    assert len(view) == 10
    for sample in view:
        image = packed.get(sample["id"])["image"]
        assert np.array_equal(sample["f"], image[::-1]) and sample["m"] == image[:, :2].mean()
    with pytest.raises(DatasetError, match=r"sample 4 .*ZeroDivisionError"):
        one(packed, "f(image, id)", functions={"f": lambda _, n: 1 / (n - 4)})
    with pytest.raises(DatasetError, match="annotate"):
        one(packed, "f(id)", functions={"f": lambda _: "text"})


def test_a_view_streams_is_saved_and_materializes_with_its_lineage(packed):
    sql = (
        "SELECT id, label, image, image[:4, :4] AS crop, MEAN(image) AS m FROM dataset WHERE id < 9"
    )
    assert amlio("dataset", "query", "ds", sql + " ORDER BY m", "--save", "nine").status == 0
    source = packed.head
    packed.delete(*range(9))
    packed.commit("Gone")
    packed.gc()
    view = packed.view("nine")
    assert view.lineage["commit"] == source and view.lineage["steps"][0]["query"].startswith(sql)
    batches = [b for r in (0, 1) for b in view.loader(5, shuffle=True, rank=r, world_size=2)]
    assert sorted(np.concatenate([batch["id"] for batch in batches])) == list(range(9))
    assert np.array_equal(batches[0]["crop"], batches[0]["image"][:, :4, :4])
    assert amlio("dataset", "materialize", "ds", "dense", "--view", "nine").status == 0
    dense = datasets.open("dense")
    assert dense.log()[0].lineage == view.lineage and dense["source_id"] == view["id"]
    assert [str(c) for c in dense.columns.values()][2:] == ["label", "image", "array", "float"]
    assert dense[0].raw("image") == view[0].raw("image") and dense.classes() == packed.classes()
    with pytest.raises(DatasetError, match="already"):
        view.save("nine")
    packed.delete_view("nine")
    assert packed.views() == [] and tree("ds/views") == {}


def test_an_empty_result_is_a_view_too(packed):
    view = packed.query("SELECT *, id + 1 AS next FROM dataset WHERE false")
    assert list(view.loader(shuffle=True)) == [] == list(view[:].query("FROM dataset"))
    assert len(view.materialize("empty").query("FROM dataset")) == 0


@pytest.mark.parametrize(
    "sql",
    [
        *("FROM 'secret.csv'", "FROM read_csv('secret.csv')", "FROM glob('*')", "LOAD httpfs"),
        *("COPY dataset TO 'out.csv'", "INSTALL httpfs", "ATTACH 'out.db'", "PRAGMA version"),
        *("SET enable_external_access = true", "SELECT 1; COPY dataset TO 'out.csv'"),
        "FROM dataset, LATERAL read_text('secret.csv')",
        "FROM (WITH \"secret.csv\" AS (SELECT 1) SELECT 1), 'secret.csv'",
        "SELECT (SELECT content FROM read_blob('secret.csv'))",
        "FROM query('FROM ''secret.csv''')",
        *("SELECT getenv('HOME')", "FROM duckdb_settings()", "FROM information_schema.tables"),
        *("DELETE FROM dataset", "EXPORT DATABASE 'out'", "SELECT st_point(1, 2)", "FROM os"),
        """SELECT __array_str({'recipe': '["input", "link:file"]', 'in0': 'secret.csv'})""",
        """SELECT MEAN(image) FROM (SELECT image FROM dataset WHERE false UNION ALL
           SELECT struct_update(image, chunk := '../secret.csv') FROM dataset)""",
        """SELECT link FROM (SELECT link FROM dataset WHERE false UNION ALL SELECT 'secret.csv')
           WHERE MEAN(link) > 0""",
        "SELECT link FROM dataset UNION ALL SELECT 'secret.csv'",
        "SELECT link[0] FROM (SELECT link FROM dataset UNION ALL SELECT 'secret.csv')",
        """SELECT MEAN(image), ____array_float({'recipe': '["input", "link:image"]',
           'in0': 'secret.csv'}) FROM dataset""",
    ],
)
def test_a_query_sees_only_its_dataset(packed, sql):
    write("secret.csv", "word\nhunter2\n")
    packed.add_column("link", "link:image")
    packed.commit("Link")
    before = tree(".")
    result = amlio("dataset", "query", "ds", sql, "--format", "json")
    assert result.status == 1 and "hunter2" not in result.stdout + result.stderr
    assert "not a readable image" not in result.stderr and tree(".") == before
    assert not os.path.exists("out")


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("SELECT * ^FORM dataset", "did you mean FROM?"),
        ("SELECT MEAN(image[::2, ...]), 'é',^, id FROM dataset", "syntax error"),
        ("SELECT id\r\nFROM dataset\nWHERE image[1:2] > ^> 3", "syntax error"),
        ("SELECT image^[1:2 FROM dataset", "never closed"),
        ("SELECT image[1:2:3^:4] FROM dataset", "subscript"),
        ("SELECT 'a', ^'b FROM dataset", "never closed"),
        ("SELECT SHAPE(image)[0], ^lable FROM dataset", "did you mean 'label'?"),
        ("SELECT ^MEEN(image) FROM dataset", "did you mean 'mean'?"),
        ("SELECT id FROM ^images", "FROM dataset"),
    ],
)
def test_an_error_points_at_its_place_in_the_users_text(packed, sql, said):
    lines = sql.partition("^")[0].split("\n")
    result = amlio("dataset", "query", "ds", sql.replace("^", ""))
    assert result.status == 1 and said in result.stderr and "__" not in result.stderr
    assert f"query:{len(lines)}:{len(lines[-1]) + 1}:" in result.stderr
    excerpt, mark = result.stderr.splitlines()[1:3]
    assert excerpt[mark.index("^")] == sql.partition("^")[2][0]


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("FROM dataset WHERE image > 3", "ANY"),
        ("SELECT MEAN(image[0, 0, 0, :]) FROM dataset", "too many indices"),
        ("SELECT label, MEAN(image) FROM dataset GROUP BY label", r"AVG\(MEAN"),
        ("SELECT $gone", "gone"),
        ("SELECT 'train.parquet'::INT FROM dataset", "the query failed.*train.parquet"),
        ('SELECT "train.parquet" FROM dataset', "there is no column 'train.parquet'"),
        ("SELECT 'GROUP BY'::INT FROM dataset", "the query failed.*GROUP BY"),
        ("SELECT " + "(" * 400 + "1" + ")" * 400, "deep|cannot read"),
    ],
)
def test_mistakes_are_explained(packed, sql, said):
    with pytest.raises(DatasetError, match=said):
        packed.query(sql)


@pytest.mark.parametrize("kept_bytes", [0, 100])
def test_a_damaged_index_is_not_blamed_on_the_query(packed, kept_bytes):
    for file in Path("ds").rglob("*.parquet"):
        file.write_bytes(file.read_bytes()[:kept_bytes])
    with pytest.raises(DatasetError, match="cannot read the index"):
        datasets.open("ds").query("SELECT id FROM dataset")
