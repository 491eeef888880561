"""NaN, positions and files in a query: where DuckDB alone would give a wrong value."""

import uuid
from functools import cache
from math import inf, isnan, nan

import numpy as np
import pytest

from amlio import datasets
from amlio.datasets import DatasetError
from tests.support.media import image, pixels

SCORES = [0.1, nan, 0.95, None, 0.2, nan]
VECTORS = [[1, 0], [nan, 1], [0, 1], [-1, 0], [0, 0], [1, 1]]


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    """In a folder, where DuckDB reads the Parquet files and their statistics itself."""
    ds = datasets.create(
        tmp_path_factory.mktemp("nan") / "ds", {"score": "float", "e": "embedding"}
    )
    ds.extend({"score": s, "e": e} for s, e in zip(SCORES, VECTORS, strict=True))
    ds.commit("Six")
    return ds


def first_column(view, sql, **options):
    result = view.query(sql, **options)
    return result[next(iter(result.columns))]


@pytest.mark.parametrize(
    ("clauses", "ids"),
    [
        ("WHERE score > 0.9", [2]),
        ("WHERE score > 5", []),
        ("WHERE NOT score < 0.5", [2]),
        ("WHERE score != 0.1", [2, 4]),
        ("WHERE score IS NULL", [1, 3, 5]),
        ("WHERE isnan(score)", [1, 5]),
        ("WHERE COALESCE(score, 0) = 0", [1, 3, 5]),
        ("WHERE id / id > 0", [1, 2, 3, 4, 5]),
        ("WHERE COLUMNS('^s') > 0.9", [2]),
        ("WHERE score IN (SELECT score FROM dataset)", [0, 2, 4]),
        ("WHERE MAX(e) > 0", [0, 2, 5]),
        ("WHERE list_sum(e) > 1", [5]),
        ("JOIN (SELECT score FROM dataset) USING (score)", [0, 2, 4]),
        (", unnest(e) t(v) WHERE v > 1", []),
        ("ORDER BY score DESC", [2, 4, 0, 1, 3, 5]),
        ("QUALIFY score = MAX(score) OVER ()", [2]),
        ("ORDER BY COSINE_SIMILARITY(e, [1, 0]) DESC", [0, 5, 2, 3, 1, 4]),
        ("ORDER BY COSINE_SIMILARITY(e[:], [1, 0]) DESC", [0, 5, 2, 3, 1, 4]),
        ("ORDER BY list_cosine_similarity(e, [1, 0])", [3, 2, 5, 0, 1, 4]),
        ("ORDER BY L2_DISTANCE(e, [1, 0]) DESC LIMIT 1", [3]),
    ],
)
def test_a_nan_counts_as_null(scored, clauses, ids):
    for view in (scored, scored[:]):
        assert first_column(view, f"SELECT id FROM dataset {clauses}") == ids


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT [COUNT(score), MAX(score), SUM(score)] FROM dataset", [[3, 0.95, 1.25]]),
        ("SELECT COUNT(*) FROM dataset GROUP BY score", [1, 3, 1, 1]),
        ("SELECT id, score * 2 AS z FROM dataset WHERE isnan(z) OR z > 1", [1, 2, 5]),
        ("SELECT COUNT(*) FILTER (isnan(z)) FROM (SELECT id / id AS z FROM dataset)", [1]),
        ("SELECT MAX(z) FROM (SELECT id / id AS z FROM dataset) WHERE NOT isinf(z)", [1]),
        ("SELECT id, SUM(id) / id AS z FROM dataset GROUP BY id HAVING isnan(z)", [0]),
        ("SELECT id, SUM(id) / id AS z FROM dataset GROUP BY id HAVING z > 1 OR isinf(z)", []),
        ("SELECT 'x' AS score FROM dataset WHERE isnan(score) ORDER BY score", ["x", "x"]),
        ("SELECT isnan(score) FROM dataset GROUP BY score", [False, True, False, None, False]),
        ("SELECT COUNT(*), score FROM dataset GROUP BY 2 HAVING isnan(score)", [2]),
        ("SELECT COUNT(*), score FROM dataset GROUP BY ALL HAVING isnan(score)", [2]),
        ("SELECT MAX(score) FROM (SELECT score, isnan(score) FROM dataset GROUP BY score)", [0.95]),
        ("SELECT COUNT(*) FROM dataset GROUP BY score HAVING score > 0.9", [1]),
        ("SELECT COUNT(*) AS e FROM dataset HAVING e > 1 AND MAX(LEN(e)) = 2", [6]),
        ("SELECT 1 FROM dataset GROUP BY ALL", [1] * 6),
        ("SELECT DISTINCT score FROM dataset", [0.1, None, 0.95, 0.2]),
        ("SELECT score AS s FROM dataset ORDER BY s DESC LIMIT 1", [0.95]),
        ("SELECT score FROM dataset UNION ALL SELECT 0 ORDER BY 1 DESC LIMIT 1", [0.95]),
        ("SELECT id + 1 FROM dataset UNION ALL SELECT 9 ORDER BY id + 1 DESC LIMIT 2", [9, 6]),
        ("FROM (SELECT id FROM dataset) UNION ALL SELECT 9 AS k ORDER BY k DESC LIMIT 1", [9]),
        ("SELECT struct_pack(id, score) FROM dataset WHERE id = 1", [{"id": 1, "score": None}]),
        ("SELECT MAX(id::TEXT) score FROM dataset GROUP BY id HAVING score > '4'", ["5"]),
        (
            "SELECT struct_pack(*COLUMNS('id|score')) FROM dataset LIMIT 1",
            [{"id": 0, "score": 0.1}],
        ),
        ("SELECT GREATEST(UNPACK(COLUMNS('id|score'))) FROM dataset LIMIT 2", [0.1, 1]),
        ("WITH t(s) AS (SELECT score FROM dataset) SELECT MAX(s) FROM t", [0.95]),
        ("SELECT score / 2 + 1 FROM dataset d WHERE id = 0 GROUP BY d.score / 2", [1.05]),
        (
            "SELECT (score+1) * 2 FROM dataset WHERE id = 0 GROUP BY CUBE (score+1) ORDER BY 1",
            [2.2, None],
        ),
        (
            "SELECT v FROM (SELECT score FROM dataset) UNPIVOT (v FOR k IN (score)) WHERE v > 0.9",
            [0.95],
        ),
    ],
)
def test_a_nan_counts_as_null_in_groups_and_subqueries(scored, sql, expected):
    assert first_column(scored, sql) == expected


def test_a_selected_nan_stays_and_is_null_to_the_next_query(scored):
    view = scored.query("SELECT *, score AS copy FROM dataset ORDER BY score DESC")
    assert [each is not None and isnan(each) for each in view["copy"][3:]] == [True, False, True]
    assert isnan(view.materialize("copy")["score"][3])
    assert view.query("FROM dataset WHERE copy > 0.9")["id"] == [2]


@pytest.mark.parametrize(("key", "ids"), [("id", [0, 1, 2]), ("score DESC", [2, 0, 1])])
def test_a_sorted_union_keeps_its_nan(scored, key, ids):
    view = scored.query(f"""WITH t AS (SELECT id, score FROM dataset)
        FROM t WHERE id < 2 UNION ALL FROM t WHERE id = 2 ORDER BY {key} LIMIT 3""")
    assert view["id"] == ids
    np.testing.assert_equal(view["score"], [SCORES[n] for n in ids])


def test_parameters_may_be_infinite_or_nan(scored):
    def ids(condition, value):
        return scored.query(f"FROM dataset WHERE {condition}", parameters={"p": value})["id"]

    assert ids("score < $p", inf) == ids("score > $p", np.float32(-inf)) == [0, 2, 4]
    assert ids("score BETWEEN $p[0] AND $p[1]", np.array([0.15, inf])) == [2, 4]
    assert ids("score < $p", nan) == ids("L2_DISTANCE(e, $p) > 0", [nan, 0]) == []
    scored.query("FROM dataset WHERE score < $p", parameters={"p": inf}).save("finite")
    assert scored.view("finite").lineage["steps"][0]["parameters"] == {"p": "Infinity"}


@cache
def annotated():
    columns = {"meta": "json", "labels": "labels", "boxes": "boxes", "text": "text", "n": "int"}
    ds = datasets.create(f"memory://{uuid.uuid4().hex}", columns)
    boxes = [[0, 0, 1, 1], [5, 5, 9, 9]]
    meta = {"xs": [10, 20, 30], "k": "v", "p": 0.4, "d": {"0": 5, "2024": 6, 'a/"b': 7}}
    ds.append(meta=meta, labels=["owl", "elk"], boxes=boxes, text="ab/cd", n=1)
    ds.commit("One")
    return ds


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("(meta->'xs')[0]::INT", 10),
        ("(meta->'xs')[n]::INT", 20),
        ("(meta->'xs')[-1]::INT", 30),
        ("(meta::JSON).xs[0]::INT", 10),
        ("meta->'xs'[0]", "10"),
        ("meta['xs'][2]", "30"),
        ("[meta['d']['0'], meta['d']['2024'], meta['d']['a/\"b']]", ["5", "6", "7"]),
        ("[meta['k'], meta['xs'][-n], meta['k']['no'], meta[text]]", ["v", "30", None, None]),
        ("meta['k'] = 'v' AND meta['k'] LIKE 'v%' AND meta['k'] IN ('u', 'v')", True),
        ("meta['p'] > 0 AND meta['p'] != 0 AND meta['xs'][0] BETWEEN 9 AND 11", True),
        ("(SELECT d['2024'] * 1 + xs[1] * 2 FROM (SELECT meta['d'] d, meta['xs'] xs))", 46),
        ("(meta['xs']::INT[])[1:]", [20, 30]),
        ("(meta->'d')['2024']", "6"),
        ("(meta::JSON)['k']", '"v"'),
        ("(MAP {'0': [1]})['0'][0] + ({'a b': 2})['a b']", 3),
        ("json_array_length(meta->'xs')", 3),
        ("COALESCE(meta->'none'->>0, meta->'xs'->>0)", "10"),
        ("COALESCE(meta, '{}')['xs'][0]", "10"),
        ("json_extract(meta, '$.xs[*]')[0]", "10"),
        ("(MAP {1: 'one', 2: 'two'})[1]", "one"),
        ("[MAP {1: [5, 6]}][0][n][n]", 6),
        ("(MAP {'ab/cd': 7})[text]", 7),
        ("[list_position(labels, 'owl'), labels.list_indexof('elk')]", [0, 1]),
        ("array_position(labels, 'cat')", None),
        ("labels[list_position(labels, 'owl')]", "owl"),
        ("boxes[list_position(labels, 'elk'), 2]", 9),
        ("[labels[i - 1] FOR i IN list_grade_up(labels)]", ["elk", "owl"]),
        ("list_transform(labels, lambda l, i: boxes[i - 1, 0])", [0, 5]),
        ("list_transform([[7]], lambda boxes: boxes[0])", [7]),
        ("(SELECT max(labels[i - 1]) FROM (SELECT generate_subscripts(labels, 1) i))", "owl"),
        ("list_filter(labels, lambda l, i: i = 1)", ["owl"]),
        ("list_transform(labels, lambda l, i: labels[i % 2])", ["elk", "owl"]),
        ("list_grade_up(labels)", [2, 1]),
        ("text[strpos(text, '/'):]", "cd"),
        ("LEN(boxes[:strpos(text, 'a')])", 1),
        ("list_slice(labels, list_position(labels, 'elk'), 2)", ["elk"]),
        ("text[0] || text[-2:]", "acd"),
        # DuckDB's other functions count from 1, and convert a position that they are given.
        ("list_extract(labels, 1)", "owl"),
        ("list_extract(labels, list_position(labels, 'elk'))", "elk"),
        ("list_extract(labels, COALESCE(list_position(labels, 'cat'), 1))", "owl"),
        ("list_select(labels, list_grade_up(labels))", ["elk", "owl"]),
        ("substr(text, strpos(text, '/') + 1)", "cd"),
        ("text[:strpos(text, '/') - 1]", "ab"),
    ],
)
def test_positions_count_from_0(expression, expected):
    assert first_column(annotated(), f"SELECT {expression} FROM dataset") == [expected]


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("SELECT text[strpos(text, '/')] FROM dataset", "subtract 1"),
        ("SELECT boxes[i] FROM dataset, unnest(labels) WITH ORDINALITY t(l, i)", "subtract 1"),
        ("SELECT labels[generate_subscripts(labels, 1)] FROM dataset", "subtract 1"),
        ("SELECT list_transform(labels, lambda l, i: boxes[i]) FROM dataset", "subtract 1"),
        ("SELECT meta['xs'][1:] FROM dataset", "cast it to a list"),
        ("SELECT (meta->'xs')[1:] FROM dataset", "cast it to a list"),
        ("SELECT meta::JSON['xs'] FROM dataset", "syntax error"),
    ],
)
def test_a_subscript_that_would_mislead_is_refused(sql, said):
    with pytest.raises(DatasetError, match=said):
        annotated().query(sql)


@pytest.mark.parametrize(
    ("condition", "is_noted"),
    [
        ("list_position(labels, 'elk') > 0", True),
        ("COALESCE(list_position(labels, 'elk'), 0) >= 1", True),
        ("list_position(labels, 'elk')", True),
        ("n = 1 AND IF(p, true, false)", True),
        ("labels[p - 1] = 'owl'", True),
        ("p IS NOT NULL AND p >= 0 AND labels[p] = 'elk' AND labels[:p] = ['owl']", False),
        ("list_extract(labels, p - 1) = 'owl'", False),
    ],
)
def test_a_use_of_list_position_as_if_from_1_gets_a_note(condition, is_noted, capfd):
    sql = f"SELECT p FROM (SELECT *, list_position(labels, 'elk') p FROM dataset) WHERE {condition}"
    assert first_column(annotated(), sql) == [1]
    assert capfd.readouterr().err.count("list_position counts from 0") == is_noted


def test_a_column_without_an_alias_keeps_its_name(caplog):
    names = {
        "list_extract(labels, 1)": "LIST_EXTRACT(labels, 1)",
        "list_position(labels, 'owl')": "LIST_POSITION(labels, 'owl')",
        "list_slice(labels, 1, 2)": "ARRAY_SLICE(labels, 1, 2)",
        "generate_subscripts(labels, 1)": "GENERATE_SUBSCRIPTS(labels, 1)",
        "approx_top_k(n, 2) OVER ()": "APPROX_TOP_K(n, 2) OVER ()",
    }
    view = annotated().query(f"SELECT {', '.join(names)} FROM dataset")
    assert list(view.columns) == list(names.values())
    assert not caplog.records


PICTURES = [pixels(n, (3, 4, 3)) for n in range(4)]
NOTES = [b"same", b"other", b"same"]


@cache
def pictured():
    """Three samples with the first three pictures. The last picture is the second one's `fixed`."""
    columns = {"image": "image", "fixed": "image", "mask": "mask", "note": "file"}
    ds = datasets.create(f"memory://{uuid.uuid4().hex}", columns)
    for n, note in enumerate(NOTES):
        ds.append(image=PICTURES[n], fixed=PICTURES[3] if n == 1 else None, note=note)
    ds.commit("Three")
    return ds


@pytest.mark.parametrize(
    ("sql", "numbers"),
    [
        ("SELECT COALESCE(fixed, image) AS v FROM dataset", [0, 3, 2]),
        ("SELECT IFNULL(fixed, image) AS v FROM dataset", [0, 3, 2]),
        (
            "SELECT CASE WHEN id = 0 THEN image WHEN id = 1 THEN fixed END v FROM dataset",
            [0, 3, None],
        ),
        ("SELECT IF(id = 1, NULL, image) AS v FROM dataset", [0, None, 2]),
        ("SELECT LAG(image) OVER (ORDER BY id) AS v FROM dataset", [None, 0, 1]),
        ("SELECT LEAD(image, 1, image) OVER (ORDER BY id) AS v FROM dataset", [1, 2, 2]),
        ("SELECT LAST_VALUE(fixed IGNORE NULLS) OVER (ORDER BY id) v FROM dataset", [None, 3, 3]),
        ("SELECT FIRST(image ORDER BY id DESC) AS v FROM dataset", [2]),
        ("SELECT MAX_BY(image, id) FILTER (id < 2) AS v FROM dataset", [1]),
        ("SELECT (SELECT image FROM dataset WHERE id = 1) AS v", [1]),
        ("SELECT COLUMNS('^fix') AS v FROM dataset", [None, 3, None]),
        ("SELECT COALESCE(*COLUMNS(['image', 'fixed'])) AS v FROM dataset", [0, 1, 2]),
        (
            "SELECT id n, image v FROM dataset EXCEPT SELECT 1, image FROM dataset ORDER BY n",
            [0, 2],
        ),
        ("SELECT #2 AS v FROM dataset", [0, 1, 2]),
        ("SELECT NULL AS v UNION ALL SELECT image FROM dataset", [None, 0, 1, 2]),
        ("SELECT image_1 AS v FROM (FROM dataset a JOIN dataset b ON b.id = a.id + 1)", [1, 2]),
    ],
)
def test_a_choice_among_files_gives_files(sql, numbers):
    dense = pictured().query(sql).materialize("dense")
    assert dense.columns["v"].type == "image"
    np.testing.assert_equal(dense["v"], [None if n is None else PICTURES[n] for n in numbers])


def test_an_alias_in_having_hides_a_file():
    sql = "SELECT COUNT(*) AS note FROM dataset GROUP BY id % 2 HAVING note > 1"
    assert first_column(pictured(), sql) == [2]


def test_a_chosen_file_is_an_array_like_any_other():
    sql = """SELECT SUM(COALESCE(fixed, image)) AS total, COALESCE(fixed[:1], image[::-1]) AS crop,
        (LAG(image) OVER ())[0] AS before FROM dataset"""
    view = pictured().query(sql)
    assert view["total"] == [PICTURES[n].sum() for n in (0, 3, 2)]
    np.testing.assert_equal(view["crop"], [PICTURES[0][::-1], PICTURES[3][:1], PICTURES[2][::-1]])
    np.testing.assert_equal(view["before"], [None, PICTURES[0][0], PICTURES[1][0]])


def test_a_choice_among_texts_from_a_function_keeps_them_whole():
    def repeated(word, times) -> str:
        return word * times if times else None

    sql = "SELECT COALESCE(f('owl', id % 2 * 99), f('elk', 99)) FROM dataset"
    found = first_column(pictured(), sql, functions={"f": repeated})
    assert found == ["elk" * 99, "owl" * 99, "elk" * 99]


def test_a_choice_among_links_gives_links(tmp_path):
    (tmp_path / "a.jpg").write_bytes(image(0))
    ds = datasets.create("ds", {"link": "link:image", "other": "link:image"})
    ds.append(link=str(tmp_path / "a.jpg"))
    ds.commit("One")
    view = ds.query("SELECT COALESCE(other, link) AS v, parse_filename(link) AS name FROM dataset")
    assert view.materialize("dense")[0].raw("v") == image(0) and view["name"] == ["a.jpg"]


def test_files_are_compared_and_passed_on_by_their_contents():
    pairs = "SELECT [a.id, b.id] FROM dataset a JOIN dataset b ON a.id < b.id WHERE "
    assert first_column(pictured(), pairs + "a.note = b.note") == [[0, 2]]
    assert first_column(pictured(), pairs + "a.fixed IS DISTINCT FROM b.fixed") == [[0, 1], [1, 2]]

    def decoded(note) -> str:
        return note.decode()

    found = first_column(pictured(), "SELECT f(note) FROM dataset", functions={"f": decoded})
    assert found == ["same", "other", "same"]


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("SELECT COALESCE(image, mask) FROM dataset", "both image and mask"),
        ("SELECT CASE WHEN id = 0 THEN image ELSE 0 END FROM dataset", "same type of file"),
        ("SELECT image FROM dataset UNION ALL SELECT note FROM dataset", "both image and file"),
        ("SELECT list(image) FROM dataset", "'image' is a file"),
        ("SELECT {'a': image} FROM dataset", "'image' is a file"),
        ("SELECT image::TEXT FROM dataset", "'image' is a file"),
        ("SELECT GREATEST(image, fixed) FROM dataset", "is a file"),
        ("SELECT MAX(note) FROM dataset", "'note' is a file"),
        ("SELECT d FROM dataset d", "'image' is a file"),
        ("FROM dataset UNPIVOT (v FOR k IN (image, fixed))", "'image' is a file"),
        ("SELECT DISTINCT note FROM dataset", "cannot group or match"),
        ("SELECT note FROM dataset UNION SELECT note FROM dataset", "cannot group or match"),
        ("SELECT note FROM dataset EXCEPT ALL SELECT note FROM dataset", "cannot group or match"),
        ("SELECT NULL INTERSECT SELECT note FROM dataset", "cannot group or match"),
        ("SELECT COUNT(*) FROM dataset GROUP BY note", "cannot group or match"),
        ("SELECT COALESCE(fixd, image) FROM dataset", "no column 'fixd'"),
        ("SELECT [UNPACK(COLUMNS('note')::TEXT)] FROM dataset", "'note' is a file"),
        ("SELECT is_flat(image) FROM dataset", "no function 'is_flat'"),
        # Only the check of the result can see this one.
        ("SELECT [p] AS v FROM (SELECT image.* FROM dataset) p", "'v' would hold the place"),
    ],
)
def test_a_file_never_passes_for_a_value(sql, said):
    with pytest.raises(DatasetError, match=said):
        pictured().query(sql)
