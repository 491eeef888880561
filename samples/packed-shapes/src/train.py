"""Classifies shapes. Each rank gets the path of its replica, and the loader gives it its share."""

import argparse
import json
from pathlib import Path

import torch

from amlio import datasets

parser = argparse.ArgumentParser()
parser.add_argument("--data", required=True)
parser.add_argument("--out", type=Path, required=True)
args = parser.parse_args()

torch.distributed.init_process_group("gloo")
torch.manual_seed(0)
shapes = datasets.open(args.data)
batches = shapes.loader(32, shuffle=True, columns=["image", "label"]).torch()
linear = torch.nn.Linear(24 * 24, len(shapes.classes()))
model = torch.nn.parallel.DistributedDataParallel(linear)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
for epoch in range(15):
    right = seen = 0
    for batch in batches:
        scores = model(batch["image"].flatten(1) / 255)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(scores, batch["label"]).backward()
        optimizer.step()
        right += int((scores.argmax(1) == batch["label"]).sum())
        seen += len(scores)
    print(f"epoch {epoch}: {right} of {seen} right")

if torch.distributed.get_rank() == 0:
    torch.save(linear.state_dict(), args.out / "weights.pt")
    (args.out / "model.json").write_text(
        json.dumps({"classes": shapes.classes(), "data": shapes.head})
    )
torch.distributed.destroy_process_group()
