"""Trains with Hugging Face's Trainer, and notes the ids that each rank gets in each epoch."""

import json
from pathlib import Path

import torch
from transformers import Trainer, TrainingArguments

from amlio import datasets


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))

    def forward(self, id, label):
        return {"loss": self.weight.sum()}


class NotingTrainer(Trainer):
    def training_step(self, model, inputs, *arguments):
        with Path(f"rank-{self.args.process_index}.jsonl").open("a") as log:
            print(json.dumps([int(self.state.epoch), inputs["id"].tolist()]), file=log)
        return super().training_step(model, inputs, *arguments)


def train(checkpoint=None, **options):
    quiet = {"report_to": "none", "disable_tqdm": True, "use_cpu": True}
    arguments = TrainingArguments("out", per_device_train_batch_size=1, **quiet, **options)
    trainer = NotingTrainer(
        Model(),
        arguments,
        train_dataset=datasets.open("ds").loader(4, shuffle=True).torch(),
        data_collator=lambda batches: batches[0],
    )
    trainer.train(checkpoint)


if __name__ == "__main__":
    for dispatch in (True, False):
        train(num_train_epochs=2, accelerator_config={"dispatch_batches": dispatch})
    torch.distributed.destroy_process_group()
