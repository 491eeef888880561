"""Reads under torch.multiprocessing.spawn, and notes the ids that each rank gets in each epoch."""

import json
from pathlib import Path

import torch

from amlio import datasets


def read(rank):
    meeting_place = Path("group").absolute().as_uri()
    torch.distributed.init_process_group("gloo", meeting_place, rank=rank, world_size=2)
    loader = datasets.open("ds").loader(4, shuffle=True)
    with Path(f"rank-{rank}.jsonl").open("w") as log:
        for epoch in range(2):
            for batch in loader:
                print(json.dumps([epoch, batch["id"].tolist()]), file=log)
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    torch.multiprocessing.spawn(read, nprocs=2)
