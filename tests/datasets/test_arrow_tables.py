"""`to_arrow`, `to_pandas`, and `extend` with a table."""

import datetime
import random
import subprocess
import sys
import uuid
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from amlio import datasets
from amlio.datasets import Column, DatasetError
from amlio.datasets.exchange import arrow_rows
from amlio.datasets.format.segments import MOST_BYTES
from tests.support.media import image

COLUMNS = {
    "n": "int",
    "x": "float",
    "ok": "bool",
    "text": "text",
    "meta": "json",
    "label": "label",
    "labels": "labels",
    "boxes": "boxes",
    "vector": "embedding",
    "ids": Column("tokens", dtype="uint16"),
    "image": "image",
    "images": "images",
    "depth": "array",
    "file": "file",
    "far": "link:image",
}


def create(columns):
    return datasets.create(f"memory://{uuid.uuid4().hex}", columns)


def contents(view):
    """Every value and dtype, in a form in which NaN equals NaN."""

    def shown(value):
        return (value.dtype, value.tolist()) if isinstance(value, np.ndarray) else value

    names = [name for name in view.columns if name not in ("id", "far")]
    return [repr([shown(sample[name]) for name in names]) for sample in view]


def segments(ds):
    return [part.segment for part in ds._frozen()._index.parts]


@pytest.fixture
def full():
    ds = create(COLUMNS)
    ds.append(
        n=2**62 + 1,
        x=0.5,
        ok=True,
        text="é",
        meta={"a": [1, None]},
        label="owl",
        labels=["b", "a"],
        boxes=[[1, 2, 3, 4]],
        vector=[1, 2],
        ids=[0, 65535],
        image=image(),
        images=[image(), image()],
        depth=np.ones((2, 3), np.float16),
        file=b"abc",
        far="https://example.invalid/a.jpg",
    )
    ds.append({})
    ds.append(meta="[1]", ids=[], labels=[], boxes=[], text="")
    ds.append(meta={"b": 2})
    return ds


def test_what_a_table_holds(full):
    table = full.to_arrow()
    assert table.column_names == ["id", *COLUMNS]
    assert table["ids"].type == pa.list_(pa.uint16()) and table["meta"].type == pa.json_()
    first = table.to_pylist()[0]
    assert first["image"] == {"bytes": image(), "path": "0.image.jpg"}
    assert (first["label"], first["meta"]) == ("owl", '{"a": [1, null]}')
    assert first["far"] == "https://example.invalid/a.jpg"
    assert full[[2, 0]].to_arrow(["ids", "file"]).to_pydict() == {
        "ids": [[], [0, 65535]],
        "file": [None, {"bytes": b"abc", "path": "0.file.bin"}],
    }
    with pytest.raises(DatasetError, match="no column 'lable'"):
        full.to_arrow(["lable"])


def test_what_a_frame_holds(full):
    frame = full.to_pandas()
    assert frame["n"][0] == 2**62 + 1 and frame["n"].isna().tolist() == [False, True, True, True]
    assert [str(frame[name].dtype) for name in ("id", "n", "ok")] == ["int64", "Int64", "boolean"]
    assert frame["meta"].tolist() == [{"a": [1, None]}, None, "[1]", {"b": 2}]
    assert frame["ids"][0].dtype == np.uint16 and frame["depth"][0].shape == (2, 3)
    assert frame["labels"][0] == ["b", "a"] and frame["image"][0]["bytes"] == image()
    frame.loc[0, "id"] = frame["ids"][0][0] = 9
    assert (full[0]["id"], full[0]["ids"][0]) == (0, 0)


def test_views_without_rows_keep_their_columns(full):
    for view in (create(COLUMNS), full[:0], full.query("SELECT * FROM dataset WHERE n < 0")):
        assert view.to_arrow().schema.types == full.to_arrow().schema.types
        assert view.to_pandas().shape == (0, len(COLUMNS) + 1)


def test_the_columns_of_a_query(full):
    view = full.query(
        "SELECT depth[:1] AS top, DATE '2020-01-02' AS day, [n, NULL] AS pair FROM dataset LIMIT 1"
    )
    assert view.to_arrow()["day"].to_pylist() == [datetime.date(2020, 1, 2)]
    frame = view.to_pandas()
    assert frame["top"][0].tolist() == [[1, 1, 1]] and frame["pair"][0] == [2**62 + 1, None]


@pytest.mark.parametrize("convert", ["to_arrow", "to_pandas"])
@pytest.mark.parametrize("with_files", [True, False])
def test_a_dataset_takes_the_table_of_another(full, convert, with_files):
    view = full if with_files else full.query("SELECT COLUMNS('^(id|[nx]|meta|ids)$') FROM dataset")
    copy = create({name: each for name, each in view.columns.items() if name != "id"})
    assert copy.extend(getattr(view, convert)()) == copy["id"]
    assert contents(copy) == contents(view) and copy.columns == view.columns
    assert copy.to_arrow().drop_columns("id")[1:] == view.to_arrow().drop_columns("id")[1:]


def test_a_dataset_takes_a_parquet_export(full):
    view = full.query("SELECT * EXCLUDE (far) FROM dataset")
    view.export("full.parquet")
    copy = create(COLUMNS)
    copy.extend(pq.read_table("full.parquet"))
    assert (
        contents(copy)
        == contents(full)
        == contents(
            datasets.import_from("full.parquet", "ds").query(
                "SELECT * EXCLUDE (source_id) FROM dataset"
            )
        )
    )


def test_a_missing_pandas_is_named():
    code = """import sys; sys.modules["pandas"] = None
from amlio import datasets
datasets.create("ds", {"n": "int"}).to_pandas()"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install pandas" in result.stderr


def test_the_kinds_of_table():
    import pandas

    table, ds = pa.table({"n": [1, 2]}), create({"n": "int", "text": "text"})
    filtered = pandas.DataFrame({"n": [0, 1, 2]}).query("n != 0").iloc[[0, 1]]
    sources = [table, table.to_batches()[0], table.to_reader(1), filtered, filtered.set_index("n")]
    for source in sources:
        ids = ds.extend(source)
        assert [ds.get(each)["n"] for each in ids] == [1, 2]
    assert ds.extend(table[:0]) == []


@pytest.mark.parametrize(
    ("table", "said"),
    [
        (pa.table({"id": [7], "n": [1]}), "ids are given by the dataset"),
        (pa.table({"m": [1]}), "no column 'm'"),
        (pa.table([[1], [2]], names=["n", "n"]), "two columns called 'n'"),
        (pa.chunked_array([[1]]), "cannot read the ChunkedArray"),
        (pa.table({"ids": [[1]] * 20_000 + [[65536]]}), "row 20000 of the table, column 'ids'"),
        (pa.table({"label": ["a", "b"], "image": [image(), b"no"]}), "row 1 of the table"),
        (pa.table({"vector": [[1], [1, 2]], "image": [image()] * 2}), "row 1 of the table"),
        (pa.table({"text": pa.array([b"a", b"\xff"]).view(pa.string())}), "row 1 of the table"),
    ],
)
def test_a_table_with_a_fault_adds_nothing(table, said):
    ds = create(COLUMNS)
    before = ds.columns
    with pytest.raises(DatasetError, match=said):
        ds.extend(table)
    assert len(ds) == 0 and ds.columns == before
    ds.checkout("other", create=True)
    ds.checkout("main")  # Which uncommitted changes would forbid.


def test_a_reader_is_added_batch_by_batch():
    ds = create({"n": "int"})
    with pytest.raises(DatasetError, match="row 5 of the table, column 'n'"):
        ds.extend(pa.table({"n": pa.array([0, 1, 2, 3, 4, 2**63], pa.uint64())}).to_reader(2))
    assert ds["n"] == [0, 1, 2, 3]


@pytest.mark.parametrize("lengths", [[3] * 50, [200] * 10, [200, 3] * 10])
def test_many_small_tables_share_a_segment(lengths):
    ds = create({"n": "int"})
    for length in lengths:
        ds.extend(pa.table({"n": range(len(ds), len(ds) + length)}))
    ds.commit("Add")
    assert len(segments(ds)) <= 2 and ds["n"] == list(range(sum(lengths)))


def test_segments_keep_their_size_where_rows_differ_in_length():
    offsets = np.cumsum([0] + [1] * 9000 + [250_000] * 20)
    ds = create({"ids": Column("tokens", dtype="int64")})
    ds.extend(pa.table({"ids": pa.ListArray.from_arrays(offsets, np.zeros(offsets[-1], np.int8))}))
    ds.commit("Add")
    sizes = [segment.index_bytes / MOST_BYTES for segment in segments(ds)]
    assert len(sizes) == 3 and all(0.6 < size <= 1 for size in sizes)


NUMBERS = {
    pa.int8(): [0, 1, 127, -1],
    pa.uint16(): [0, 2, 65535],
    pa.int64(): [0, 3, 4, 65536, -5, 2**24 + 1, 2**53 + 1, 2**60],
    pa.uint64(): [5, 6, 2**62],
    pa.float16(): [1.0, 0.5, float("inf")],
    pa.float32(): [1.0, 0.1, -2.0, float("nan")],
    pa.float64(): [2.0, 0.1, 1e300, 1e-300, float("inf")],
    pa.bool_(): [True, False],
}
TEXTS = {kind: ["", "a", "é", "7"] for kind in (pa.string(), pa.large_string(), pa.string_view())}
TARGETS = [
    *map(Column, ("int", "float", "bool", "text", "label", "json")),
    *map(Column, ("labels", "boxes", "embedding")),
    Column("embedding", shape=(2,)),
    Column("tokens", shape=(2,)),
    *(Column("tokens", dtype=each) for each in ("uint8", "uint16", "int64", "float32", "float64")),
]


def random_array(draw, column):
    """Mostly of a kind that the column takes, and often with a value that it does not."""
    is_text = column.type in ("text", "label", "labels")
    kind, pool = draw.choice(list((TEXTS if is_text != (draw.random() < 0.1) else NUMBERS).items()))
    pool = draw.sample(pool, 2)
    depth = {"labels": 1, "embedding": 1, "tokens": 1, "boxes": 2}.get(column.type, 0)
    depth = draw.randrange(3) if draw.random() < 0.1 or column.type == "json" else depth
    size, is_ragged = 4 if depth == 2 else 2, draw.random() < 0.3

    def value(level):
        if draw.random() < (0.2 if level == depth else 0.02):
            return None
        if not level:
            return draw.choice(pool)
        return [value(level - 1) for _ in range(draw.randrange(5) if is_ragged else size)]

    for _ in range(depth):
        forms = [pa.list_(kind), pa.large_list(kind), pa.list_view(kind), pa.list_(kind, size)]
        kind = draw.choice(forms[:3] if is_ragged else forms)
    array = pa.array([value(depth) for _ in range(5)], kind)
    if kind in (pa.string(), pa.int64()) and draw.random() < 0.3:
        array = array.dictionary_encode()
    return pa.chunked_array([array[1:3], array[3:]])


def outcome(ds, add):
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            add()
        except DatasetError as error:
            return error.message
    return contents(ds), ds.columns, bool(warned)


@pytest.mark.parametrize("share", [0, 1], ids=["as a segment", "as single rows"])
def test_a_table_is_the_same_as_its_rows(share, monkeypatch):
    monkeypatch.setattr(arrow_rows, "_TINY", share)
    draw, refused = random.Random(share), 0
    for _ in range(200):
        columns = dict(zip("ab", draw.sample(TARGETS, draw.choice([1, 1, 2])), strict=False))
        table = pa.table({name: random_array(draw, each) for name, each in columns.items()})
        by_rows, at_once = create(columns), create(columns)
        expected = outcome(by_rows, lambda ds=by_rows, table=table: ds.extend(table.to_pylist()))
        if isinstance(expected, str):
            expected = expected.replace("the new sample", f"row {len(by_rows)} of the table")
            refused += 1
        assert outcome(at_once, lambda ds=at_once, table=table: ds.extend(table)) == expected, table
        assert len(at_once) == (0 if isinstance(expected, str) else len(table))
        by_rows.reset()
        at_once.reset()
    assert 50 < refused < 150


@pytest.mark.filterwarnings("error:amlio")
def test_a_users_own_id_on_an_exported_table_is_named_as_left_out():
    ds = datasets.create("ds", {"n": "int"})
    ds.extend([{"n": 5}, {"n": 6}])
    added = ds.to_pandas(["n"]).assign(id=[70, 80])
    replaced = ds.to_pandas().assign(id=["a", "b"])
    in_arrow = ds.query("SELECT 'no ' || n AS id, n FROM dataset").to_arrow()
    ds.extend(ds.to_pandas())
    for table in (added, replaced, in_arrow):
        with pytest.warns(UserWarning, match="leaves out the table's `id`"):
            ds.extend(table)
    assert ds["n"] == [5, 6] * 5
    ds.reset()
