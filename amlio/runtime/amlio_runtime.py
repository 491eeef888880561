"""Helpers for a script that runs in a job with `amlio.helpers: true`.

This file travels to the node alone, and needs only Python 3.7 and its standard library.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from typing import Any, TypeVar

__all__ = ["input_path", "output_path", "rank", "shard", "world_size"]

_Item = TypeVar("_Item")
_VARIABLES = {
    "pytorch": ("RANK", "WORLD_SIZE"),
    "mpi": ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
}


def rank() -> int:
    """This process's number, from 0. Raises RuntimeError rather than guess."""
    return _place()[0]


def world_size() -> int:
    """The number of ranks. Under TensorFlow, those are the chief and the workers."""
    return _place()[1]


def input_path(name: str) -> str:
    """Where a data input is. For replicas and shards, this rank's copy."""
    return _path("input", name)


def output_path(name: str) -> str:
    return _path("output", name)


def shard(files: Iterable[_Item]) -> list[_Item]:
    """This rank's share of a list that all ranks have: each item goes to exactly one rank.

    The items are sorted first, since nodes may list the same folder in different orders.
    """
    items: list[Any] = list(files)
    try:
        items.sort()
    except TypeError:
        items.sort(key=str)
    index, size = _place()
    return items[index::size]


def _path(side: str, name: str) -> str:
    prefix = f"AMLIO_{side.upper()}_"
    if prefix + name not in os.environ:
        known = sorted(key[len(prefix) :] for key in os.environ if key.startswith(prefix))
        raise KeyError(f"the job has no data {side} named {name!r}; it has {known}")
    return os.environ[prefix + name]


def _place() -> tuple[int, int]:
    # Read at each call: a launcher such as torchrun sets these anew for the processes it starts.
    kind = os.environ.get("AMLIO_DISTRIBUTION") or _evident_distribution()
    if kind == "none":
        if "RANK" not in os.environ or "WORLD_SIZE" not in os.environ:
            return 0, 1
        kind = "pytorch"
    names = _VARIABLES.get(kind, ("TF_CONFIG",))
    try:
        values = [os.environ[name] for name in names]
        index, size = map(int, values) if kind in _VARIABLES else _tensorflow(values[0])
        if 0 <= index < size:
            return index, size
    except (KeyError, ValueError, TypeError, AttributeError):
        pass
    raise RuntimeError(f"cannot tell this process's rank from {' and '.join(names)}")


def _evident_distribution() -> str:
    """For a job that has no prologue to name it."""
    for kind, variable in (("mpi", "OMPI_COMM_WORLD_RANK"), ("tensorflow", "TF_CONFIG")):
        if variable in os.environ and "RANK" not in os.environ:
            return kind
    return "none"


def _tensorflow(text: str) -> tuple[int, int]:
    config = json.loads(text)
    tasks = [
        (role, index)
        for role in ("chief", "master", "worker")
        for index in range(len(config["cluster"].get(role, ())))
    ]
    return tasks.index((config["task"]["type"], int(config["task"]["index"]))), len(tasks)
