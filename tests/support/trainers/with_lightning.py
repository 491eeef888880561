"""Trains with Lightning, and notes the ids that each rank gets in each epoch."""

import json
from pathlib import Path

import lightning
import torch

from amlio import datasets


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))

    def training_step(self, batch, batch_index):
        with Path(f"rank-{self.global_rank}.jsonl").open("a") as log:
            print(json.dumps([self.current_epoch, batch["id"].tolist()]), file=log)
        return self.weight.sum()

    def predict_step(self, batch, batch_index):
        return batch["id"].tolist()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


class ValidatingModel(Model):
    def validation_step(self, batch, batch_index):
        self.log("samples", float(len(batch["id"])), reduce_fx="sum", batch_size=1)


def trainer(**options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    return lightning.Trainer(accelerator="cpu", **quiet, **options)


def fit(batches, checkpoint=None, **options):
    trainer(**options).fit(Model(), batches, ckpt_path=checkpoint)


if __name__ == "__main__":
    made_before_the_ranks = datasets.open("ds").loader(4, shuffle=True).torch()
    fit(made_before_the_ranks, max_epochs=2, devices=2, strategy="ddp_spawn")
