"""Fits z = ax + by + c with DistributedDataParallel. It knows nothing of replicas, or of amlio."""

import argparse
import json
from pathlib import Path

import torch
import torch.distributed as distributed

parser = argparse.ArgumentParser()
parser.add_argument("--data", type=Path, required=True)
parser.add_argument("--out", type=Path, required=True)
args = parser.parse_args()

distributed.init_process_group("gloo")
rank, ranks = distributed.get_rank(), distributed.get_world_size()
files = sorted(args.data.glob("*.csv"))[rank::ranks]
lines = [line for path in files for line in path.read_text().splitlines()]
points = torch.tensor([[float(value) for value in line.split(",")] for line in lines])

plane = torch.nn.Linear(2, 1)
model = torch.nn.parallel.DistributedDataParallel(plane)
optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
for _ in range(100):
    optimizer.zero_grad()
    loss = torch.nn.functional.mse_loss(model(points[:, :2]), points[:, 2:])
    loss.backward()
    optimizer.step()

fitted = [round(value, 3) for value in (*plane.weight[0].tolist(), plane.bias.item())]
print(f"{len(points)} points, loss {loss.item():.5f}, plane {fitted}")
if rank == 0:
    (args.out / "plane.json").write_text(json.dumps(fitted))
distributed.barrier()
distributed.destroy_process_group()
