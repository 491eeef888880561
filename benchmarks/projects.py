"""Writes the code folder and the conda file that the checked jobs point to."""

from pathlib import Path

TRAIN = """\
\"\"\"Trains classifier NUMBER.\"\"\"

import argparse
import json
import os
from pathlib import Path

import mlflow
import numpy as np
import torch
from torch import distributed, nn

from loading import batches


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--labels", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--epochs", type=int, default=NUMBER)
    parser.add_argument("--rate", type=float, default=0.1)
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--optimizer", choices=["adam", "sgd"], default="sgd")
    parser.add_argument("--freeze", action="store_true")
    return parser.parse_args()


def train_one_epoch(model, optimizer, arguments, device):
    losses = []
    for images, labels in batches(arguments.data, arguments.batch_size):
        loss = nn.functional.cross_entropy(model(images.to(device)), labels.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return float(np.mean(losses))


def main():
    arguments = parse_arguments()
    rank = int(os.environ.get("LOCAL_RANK", 0))
    device = torch.device("cuda", rank)
    model = nn.Sequential(nn.Flatten(), nn.Linear(3 * 32 * 32, 10)).to(device)
    if "RANK" in os.environ:
        distributed.init_process_group("nccl")
        model = nn.parallel.DistributedDataParallel(model, device_ids=[rank])
    kind = torch.optim.Adam if arguments.optimizer == "adam" else torch.optim.SGD
    optimizer = kind(model.parameters(), lr=arguments.rate)
    for epoch in range(arguments.epochs):
        mlflow.log_metric("loss", train_one_epoch(model, optimizer, arguments, device), step=epoch)
    if rank == 0:
        torch.save(model.state_dict(), arguments.out / "model.pt")
        (arguments.out / "settings.json").write_text(json.dumps(vars(arguments), default=str))


if __name__ == "__main__":
    main()
"""
LOADING = """\
import numpy as np
import torch

SEED = NUMBER


def batches(folder, size):
    images, labels = np.load(folder / "images.npy"), np.load(folder / "labels.npy")
    order = np.random.default_rng(SEED).permutation(len(labels))
    for start in range(0, len(order), size):
        chosen = order[start : start + size]
        yield torch.from_numpy(images[chosen]), torch.from_numpy(labels[chosen])
"""
CONDA = """\
name: train-NUMBER
channels:
  - conda-forge
dependencies:
  - python=3.10
  - pip
  - numpy=1.26
  - pip:
      - torch==2.4.1
      - pandas>=2.2,<3
      - mlflow==2.16.2
      - azureml-mlflow==1.57.0.post1
      - tqdm
"""


def write_project(folder: Path, number: int = 1, other_files: int = 0) -> None:
    """No two numbers give the same files. The others are modules that nothing imports."""
    (folder / "src").mkdir(parents=True)
    files = {"src/train.py": TRAIN, "src/loading.py": LOADING, "conda.yml": CONDA}
    files |= {f"src/other_{index}.py": LOADING for index in range(other_files)}
    for name, text in files.items():
        (folder / name).write_text(text.replace("NUMBER", str(number)))
