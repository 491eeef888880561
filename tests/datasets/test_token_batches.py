"""Tokens in a loader: as they are, padded, and packed into blocks."""

import json
import pickle
import uuid
from functools import cache, partial
from importlib.util import find_spec
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amlio import datasets
from amlio.datasets import Column, DatasetError
from amlio.datasets.versions import edits
from tests.support.components import require
from tests.support.recordings import tones
from tests.support.traffic import bytes_read

UINT16 = Column("tokens", dtype="uint16")


def holding(**columns):
    ds = datasets.create(f"memory://{uuid.uuid4().hex}", dict.fromkeys(columns, UINT16))
    ds.extend(dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    ds.commit("Fill")
    return ds


def only_batch(view, **options):
    (batch,) = view.loader(**options)
    return batch


def plain(batch):
    return {key: values.tolist() for key, values in batch.items() if key != "id"}


@cache
def counting():
    """No token occurs twice. The texts make a window of 1MB split the parts into groups."""
    lengths = np.random.RandomState(0).randint(0, 12, 70)
    lengths[18:27], lengths[40] = 0, 90  # A part with no tokens, and a row of many blocks.
    rows = np.split(np.arange(1, lengths.sum() + 1), np.cumsum(lengths)[:-1])
    rows[3:5] = [None, np.concatenate(rows[3:5])]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(edits, "MOST_ROWS", 9)
        patch.setattr(edits, "_MOST_SMALL", 1000)
        columns = {"a": UINT16, "b": "tokens", "text": "text"}
        ds = datasets.create(f"memory://{uuid.uuid4().hex}", columns)
        ds.extend({"a": r, "b": None if r is None else -r, "text": "x" * 40_000} for r in rows)
        ds.commit("Fill")
    return ds


def test_rows_come_as_arrays_that_may_be_kept_and_changed():
    ds = holding(tokens=[[1, 2], None, [], [3]])
    rows = only_batch(ds)["tokens"]
    assert rows[1] is None and [row.dtype for row in rows[2:]] == [np.uint16] * 2
    rows[0][:] = 9
    assert rows[3].tolist() == [3] and only_batch(ds)["tokens"][0].tolist() == [1, 2]


def test_padding_makes_one_array_and_a_mask():
    batch = only_batch(holding(tokens=[[1, 2], None, [], [7]]), pad=7)
    assert plain(batch) == {
        "tokens": [[1, 2], [7, 7], [7, 7], [7, 7]],
        "tokens_mask": [[True, True], [False, False], [False, False], [True, False]],
    }
    assert batch["tokens"].dtype == np.uint16
    assert only_batch(holding(tokens=[None]), pad=0)["tokens"].dtype == np.uint16


def test_a_hugging_face_batch_gets_its_own_mask_and_a_wider_type_for_its_labels():
    ds = holding(input_ids=[[1, 2], [3]], labels=[[65535], [4, 5, 6]])
    assert plain(only_batch(ds, pad={"input_ids": 9, "labels": -100})) == {
        "input_ids": [[1, 2], [3, 9]],
        "labels": [[65535, -100, -100], [4, 5, 6]],
        "attention_mask": [[1, 1], [1, 0]],
    }
    ds = holding(input_ids=[[1, 2], [3]], attention_mask=[[0, 1], [1]])
    assert plain(only_batch(ds, pad=9))["attention_mask"] == [[0, 1], [1, 0]]
    ds = holding(input_ids=[[1, 2], [3]], token_type_ids=[[0, 1], [1]])
    assert plain(only_batch(ds, pad=9))["token_type_ids"] == [[0, 1], [1, 0]]


@pytest.mark.parametrize("pad", [None, -1, {"a": 0}])
def test_batches_are_the_same_when_workers_make_them(pad):
    ds = datasets.create("ds", {"a": UINT16, "b": "tokens", "n": "int", "x": "float", "s": "label"})
    for n in range(12):
        a = None if n == 4 else list(range(n // 3))
        ds.append(a=a, b=[n], n=n or None, x=n / 2, s=str(n))
        if n % 5 == 0:
            ds.commit("Another part")
    plainly, by_workers = (list(ds.loader(3, pad=pad, transform=each)) for each in (None, dict))
    assert repr(plainly) == repr(by_workers)
    arrays = [each for batch in plainly for each in batch.values() if hasattr(each, "flags")]
    assert all(each.flags.writeable for each in arrays)


def test_what_a_transform_gives_is_padded():
    def shifted(sample):
        return {"x": sample["tokens"][:-1], "y": sample["tokens"][1:].tolist(), "z": np.ones(2)}

    ds = holding(tokens=[[1], [2, 3, 4]])
    batch = plain(only_batch(ds, pad=0, transform=shifted))
    assert (batch["x"], batch["y"]) == ([[0, 0], [2, 3]], [[0, 0], [3, 4]])
    assert batch.keys() == {"x", "y", "z", "x_mask", "y_mask"}
    inputs, tokens = only_batch(
        ds, pad={"x": 8, 1: 9}, transform=lambda s: (shifted(s), s["tokens"])
    )
    assert (inputs["x"].tolist(), tokens.tolist()) == ([[8, 8], [2, 3]], [[1, 9, 9], [2, 3, 4]])


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"pad": 0.5}, "uint16, and so cannot be padded with 0.5"),
        ({"pad": float("nan")}, "cannot be padded with nan"),
        ({"pad": 2**70}, "cannot be padded"),
        ({"pad": True}, "pad cannot be"),
        ({"pad": {"c": 0}}, "no 'c' to pad"),
        ({"pad": 0, "columns": ["text"]}, "no column of tokens"),
        ({"pack": 0}, "pack cannot be"),
        ({"pack": True}, "pack cannot be True"),
        ({"pack": 4, "columns": ["text"]}, "stored column of tokens, and comes before the tr"),
        ({"pack": 4, "columns": ["a", "text"]}, "'text' holds no tokens"),
        ({"pack": 4, "pad": {"a": 0}}, "no value for 'b'"),
    ],
)
def test_bad_options_are_refused_at_once(options, said):
    with pytest.raises(DatasetError, match=said):
        counting().loader(**options)


def test_packing_tells_where_rows_start_and_names_or_pads_the_rest(capsys):
    ds = holding(tokens=[[1, 2], [3, 4, 5], None, [6, 7, 8, 9]])
    loader = ds.loader(pack=4)
    blocks = {"tokens": [[1, 2, 3, 4], [5, 6, 7, 8]], "position_ids": [[0, 1, 0, 1], [0, 0, 1, 2]]}
    assert [plain(batch) for _ in range(2) for batch in loader] == [blocks] * 2
    assert capsys.readouterr().err.count("last 1 token,") == 1
    assert plain(list(ds.loader(2, pack=4, pad=0))[1]) == {
        "tokens": [[9, 0, 0, 0]],
        "position_ids": [[0, 0, 0, 0]],
        "tokens_mask": [[True, False, False, False]],
    }
    assert capsys.readouterr().err == ""
    assert len(list(ds.loader(1, pack=3, rank=0, world_size=2))) == 1
    assert "1 block of 3" in capsys.readouterr().err
    assert list(ds.loader(pack=10)) == list(ds[:0].loader(pack=10, pad=0, shuffle=True)) == []


@pytest.mark.parametrize("other", [[[1], [2, 3]], [[1], [2]]], ids=["by row", "in all"])
def test_columns_of_unequal_lengths_are_not_packed(other):
    with pytest.raises(DatasetError, match="'a' and 'b' differ in length"):
        list(holding(a=[[1, 2], [3]], b=other).loader(pack=1))


@pytest.mark.parametrize("kind", ["whole", "slice", "query", "edited", "mix"])
def test_blocks_hold_the_rows_in_the_epochs_order(kind, capsys):
    view = ds = counting()
    if kind == "edited":
        view = holding(a=[[1, 2, 3], [4], [5, 6]])
        view.update(1, a=[7, 8, 9, 10])
        view.append(a=[11] * 9)
    elif kind == "mix":
        view = datasets.mix([ds, ds[:9]], weights=[1, 2], samples=50)
    elif kind != "whole":
        view = ds[5::2] if kind == "slice" else ds.query("SELECT * FROM dataset WHERE id % 3 > 0")
    options = {"shuffle": True, "shuffle_window": "1MB", "seed": 2}
    rows = [row for batch in view.loader(**options) for row in batch["a"] if row is not None]
    joined = np.concatenate(rows)
    blocks = np.concatenate([batch["a"] for batch in view.loader(3, pack=7, **options)])
    assert blocks.ravel().tolist() == joined[: len(joined) // 7 * 7].tolist()
    counted = np.concatenate([np.arange(len(row)) for row in rows])[: blocks.size].reshape(-1, 7)
    shares = (view.loader(3, pack=7, rank=rank, world_size=2, **options) for rank in range(2))
    positions = np.concatenate([batch["position_ids"] for share in shares for batch in share])
    assert positions.tolist() == np.minimum(counted, np.arange(7)).tolist()
    assert ("hold no tokens: text" in capsys.readouterr().err) == (kind != "edited")


@settings(max_examples=20)
@given(
    length=st.sampled_from([7, 16, 150]),
    ranks=st.tuples(st.integers(1, 4), st.integers(1, 4)),
    size=st.sampled_from([1, 2, 16]),
    stop=st.integers(0, 6),
    options=st.fixed_dictionaries(
        {"shuffle": st.booleans(), "elastic": st.booleans(), "pad": st.sampled_from([None, 0])}
    ),
)
def test_ranks_share_the_blocks_and_resume(length, ranks, size, stop, options):
    def job(world_size, batch_size):
        fixed = {"pack": length, "columns": ["a", "b"], "shuffle_window": "1MB"} | options
        places = ({"rank": rank, "world_size": world_size} for rank in range(world_size))
        return [counting().loader(batch_size, **fixed, **place) for place in places]

    def blocks(loaders, most=None):
        by_rank = [list(islice(loader, most)) for loader in loaders]
        batches = [batch for step in zip(*by_rank, strict=True) for batch in step]
        for batch in batches:
            assert batch["a"].shape[1] == length and (batch["a"] == -batch["b"]).all()
        return [tuple(block) for batch in batches for block in batch["a"].tolist()]

    order = blocks(job(1, 1000))
    tokens = [token for block in order for token in block if token]
    total = sum(len(row) for row in counting()["a"] if row is not None)
    assert len(set(tokens)) == len(tokens) == total - (options["pad"] is None) * (total % length)

    first = job(ranks[0], size)
    stop = min(stop, len(first[0]))
    seen = blocks(first, stop)
    state = json.loads(json.dumps(first[0].state_dict()))
    later = job(ranks[options["elastic"]], size)
    for loader in later:
        loader.load_state_dict(state)
    if options["elastic"]:
        assert set(seen) == set(order[: len(seen)])
    rest = blocks(later)
    if not options["elastic"]:
        assert seen + rest == blocks(job(ranks[0], size), len(first[0]))
    assert len(set(seen + rest)) == len(seen + rest) > len(order) - len(later)
    assert set(seen + rest) <= set(order)


def test_a_state_fits_only_the_same_blocks():
    ds = counting()
    state = ds.loader(pack=8).state_dict()
    assert state["format_version"] == 2
    for options, said in (({}, "pack=8, not None"), ({"pack": 8, "pad": 0}, "pad=False")):
        with pytest.raises(DatasetError, match=said):
            ds.loader(**options).load_state_dict(state)


@pytest.fixture
def in_many_parts(monkeypatch):
    monkeypatch.setattr(edits, "MOST_ROWS", 10)
    monkeypatch.setattr(edits, "_MOST_SMALL", 1000)
    ds = datasets.create("ds", {"tokens": "tokens"})
    rows = np.random.RandomState(0).randint(0, 2**31, (320, 6000))
    ds.extend({"tokens": row} for row in rows)
    ds.commit("8 MB")
    return ds, rows


def test_a_rank_reads_few_parts_but_its_own(in_many_parts):
    ds, rows = in_many_parts
    for options in (
        {"elastic": True},
        {"elastic": True, "pack": 512},
        {"pack": 512, "shuffle_window": "1MB"},
    ):
        loader = ds.loader(shuffle=True, rank=1, world_size=4, **options)
        loader = pickle.loads(pickle.dumps(loader))
        assert bytes_read(partial(list, loader)) < 0.55 * 4 * rows.size, options


@pytest.mark.parametrize("folder", [".", "missing"])
def test_a_large_group_comes_out_whole_with_or_without_a_temporary_file(
    in_many_parts, folder, monkeypatch
):
    ds, rows = in_many_parts
    monkeypatch.setattr("tempfile.tempdir", folder)
    batches = list(ds.loader(shuffle=True))
    assert sorted(n for batch in batches for n in batch["id"]) == list(range(320))
    assert all((batch["tokens"] == rows[batch["id"]]).all() for batch in batches)


@pytest.mark.parametrize("transform", [None, dict])
def test_packed_inputs_get_no_mask_that_would_join_their_rows(transform):
    ds = holding(input_ids=[[1, 2, 3], [4, 5, 6]], attention_mask=[[1, 1, 1]] * 2)
    assert plain(only_batch(ds, pack=4, pad=9, transform=transform)) == {
        "input_ids": [[1, 2, 3, 4], [5, 6, 9, 9]],
        "position_ids": [[0, 1, 2, 0], [0, 1, 0, 0]],
    }
    assert "attention_mask" in only_batch(ds, pack=6, columns=["input_ids", "attention_mask"])
    bare = only_batch(ds, pack=4, pad=9, transform=lambda s: {"input_ids": s["input_ids"]})
    assert bare["attention_mask"].tolist() == [[1, 1, 1, 1], [1, 1, 0, 0]]


@pytest.mark.parametrize(("pad", "notes"), [(0, 1), (-100, 0), ({"labels": 0}, 0)])
def test_labels_that_one_number_pads_are_noted_once(pad, notes, capsys):
    list(holding(labels=[[1], [2]]).loader(1, pad=pad))
    assert capsys.readouterr().err.count("pads 'labels' too") == notes
    list(holding(a=[[1], [2]]).loader(1, pad=pad, workers=1, transform=lambda s: {"labels": [1]}))
    assert capsys.readouterr().err.count("pads 'labels' too") == notes


@pytest.mark.parametrize(("elastic", "notes"), [(True, 1), (False, 0)])
def test_an_elastic_run_through_accelerate_is_told_how_to_resume(elastic, notes, capsys):
    require(find_spec("accelerate"), "accelerate")
    from accelerate.data_loader import IterableDatasetShard

    loader = holding(a=[[1], [2]]).loader(1, elastic=elastic)
    assert len(list(loader)) == 2 and capsys.readouterr().err == ""
    for _ in range(2):
        assert len(list(IterableDatasetShard(loader))) == 2
    assert capsys.readouterr().err.count("keep batch_size x ranks the same") == notes


def test_audio_is_padded_in_time():
    ds = datasets.create("ds", {"audio": "audio"})
    ds.extend({"audio": tones([440], 8000, seconds=each)} for each in (0.01, 0.02))
    batch = only_batch(ds, pad={"audio": 0})
    assert batch["audio"].shape == (2, 160, 1) and not batch["audio"][0, 80:].any()
    assert (batch["audio"][0][batch["audio_mask"][0]] == ds[0]["audio"]).all()
