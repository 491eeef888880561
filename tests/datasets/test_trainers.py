"""The loader under real Lightning, Hugging Face's Trainer and torch.multiprocessing.spawn."""

import json
import os
import socket
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from tests.support.components import REPOSITORY, require
from tests.support.media import numbered

SCRIPTS = REPOSITORY / "tests/support/trainers"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def ds(sandbox, monkeypatch):
    # Trainers leave variables behind, such as LOCAL_RANK.
    before = dict(os.environ)
    os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", GLOO_SOCKET_IFNAME="lo")
    yield numbered(24, "ds")
    os.environ.clear()
    os.environ.update(before)


def script(name):
    require(find_spec(name), name)
    return import_module(f"tests.support.trainers.with_{name}")


def taken(rank=0):
    """Each step's epoch and ids, since the last call."""
    log = Path(f"rank-{rank}.jsonl")
    steps = [json.loads(line) for line in log.read_text().splitlines()]
    log.unlink()
    return steps


def expected(ds, epochs, **place):
    return [
        [epoch, batch["id"].tolist()]
        for epoch in range(epochs)
        for batch in ds.loader(4, shuffle=True, epoch=epoch, **place)
    ]


def test_lightning_gets_a_new_order_each_epoch(ds):
    fit = script("lightning").fit
    from torch.utils.data import DataLoader

    fit(ds.loader(4, shuffle=True).torch(), max_epochs=3)
    assert taken() == expected(ds, 3)
    fit(DataLoader(ds.loader(4, shuffle=True).torch(), batch_size=None), max_epochs=3)
    assert taken() == expected(ds, 3)
    fit(ds.loader(4, shuffle=True).torch(), max_epochs=3, limit_train_batches=2)
    assert taken() == [step for n, step in enumerate(expected(ds, 3)) if n % 6 < 2]


@pytest.mark.parametrize("adapted", [True, False], ids=["adapter", "loader"])
def test_lightning_resumes_from_a_checkpoint_at_any_step(ds, adapted):
    fit = script("lightning").fit
    from lightning.pytorch.callbacks import ModelCheckpoint

    def batches():
        loader = ds.loader(4, shuffle=True, columns=["id"])
        return loader.torch() if adapted else loader

    steps = ModelCheckpoint("steps", "{step}", every_n_train_steps=2, save_top_k=-1)
    epochs = ModelCheckpoint("epochs", "{step}", save_top_k=-1)
    fit(batches(), max_epochs=3, callbacks=[steps, epochs])
    whole = taken()
    for folder, step in (("steps", 2), ("steps", 6), ("steps", 8), ("epochs", 6), ("epochs", 12)):
        fit(batches(), f"{folder}/step={step}.ckpt", max_epochs=3)
        assert taken() == whole[step:], (folder, step)


@pytest.mark.parametrize("adapted", [True, False], ids=["adapter", "loader"])
def test_lightning_validates_and_predicts_on_every_sample(ds, adapted):
    lightning = script("lightning")
    model, trainer = lightning.ValidatingModel(), lightning.trainer(max_epochs=2)
    loader = ds.loader(5, columns=["id"])
    held_out = loader.torch() if adapted else loader
    trainer.fit(model, ds.loader(4, shuffle=True).torch(), held_out)
    assert taken() == expected(ds, 2) and trainer.callback_metrics["samples"] == 24
    assert np.concatenate(trainer.predict(model, held_out)).tolist() == list(range(24))


@pytest.mark.parametrize(("name", "package"), [("lightning", "lightning"), ("spawn", "torch")])
def test_spawned_ranks_read_their_own_shares(ds, name, package):
    require(find_spec(package), package)
    subprocess.run([sys.executable, SCRIPTS / f"with_{name}.py"], check=True)
    for rank in range(2):
        assert taken(rank) == expected(ds, 2, rank=rank, world_size=2)


def test_hugging_faces_trainer_gets_new_orders_and_resumes(ds):
    train = script("transformers").train
    train(num_train_epochs=3, save_steps=2)
    assert taken() == expected(ds, 3)
    for step in (6, 8):
        train(f"out/checkpoint-{step}", num_train_epochs=3, save_steps=2)
        assert taken() == expected(ds, 3)[step:]


def test_hugging_faces_trainer_on_two_ranks_reads_each_sample_once(ds):
    require(find_spec("transformers"), "transformers")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    program = [f"--master-port={port}", SCRIPTS / "with_transformers.py"]
    subprocess.run([sys.executable, *launch, *program], check=True)
    for rank in range(2):
        assert taken(rank) == expected(ds, 2)[rank::2] * 2  # With and without dispatch_batches.
