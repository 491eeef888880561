"""Streaming: order, ranks, resuming, memory and the frameworks."""

import itertools
import json
import os
import threading
import tracemalloc
import uuid
from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amlio import datasets
from amlio.datasets import Column, DatasetError
from amlio.datasets.versions import edits
from tests.support.cli import wait_until, write
from tests.support.components import require
from tests.support.media import image, numbered, pixels


def ids(batches):
    return [batch["id"].tolist() for batch in batches]


def flat(batches):
    return [each for batch in ids(batches) for each in batch]


@cache
def in_segments(count):
    """With heavy rows in many segments, so that a small window splits the index into groups."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(edits, "MOST_ROWS", 9)
        patch.setattr(edits, "_MOST_SMALL", 1000)
        ds = datasets.create(f"memory://{uuid.uuid4().hex}", {"text": "text", "blob": "file"})
        ds.extend({"text": "x" * 40_000, "blob": bytes([n]) * 50_000} for n in range(count))
        ds.commit("Fill")
    return ds


@settings(max_examples=60)
@given(
    count=st.sampled_from([0, 1, 2, 7, 33, 64, 101]),
    world=st.integers(1, 5),
    size=st.sampled_from([1, 2, 3, 8, 16, 200]),
    shuffle=st.booleans(),
    window=st.sampled_from(["1MB", "128MB"]),
    stop=st.integers(0, 40),
)
def test_ranks_take_equal_steps_cover_everything_and_resume(
    count, world, size, shuffle, window, stop
):
    def loader(rank, **more):
        options = {"shuffle": shuffle, "shuffle_window": window, "world_size": world, "seed": 3}
        return in_segments(count).loader(size, rank=rank, **options, **more)

    epochs = [list(loader(rank)) for rank in range(world)]
    assert {len(epoch) for epoch in epochs} == {len(loader(0))}
    seen = [each for epoch in epochs for each in flat(epoch)]
    assert set(seen) == set(range(count))
    assert len(seen) == count or size == 1 or count < world
    for batch in itertools.chain(*epochs):
        assert 0 < len(batch["id"]) <= size and [b[0] for b in batch["blob"]] == list(batch["id"])
    first = loader(0)
    done = len(list(itertools.islice(first, min(stop, len(first)))))
    for rank in range(world):
        resumed = loader(rank, columns=["id"], memory="1MB", workers=1)
        resumed.load_state_dict(json.loads(json.dumps(first.state_dict())))
        assert ids(resumed) == ids(epochs[rank])[done:]
    dropping = [ids(loader(rank, drop_last=True, columns=["id"])) for rank in range(world)]
    assert [[len(b) for b in epoch] for epoch in dropping] == [
        [size] * (count // world // size)
    ] * world


def test_the_order_follows_from_seed_and_epoch():
    ds = numbered(500)
    loader = ds.loader(shuffle=True, seed=1)
    first, second = flat(loader), flat(loader)
    assert first == flat(ds.loader(7, shuffle=True, seed=1)) != second
    assert second == flat(ds.loader(shuffle=True, seed=1, epoch=1)) and loader.epoch == 2
    assert first != flat(ds.loader(shuffle=True, seed=2)) and flat(ds.loader()) == list(range(500))
    loader.set_epoch(0)
    next(iter(loader))
    assert flat(loader) == first


def test_a_state_goes_on_into_the_next_epoch_and_fits_only_its_loader():
    ds = numbered(100)
    loader = ds.loader(10, shuffle=True, seed=5, epoch=3)
    batches = iter(loader)
    next(batches)
    state, rest, following = loader.state_dict(), flat(batches), flat(loader)
    resumed = ds.loader(10, shuffle=True)
    resumed.load_state_dict(state)
    resumed.set_epoch(3)
    assert (flat(resumed), flat(resumed)) == (rest, following)
    for other, said in (
        (ds.loader(9, shuffle=True), "batch_size=10"),
        (ds[1:].loader(10), "other"),
    ):
        with pytest.raises(DatasetError, match=said):
            other.load_state_dict(state)


@pytest.mark.parametrize(
    ("world", "size", "window"), [(1, 0, "128MB"), (8, 0, "128MB"), (1, 2000, "4MB")]
)
def test_data_stored_class_by_class_comes_out_well_mixed(world, size, window):
    ds = numbered(20_000, "memory://" + uuid.uuid4().hex, classes=100, size=size)
    loader = ds.loader(
        64, shuffle=True, rank=0, world_size=world, shuffle_window=window, drop_last=True
    )
    perfect = 100 * (1 - 0.99**64)
    assert np.mean([len(set(batch["label"])) for batch in loader]) > 0.93 * perfect


@pytest.mark.parametrize(
    "variables",
    [
        {"RANK": "1", "WORLD_SIZE": "2"},
        {"OMPI_COMM_WORLD_RANK": "1", "OMPI_COMM_WORLD_SIZE": "2"},
        {"TF_CONFIG": '{"cluster":{"worker":["a","b"]},"task":{"type":"worker","index":1}}'},
    ],
)
def test_rank_and_world_size_default_to_the_jobs(variables, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    ds = numbered(4)
    assert (flat(ds.loader()), flat(ds.loader(world_size=1))) == ([2, 3], [0, 1, 2, 3])


@pytest.mark.parametrize(
    "options",
    [
        *({"batch_size": 0}, {"rank": 2, "world_size": 2}, {"world_size": 2}, {"memory": "lots"}),
        *({"columns": ["lable"]}, {"epoch": -1}, {"seed": 0.5}),
    ],
)
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(DatasetError, match="fix:"):
        numbered(1).loader(**options)


def test_batches_are_stacked_where_shapes_agree_and_transformed_on_workers(packed):
    batch = next(iter(packed.loader(4)))
    assert np.array_equal(batch["image"], np.stack(packed[:4]["image"]))
    assert batch["label"] == packed[:4]["label"]
    assert next(iter(packed.loader(1, decode=False)))["image"] == [packed[0].raw("image")]
    packed.update(1, image=pixels(shape=(5, 5)))
    assert [each.shape for each in next(iter(packed.loader(2)))["image"]] == [(12, 16, 3), (5, 5)]

    def crop(sample):
        return {"x": sample["image"][:2, :2].reshape(4, -1)[:, 0], "on": threading.get_ident()}

    batch = next(iter(packed.loader(2, transform=crop)))
    assert batch["x"].shape == (2, 4) and threading.get_ident() not in batch["on"]
    with pytest.raises(DatasetError, match=r"sample 7 .*ZeroDivisionError"):
        list(packed.loader(transform=lambda sample: {"x": 1 / (sample["id"] - 7)}))
    packed.reset()
    own = ("amlio-fetch", "amlio-decode")
    wait_until(lambda: not [t for t in threading.enumerate() if t.name.startswith(own)])


def test_a_corrupt_image_is_named_or_skipped_and_counted(packed):
    whole = image(format="PNG")
    packed.update(5, image=whole[:60] + bytes(40) + whole[100:])
    packed.commit("Its header and end are whole")
    with pytest.raises(DatasetError, match=rf"sample 5 \('{packed[5]['path']}'\), column 'image'"):
        list(packed.loader())
    loader = packed.loader(4, skip_corrupt=True)
    assert flat(loader) == [n for n in range(30) if n != 5] and loader.skipped == [5]


@pytest.mark.parametrize("kind", ["stored", "decoded"])
def test_the_memory_budget_holds_behind_a_slow_reader(kind):
    ds = datasets.create("ds", {"x": "file" if kind == "stored" else "mask"})
    value = os.urandom(200_000) if kind == "stored" else np.zeros((500, 400), np.uint8)
    ds.extend({"x": value} for _ in range(400))
    ds.commit("80 MB")
    tracemalloc.start()
    try:
        for _ in ds.loader(4, shuffle=True, memory="16MB", workers=16):
            threading.Event().wait(0.003)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 16 * 2**20


@pytest.fixture
def detections():
    columns = {"image": Column("image", shape=(12, 16, 3)), "label": "label", "path": "text"}
    ds = datasets.create("ds", columns | {"boxes": "boxes", "labels": "labels"})
    for n in range(5):
        boxed = {"boxes": [[0, 0, 1, 1]] * n, "labels": ["x", "y", "z", "w"][:n]}
        ds.append(image=pixels(n), label="ba"[n % 2], path=f"p{n}", **boxed)
    ds.commit("Five")
    return ds


@pytest.mark.parametrize("framework", ["torch", "tensorflow", "jax"])
def test_a_framework_gets_its_own_tensors(framework, detections):
    require(find_spec(framework), framework)
    adapted = getattr(detections.loader(3), framework)()
    for _ in range(2):
        first, last = adapted
        assert type(first["image"]).__module__.startswith(framework)
        assert np.array_equal(last["image"], [pixels(3), pixels(4)])
        assert np.asarray(first["label"]).tolist() == [1, 0, 1]
        assert np.asarray(first["labels"][2]).tolist() == [1, 2]
        assert np.asarray(last["boxes"][1]).shape == (4, 4)


def test_pytorchs_own_loader_takes_the_adapter_and_the_dataset(detections):
    require(find_spec("torch"), "torch")
    from torch.utils.data import DataLoader

    adapted = detections.loader(2).torch()
    assert flat(DataLoader(adapted, batch_size=None)) == [0, 1, 2, 3, 4]
    with pytest.raises(Exception, match="workers of its own"):
        list(DataLoader(adapted, batch_size=None, num_workers=1, multiprocessing_context="fork"))
    view = detections.query("SELECT id, image FROM dataset")
    assert next(iter(DataLoader(view, batch_size=5)))["image"].shape == (5, 12, 16, 3)


def test_a_batch_across_loads_keeps_each_images_own_size():
    ds = datasets.create("ds", {"image": "image"})
    ds.extend({"image": image(n, shape=(12, 16, 3) if n < 200 else (8, 8, 3))} for n in range(300))
    ds.commit("Two sizes")
    (batch,) = ds.loader(300, memory="1MB")
    np.testing.assert_equal(list(batch["image"]), ds["image"])


def test_a_missing_link_is_named_or_skipped():
    ds = datasets.create("ds", {"image": "link:image"})
    ds.extend([{"image": write("here.jpg", image())}, {"image": "gone.jpg"}])
    ds.commit("Two links")
    with pytest.raises(DatasetError, match=r"sample 1.*gone\.jpg' is missing"):
        list(ds.loader())
    assert flat(ds.loader(skip_corrupt=True)) == [0]


def test_numbers_that_jax_would_cut_get_a_warning():
    require(find_spec("jax"), "jax")
    ds = datasets.create("ds", {"time": "int"})
    ds.append(time=2**40 + 5)
    with pytest.warns(UserWarning, match="JAX_ENABLE_X64"):
        list(ds.loader().jax())
