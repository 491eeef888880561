"""Elastic runs: one order for any number of ranks, and states that resume on another."""

import json
import uuid
from functools import partial
from importlib.util import find_spec
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amlio.datasets import DatasetError
from tests.datasets.test_loader import flat, ids, in_segments
from tests.support.components import require
from tests.support.media import numbered
from tests.support.traffic import bytes_read


def job(view, ranks, batch_size, state=None, **options):
    options = {"shuffle": True, "elastic": True, "columns": ["id"], "world_size": ranks} | options
    loaders = [view.loader(batch_size, rank=rank, **options) for rank in range(ranks)]
    for loader in loaders if state else ():
        loader.load_state_dict(json.loads(json.dumps(state)))
    return loaders


def steps(loaders, most=None):
    """Each step's ids, of all ranks together. No rank may take fewer steps, or an empty one."""
    by_rank = [ids(islice(loader, most)) for loader in loaders]
    assert all(batch for batches in by_rank for batch in batches)
    return [sorted(n for batch in step for n in batch) for step in zip(*by_rank, strict=True)]


@pytest.mark.parametrize("shuffle", [True, False])
def test_a_step_takes_the_next_samples_of_one_order(shuffle):
    ds, options = in_segments(101), {"shuffle": shuffle, "shuffle_window": "1MB"}
    order = flat(job(ds, 1, 7, **options)[0])
    assert sorted(order) == list(range(101)) and (order != sorted(order)) == shuffle
    for ranks, size in ((4, 6), (2, 12), (3, 8), (1, 24)):
        loaders = job(ds, ranks, size, **options)
        assert steps(loaders) == [sorted(order[at : at + 24]) for at in range(0, 101, 24)]
        assert (
            len(loaders[-1]) == 5
            and (flat(job(ds, 1, 7, **options, epoch=1)[0]) != order) == shuffle
        )


@settings(max_examples=40)
@given(
    count=st.sampled_from([0, 1, 7, 33, 101]),
    lives=st.lists(
        st.tuples(st.integers(1, 5), st.integers(1, 9), st.integers(0, 4)), min_size=1, max_size=3
    ),
    shuffle=st.booleans(),
    drop_last=st.booleans(),
)
def test_an_epoch_reads_each_sample_once_however_often_the_job_changes(
    count, lives, shuffle, drop_last
):
    ds, options = in_segments(count), {"shuffle": shuffle, "shuffle_window": "1MB"}
    order, seen, state = flat(job(ds, 1, 200, **options)[0]), [], None
    for life, (ranks, size, most) in enumerate(lives, 1):
        loaders = job(ds, ranks, size, state, drop_last=drop_last, **options)
        left = count - len(seen)
        is_last = life == len(lives) or most >= left // (ranks * size)
        for step in steps(loaders, None if is_last else most):
            assert len(step) == ranks * size if drop_last else len(step) <= ranks * size
            assert len(set(step)) == len(step) or size == 1 or left < ranks
            assert set(step) == set(order[len(seen) : len(seen) + len(set(step))])
            seen += set(step)
        state = loaders[0].state_dict()
        assert state == loaders[-1].state_dict()
        if is_last:
            break
        assert state["samples_done"] == len(seen)
    assert count - len(seen) == (left % (ranks * size) if drop_last else 0)
    assert (state["epoch"], state["samples_done"]) == (1, 0)


def test_the_step_before_the_last_leaves_each_rank_a_sample():
    taken = steps(job(numbered(33), 4, 4, shuffle=False))
    assert taken == [list(range(16)), list(range(16, 29)), list(range(29, 33))]


def test_a_state_fits_only_an_elastic_loader_with_the_same_order():
    ds = numbered(20)
    state = job(ds, 2, 4)[0].state_dict()
    assert state["format_version"] == 2 and ds.loader().state_dict()["format_version"] == 1
    for loader, given_state, said in (
        (ds.loader(shuffle=True), state, "elastic=True, not False"),
        (job(ds, 1, 4)[0], ds.loader(shuffle=True).state_dict(), "elastic=False, not True"),
        (job(ds, 1, 4, shuffle_window="2MB")[0], state, "shuffle_window"),
        (job(ds[1:], 1, 4)[0], state, "other samples"),
        (job(ds, 1, 4)[0], state | {"format_version": 3}, "upgrade"),
    ):
        with pytest.raises(DatasetError, match=said):
            loader.load_state_dict(given_state)


def test_a_state_after_the_last_batch_leads_an_adapter_to_the_next_epoch():
    require(find_spec("torch"), "torch")
    ds = numbered(20)
    loaders = job(ds, 3, 4)
    steps(loaders, 2)
    (resumed,) = job(ds, 1, 5)
    batches = resumed.torch()
    batches.load_state_dict(loaders[0].state_dict())
    assert flat(batches) == flat(job(ds, 1, 5, epoch=1)[0])


def test_a_resumed_epoch_that_a_trainer_cuts_short_is_named(capsys):
    ds = numbered(48)
    first = job(ds, 1, 4)
    steps(first, 4)
    for taken, said in ((4, ""), (2, "epoch 0 was left with 2 steps to go")):
        (resumed,) = job(ds, 1, 8, first[0].state_dict())
        assert len(resumed) == 6 and len(steps([resumed], taken)) == taken
        resumed.set_epoch(1)
        assert capsys.readouterr().err.removeprefix("amlio: ").partition(";")[0] == said


def test_a_sample_gets_the_same_random_numbers_on_any_number_of_ranks():
    def draw(sample, rng):
        return {"id": sample["id"], "drawn": rng.random()}

    def drawn(ranks):
        batches = [batch for loader in job(ds, ranks, 4, transform=draw) for batch in loader]
        return {n: x for batch in batches for n, x in zip(batch["id"], batch["drawn"], strict=True)}

    ds = numbered(50)
    assert drawn(1) == drawn(3) and len(set(drawn(2).values())) == 50


def test_ranks_fetch_little_but_their_own_samples():
    ds = numbered(2048, "ds", classes=1, size=40_000)
    for ranks in (3, 4):
        loader = job(ds, ranks, 16, columns=["blob"])[1]
        assert bytes_read(partial(list, loader)) < 1.3 * 2048 * 40_000 / ranks


def test_batches_mix_the_classes_of_data_that_is_stored_class_by_class():
    ds = numbered(4000, f"memory://{uuid.uuid4().hex}", classes=40)
    loader = job(ds, 4, 32, columns=["label"], drop_last=True)[2]
    assert np.mean([len(set(batch["label"])) for batch in loader]) > 0.85 * 40 * (1 - 0.975**32)
