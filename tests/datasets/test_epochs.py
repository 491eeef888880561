"""Epochs and saved states, in training loops as people write them."""

import json
import pickle
import subprocess
import sys
from importlib.util import find_spec
from itertools import islice

import numpy as np
import pytest

from amlio import datasets
from amlio.datasets import DatasetError
from tests.support.components import require
from tests.support.media import numbered


def ids(batches):
    return [each for batch in batches for each in np.asarray(batch["id"]).tolist()]


def shuffled(view, **options):
    return view.loader(4, shuffle=True, columns=["id"], **options)


def order(view, epoch):
    return ids(shuffled(view, epoch=epoch))


def exactly_five(batches):
    """As Lightning does: it never asks for the batch after the last."""
    iterator = iter(batches)
    return ids(next(iterator) for _ in range(5))


@pytest.fixture
def ds():
    return numbered(20)


@pytest.fixture(params=["loader", "torch", "jax", "tensorflow"])
def adapt(request):
    if request.param == "loader":
        return lambda loader: loader
    require(find_spec(request.param), request.param)
    return lambda loader: getattr(loader, request.param)()


def test_a_loop_that_takes_exactly_len_batches_gets_a_new_order(ds, adapt):
    batches = adapt(shuffled(ds))
    orders = [exactly_five(batches) for _ in range(3)]
    assert orders == [order(ds, epoch) for epoch in range(3)] and orders[0] != orders[1]


def test_set_epoch_chooses_the_order_even_of_the_epoch_that_just_ended(ds, adapt):
    batches = adapt(shuffled(ds))
    for epoch in (4, 4, 5, 2):
        batches.set_epoch(epoch)
        assert exactly_five(batches) == order(ds, epoch)


def test_a_state_resumes_after_the_last_batch_that_was_handed_out(ds, adapt):
    batches = adapt(shuffled(ds, epoch=1))
    iterator = iter(batches)
    taken = ids(islice(iterator, 2))
    resumed = adapt(shuffled(ds))
    resumed.load_state_dict(json.loads(json.dumps(batches.state_dict())))
    assert (taken + ids(resumed), ids(resumed)) == (order(ds, 1), order(ds, 2))


def test_after_an_epochs_last_batch_an_adapter_resumes_with_the_next_epoch(ds):
    require(find_spec("torch"), "torch")
    first, going_on, naming_the_epoch = (shuffled(ds).torch() for _ in range(3))
    exactly_five(first)
    going_on.load_state_dict(first.state_dict())
    assert exactly_five(going_on) == order(ds, 1)
    naming_the_epoch.load_state_dict(first.state_dict())
    naming_the_epoch.set_epoch(0)
    assert (ids(naming_the_epoch), ids(naming_the_epoch)) == ([], order(ds, 1))


def test_a_look_at_a_batch_within_the_loop_neither_repeats_nor_skips_an_epoch(ds, capsys):
    loader = shuffled(ds)
    for epoch, look_at in enumerate((2, 4, 0)):
        seen = []
        for step, batch in enumerate(loader):
            seen += ids([batch])
            if step == look_at:
                next(iter(loader))
        assert seen == order(ds, epoch)
    assert capsys.readouterr().err == ""


def test_passes_that_always_stop_early_are_told_once_that_they_repeat(ds, capsys):
    loader = shuffled(ds)
    for epoch in range(4):
        loader.set_epoch(epoch)
        assert ids(islice(loader, 3)) == order(ds, epoch)[:12]
    assert capsys.readouterr().err == ""
    for _ in range(4):
        assert ids(islice(loader, 3)) == order(ds, 3)[:12]
    assert capsys.readouterr().err.count("stop after 3 of 5 batches; call set_epoch") == 1


def test_the_torch_adapter_can_be_pickled():
    require(find_spec("torch"), "torch")
    ds = numbered(20, "ds")
    assert ids(pickle.loads(pickle.dumps(shuffled(ds, epoch=2).torch()))) == order(ds, 2)


def test_ranks_that_start_after_the_loader_was_made_get_their_shares(ds, monkeypatch):
    loader, resumed = ds.loader(4), ds.loader(4)
    resumed.load_state_dict(loader.state_dict() | {"step": 1})
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert (len(loader), ids(loader)) == (3, list(range(10, 20)))
    with pytest.raises(DatasetError, match="saved with world_size=1, not 2"):
        ids(resumed)
    monkeypatch.delenv("RANK")
    assert loader.state_dict()["world_size"] == 2


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM dataset WHERE f(id) < 10",
        "SELECT * FROM dataset ORDER BY f(id)",
        "SELECT f(id) AS n FROM dataset",
        "SELECT {'a': [CAST(f(id) AS TEXT), NULL]} AS nested FROM dataset",
    ],
)
def test_a_state_refuses_other_rows_of_the_same_query(ds, sql):
    def loader(function):
        return ds.query(sql, functions={"f": function}).loader(4)

    state = loader(lambda n: n).state_dict()
    loader(lambda n: n + 0).load_state_dict(state)
    with pytest.raises(DatasetError, match="other samples"):
        loader(lambda n: 19 - n).load_state_dict(state)


def test_a_state_refuses_other_uncommitted_changes(ds):
    ds.delete(3)
    state = ds.loader().state_dict()
    ds.loader().load_state_dict(state)
    ds.reset()
    ds.delete(4)
    with pytest.raises(DatasetError, match="other samples"):
        ds.loader().load_state_dict(state)


def test_a_querys_state_is_the_same_in_another_process(packed):
    sql = "SELECT *, image[0:2] AS top, random() AS r FROM dataset WHERE id % 3 > 0"
    script = (
        "import json; from amlio import datasets;"
        f"print(json.dumps(datasets.open('ds').query({sql!r}).loader().state_dict()))"
    )
    theirs = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert theirs == datasets.open("ds").query(sql).loader().state_dict()
