import json
import pickle
import random
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from amlio import datasets
from amlio.datasets import Column, DatasetError
from amlio.datasets.format.segments import MOST_ROWS
from amlio.datasets.reading.mixed_draws import Draws, turns

TRILLION = 10**12


def named(name, rows, classes=("cat", "dog"), location=None):
    """Each sample's file and pair repeat its `name`, so that one from another source shows."""
    columns = {"name": "text", "file": "file", "pair": "array", "label": "label"}
    ds = datasets.create(location or f"{name}.ds", columns)
    for number in range(rows):
        own = f"{name}{number}"
        pair = np.array([ord(name), number])
        ds.append(name=own, file=own.encode(), pair=pair, label=classes[number % len(classes)])
    ds.commit("Add samples")
    return ds


def holding(location, column, *values):
    ds = datasets.create(location, {"x": column})
    ds.extend({"x": value} for value in values)
    ds.commit("Add samples")
    return ds


def token_rows(location, rows, dtype="int32"):
    """Row n is n, once to three times. The rows go in as a table, which is quick."""
    ds = datasets.create(location, {"tokens": Column("tokens", dtype=dtype)})
    lengths = np.arange(rows) % 3 + 1
    values = np.repeat(np.arange(rows), lengths).astype(dtype)
    cells = pa.ListArray.from_arrays(np.r_[0, np.cumsum(lengths)].astype(np.int32), values)
    ds._changing().put_table(pa.table({"tokens": cells}))
    ds.commit("Add tokens")
    return ds


def read(loader, column="name"):
    return [value for batch in loader for value in batch[column]]


@pytest.fixture
def a():
    return named("a", 40)


@pytest.fixture
def b():
    return named("b", 7, ("ant", "dog"), "memory://" + str(Path.cwd()))


def test_without_weights_the_sources_are_joined(a, b):
    mixed = datasets.mix([a, b, a[:2]])
    assert mixed["name"] == a["name"] + b["name"] + ["a0", "a1"]
    assert mixed["source"] == [0] * 40 + [1] * 7 + [2] * 2
    assert [sample["file"].decode() for sample in mixed] == mixed["name"]
    assert len(set(mixed["id"])) == 49
    assert divmod(mixed[41]["id"], TRILLION) == (1, b[1]["id"]) and mixed[41]["file"] == b"b1"
    a.append(name="later")
    assert len(mixed) == 49
    a.reset()


@pytest.mark.parametrize(
    ("weights", "samples", "expected"),
    [
        ([3, 1], 100, [75, 25]),
        ([3, 1], None, [35, 12]),
        ([0.1, 0.2], 10, [3, 7]),
        (np.array([1, 0]), None, [40, 0]),
        ([np.array(3.0), np.array(1.0)], 1e2, [75, 25]),  # As a tensor's elements are.
        (None, 14, [12, 2]),
        ([1, 1], 1, [1, 0]),
        ([1, 1], 0, [0, 0]),
    ],
)
def test_each_source_gives_its_share_and_repeats_evenly(a, b, weights, samples, expected):
    mixed = datasets.mix([a, b], weights, samples)
    names = mixed["name"]
    times = Counter(names)
    for source, share in zip((a, b), expected, strict=True):
        drawn = [times[name] for name in source["name"]]
        assert sum(drawn) == share and max(drawn) - min(drawn) <= 1
    assert [mixed[at]["file"].decode() for at in range(len(mixed))] == names
    assert [file.decode() for file in read(mixed.loader(8), "file")] == names
    assert sorted(read(mixed.loader(8, shuffle=True))) == sorted(names)
    assert mixed[::-3]["name"] == names[::-3] and len(mixed.query("SELECT * FROM dataset")) == len(
        names
    )


def test_every_row_has_the_same_chance():
    times = Counter()
    for seed in range(1000):
        draws = Draws(10, 3, np.random.RandomState(seed), has_labels=False)
        times.update(draws.positions(np.arange(3)).tolist())
    assert len(times) == 10 and 250 < min(times.values()) <= max(times.values()) < 350


@pytest.mark.parametrize("has_labels", [False, True])
def test_a_large_draw_takes_distinct_runs_from_all_over_the_source(has_labels):
    draws = Draws(1_000_003, 300_001, np.random.RandomState(1), has_labels=has_labels)
    positions = draws.positions(np.arange(300_001))
    steps = np.diff(positions)
    assert steps.min() == 1 and steps.max() < 400 and (steps > 1).sum() < 10_000
    assert 0 <= positions[0] < 400 and 999_600 < positions[-1] < 1_000_003


def test_any_stretch_of_turns_agrees_with_the_whole_and_has_the_weights():
    chance = random.Random(0)
    for _ in range(200):
        counts = [
            chance.choice([1, 2, 6, chance.randint(1, 90)]) for _ in range(chance.randint(1, 6))
        ]
        total = sum(counts)
        state = np.random.RandomState(total)
        drawn = [Draws(1, count, state, has_labels=False) for count in counts]
        sources, draws = turns(drawn, 0, total)
        start, stop = sorted(chance.sample(range(total + 1), 2))
        assert np.array_equal(turns(drawn, start, stop), [sources[start:stop], draws[start:stop]])
        for number, share in enumerate(counts):
            assert draws[sources == number].tolist() == list(range(share))
            assert abs((sources[:stop] == number).sum() - share * stop / total) <= len(counts) + 1


@pytest.mark.parametrize("weights", [[1, 1], [2, 1], [7, 1], [31, 1], [1, 2, 3]])
def test_every_stride_has_the_weights(a, weights):
    sources = np.array(datasets.mix([a] * len(weights), weights, 60_000)["source"])
    for stride in (2, 3, 6, 8, 10, 16, 32):
        for offset in range(stride):
            seen = sources[offset::stride]
            expected = len(seen) * np.array(weights) / sum(weights)
            assert (abs(np.bincount(seen) - expected) < 4 * np.sqrt(expected)).all()


def test_the_seed_interleaves_and_every_elastic_rank_sees_every_source(a):
    mixed, again, other = (datasets.mix([a, a], [1, 1], 80, seed=seed) for seed in (0, 0, 1))
    assert mixed["source"] == again["source"] != other["source"]
    for rank in range(2):
        loader = mixed.loader(1, columns=["source"], elastic=True, rank=rank, world_size=2)
        assert set(read(loader, "source")) == {0, 1}


def test_a_large_index_has_the_weights_throughout_and_is_read_about_once(buckets):
    bucket = buckets.bucket()
    large = token_rows(f"s3://{bucket}/large", 6 * MOST_ROWS)
    small = token_rows(f"s3://{bucket}/small", 1000, "uint16")
    buckets.reset()
    assert len(datasets.mix([large, small], [3, 1], 100_000_000)) == 100_000_000
    mixed = datasets.mix([large, small], [3, 1], 120_000)
    assert buckets.requests == [] and len(mixed._index.parts) > 4
    options = {"shuffle_window": "1MB", "columns": ["id", "source"], "world_size": 2}
    for shuffle in (False, True):
        ids = []
        for rank in range(2):
            batches = list(mixed.loader(2000, shuffle=shuffle, rank=rank, **options))
            assert all(0.2 < batch["source"].mean() < 0.3 for batch in batches)
            ids += read(batches, "id")
        assert sorted(ids) == sorted(
            mixed._index.table(mixed._index.only(["id"]))["id"].to_pylist()
        )
    assert len(buckets.requests) == 7
    queried = mixed.query("SELECT * FROM dataset WHERE id % 2 = 0")
    batches = queried.loader(4000, shuffle=True, drop_last=True, rank=0, **options)
    assert all(0.2 < batch["source"].mean() < 0.3 for batch in batches)
    column = mixed.columns["tokens"]
    for part in mixed._index.parts:
        cells = part.read({"tokens": column})["tokens"]
        assert part.token_count("tokens", column) == len(cells.combine_chunks().flatten())


def test_classes_are_matched_by_name(a, b):
    mixed = datasets.mix([a, b], [1, 1], 8)
    assert mixed.classes() == ["cat", "dog", "ant"]
    assert datasets.mix([b, a]).classes() == ["ant", "dog", "cat"]
    assert mixed["label"] == [sample["label"] for sample in mixed]


def test_whole_number_classes_keep_their_numbers_or_are_named(a, capfd):
    low, high = named("l", 2, ("0", "1")), named("h", 1, ("3",))
    assert datasets.mix([low, a, high]).classes() == ["0", "1", "2", "3", "cat", "dog"]
    assert capfd.readouterr().err == ""
    assert datasets.mix([a, low]).classes() == ["cat", "dog", "0", "1"]
    assert "'0' is class 2, '1' is class 3" in capfd.readouterr().err


def test_a_column_that_a_source_lacks_is_none(a):
    own = holding("own", "text", "x")
    own.add_column("source", "text")
    own.update(own[0]["id"], source="web")
    mixed = datasets.mix([a[:1], own], [1, 1])
    assert (mixed["x"], mixed["file"]) == ([None, "x"], [b"a0", None])
    assert (mixed["source"], mixed["source_2"]) == ([None, "web"], [0, 1])
    assert mixed[1]["file"] is None and read(mixed.loader(), "file") == [b"a0", None]
    own.reset()


def test_tokens_are_widened_and_shapes_relaxed():
    narrow = holding("n", Column("tokens", dtype="uint16"), [65535])
    wide = holding("w", Column("tokens", dtype="int16"), [-1])
    mixed = datasets.mix([narrow, wide])
    for rows in (mixed["x"], [mixed[0]["x"], mixed[1]["x"]], read(mixed.loader(), "x")):
        assert [(row.dtype, row.tolist()) for row in rows] == [("int32", [65535]), ("int32", [-1])]
    two = holding("two", Column("array", shape=(2, 3), dtype="uint8"), np.ones((2, 3), "uint8"))
    four = holding("four", Column("array", shape=(4, 3)), np.ones((4, 3)))
    assert datasets.mix([two, four]).columns["x"] == Column("array", shape=(None, 3))


@pytest.mark.parametrize(
    ("one", "other", "said"),
    [
        ("int", "text", "int in source 0 and text in source 1"),
        ("file", "link:file", "file in source 0 and link:file in source 1"),
        ("tokens", Column("tokens", dtype="float32"), "tokens of int32 in source 0"),
        ("tokens", Column("tokens", dtype="uint64"), "tokens of uint64 in source 1"),
        (Column("embedding", shape=(2,)), Column("embedding", shape=(3,)), "size 3 in source 1"),
    ],
)
def test_columns_that_cannot_be_one_are_refused(one, other, said):
    with pytest.raises(DatasetError, match=f"cannot mix the column 'x'.*{said}"):
        datasets.mix([datasets.create("p", {"x": one}), datasets.create("q", {"x": other})])


def test_bad_arguments_are_refused(a):
    cases = [
        ((a, a), "first argument of mix must be a list"),
        (([],), "list of one or more"),
        (([a, "a.ds"],), "source 1 is 'a.ds', not a dataset"),
        (({a},), "must be a list"),
        (([a], np.array(1)), "for 1 source"),
        (([a], ["1"]), "weight of source 0"),
        (([a], [None]), "weight of source 0"),
        (([a], [1], float("inf")), "samples cannot be"),
        (([a, a], {8, 1}), "for 2 sources"),
        (([a, a], [1]), "for 2 sources"),
        (([a, a], [1, -1]), "weight of source 1"),
        (([a, a], [float("nan"), 1]), "weight of source 0"),
        (([a, a], [0, 0]), "all weights are 0"),
        (([a, a[:0]], [1, 1]), "source 1 has no samples"),
        (([a], [1], 2.5), "samples cannot be"),
        (([a], [1], 10**13), "at most 10,000,000,000 samples"),
        (([a, a.query("SELECT name AS NAME FROM dataset")],), "differ only by case"),
    ]
    for arguments, said in cases:
        with pytest.raises(DatasetError, match=said):
            datasets.mix(*arguments)


def test_damage_names_one_sample_of_one_source(a):
    c = named("c", 40)
    for chunk in Path("c.ds/chunks").iterdir():
        chunk.write_bytes(chunk.read_bytes().replace(b"c33\0", b"xxx\0"))
    mixed, broken = datasets.mix([a, c], [1, 1]), TRILLION + c[33]["id"]
    with pytest.raises(DatasetError, match=f"sample {broken}, column 'file'"):
        read(mixed.loader())
    loader = mixed.loader(skip_corrupt=True)
    assert len(read(loader)) == 79 and loader.skipped == [broken]


def test_a_state_fits_only_the_same_mix_wherever_its_sources_are(a, b):
    def loader(sources, weights=(3, 1), seed=0):
        return datasets.mix(sources, weights, 24, seed=seed).loader(4, shuffle=True)

    first = loader([a, b])
    batches = iter(first)
    next(batches)
    state = json.loads(json.dumps(first.state_dict()))
    shutil.copytree("a.ds", "moved.ds")
    resumed = loader([datasets.open("moved.ds"), b])
    resumed.load_state_dict(state)
    assert read(resumed) == read(batches)
    others = [loader([a, b], (2, 1)), loader([a, b], seed=1), loader([b, a]), loader([a[1:], b])]
    b.update(b[0]["id"], name="other")
    others.append(loader([a, b]))
    b.commit("Rename a sample")
    for other in (*others, loader([a, b])):
        with pytest.raises(DatasetError, match="other samples"):
            other.load_state_dict(state)


def test_queries_of_a_mix_and_mixes_of_queries(a, b):
    sql = "SELECT id, name, pair[:1] AS first, length(name) AS size FROM dataset"
    of_mix = datasets.mix([a, b], [1, 1], 10).query(sql)
    of_queries = datasets.mix([a.query(sql), b.query(sql)], [1, 1], 10)
    for view in (of_mix, of_queries):
        codes = [ord(name[0]) for name in view["name"]]
        assert sorted(codes) == [97] * 5 + [98] * 5 and view[1]["first"][0] == codes[1]
        assert [first[0] for first in view["first"]] == codes
        assert [first[0] for first in read(view.loader(), "first")] == codes
        assert len(view[:0].query("SELECT size FROM dataset")) == 0
    counted = datasets.mix([a, b], [3, 1], 20).query(
        "SELECT source, count(*) AS n, max(pair[0]) AS code FROM dataset GROUP BY 1 ORDER BY 1"
    )
    assert (counted["n"], counted["code"]) == ([15, 5], [97, 98])


def test_a_mix_of_mixes(a, b):
    inner = datasets.mix([a, b], [1, 1], 14)
    outer = datasets.mix([named("c", 3), inner, a[:1]])
    assert outer["source"] == [0] * 3 + [1] * 14 + [2] and len(set(outer["id"])) == 18
    weighted = pickle.loads(pickle.dumps(datasets.mix([outer, b], [2, 1], 27)))
    assert [file.decode() for file in weighted["file"]] == weighted["name"]
    assert [weighted[at]["id"] for at in range(27)] == weighted["id"]
    assert Counter(name[0] for name in weighted["name"]) == {"a": 8, "b": 16, "c": 3}


def test_a_sources_own_column_survives_a_mix_of_mixes():
    own, plain = datasets.create("own", {"source": "int"}), holding("plain", "int", 1)
    own.append(source=77)
    own.commit("Add a sample")
    for inner, kept in ((own, 77), (plain, None)):
        outer = datasets.mix([own, datasets.mix([plain, inner])])
        assert (outer["source"], outer["source_2"]) == ([77, None, kept], [0, 1, 1])
    aliased = datasets.mix([plain, own]).query("SELECT x AS source FROM dataset")
    assert datasets.mix([aliased])["source"] == [1, None]


def test_a_mix_keeps_its_samples_whatever_becomes_of_a_source(b):
    ds = named("c", 2)
    ds.append(name="new", file=b"new", label="emu")
    mixed = datasets.mix([b[:1], ds], [1, 3])
    before = mixed.to_arrow(["id", "name", "label"])
    ds.update(ds[0]["id"], name="changed")
    ds.commit("Change a sample")
    ds.rename_column("name", "title")
    ds.commit("Rename a column")
    ds.compact()
    assert mixed.to_arrow(["id", "name", "label"]) == before and "emu" in mixed.classes()
    assert read(mixed.loader(), "file") == [name.encode() for name in mixed["name"]]
    again = datasets.mix([b[:1], ds], [1, 3])
    assert again["id"] == mixed["id"]
    assert [title for title in again["title"] if title] == ["changed", "c1", "new"]


def test_a_mix_is_copied_out_but_not_saved(a, b):
    mixed = datasets.mix([a, b], [1, 1], 20)
    names = mixed["name"]
    copy = mixed.materialize("copy")
    assert [file.decode() for file in copy["file"]] == names and copy["source"] == mixed["source"]
    made = mixed.transform(lambda sample: {"text": sample["file"].decode()}, into="made")
    assert made["text"] == names and made.classes() == mixed.classes()
    assert [each["commit"] for each in mixed.lineage["steps"][0]["mix"]] == [a.head, b.head]
    mixed.export("mixed.parquet")
    assert [
        cell["bytes"].decode() for cell in pq.read_table("mixed.parquet")["file"].to_pylist()
    ] == names
    for view in (mixed, mixed[:3], mixed.query("SELECT name FROM dataset")):
        with pytest.raises(DatasetError, match="a mix cannot be saved"):
            view.save("kept")
        with pytest.raises(DatasetError, match="a mix has no versions"):
            view.query("SELECT * FROM dataset", at="main")


def test_a_mix_of_tokens_is_packed_and_turned_into_a_table():
    mixed = datasets.mix([token_rows("p", 300), token_rows("q", 7, "uint16")], [3, 1], 200)
    tokens = np.concatenate(mixed["tokens"]).tolist()
    assert mixed.to_arrow()["tokens"].combine_chunks().flatten().to_pylist() == tokens
    blocks = read(mixed.loader(4, columns=["tokens"], pack=8, elastic=True), "tokens")
    assert np.concatenate(blocks).tolist() == tokens[: len(tokens) // 8 * 8]
