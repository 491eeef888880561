"""The processes that Azure ML would start for a job, and the variables that it gives each."""

import json
import re
import socket
from contextlib import ExitStack
from typing import NamedTuple

from amlio.spec import CommandJob

HOST = "127.0.0.1"
RANK_VARIABLE = re.compile(
    r"(LOCAL_|NODE_)?RANK|(LOCAL_)?WORLD_SIZE|MASTER_(ADDR|PORT)|OMPI_COMM_WORLD_\w+|TF_CONFIG"
)


class Rank(NamedTuple):
    label: str | None
    """None for the only process of a job."""
    node: int
    variables: dict[str, str]
    serves: bool = False
    """A parameter server, which never ends by itself."""


def ranks(job: CommandJob) -> list[Rank]:
    if job.distribution.type == "tensorflow":
        return _tensorflow(job)
    per_node, size = job.processes_per_node, job.ranks
    port = _free_ports(1)[0] if job.distribution.type else None
    found = []
    for rank in range(size):
        node, local = divmod(rank, per_node)
        variables: dict[str, object] = {}
        if job.distribution.type:
            variables = {"MASTER_ADDR": HOST, "MASTER_PORT": port, "NODE_RANK": node}
        if job.distribution.type == "pytorch":
            variables |= {"RANK": rank, "LOCAL_RANK": local, "WORLD_SIZE": size}
        elif job.distribution.type == "mpi":
            # NODE_RANK is Open MPI's name for a rank within a node, not for the node's index.
            mpi = {"RANK": rank, "SIZE": size, "LOCAL_RANK": local, "NODE_RANK": local}
            mpi["LOCAL_SIZE"] = per_node
            variables |= {f"OMPI_COMM_WORLD_{name}": value for name, value in mpi.items()}
        label = str(rank) if size > 1 else None
        found.append(Rank(label, node, {name: str(value) for name, value in variables.items()}))
    return found


def _tensorflow(job: CommandJob) -> list[Rank]:
    servers = job.distribution.parameter_server_count or 0
    addresses = [f"{HOST}:{port}" for port in _free_ports(job.ranks + servers)]
    cluster = {"worker": addresses[: job.ranks]}
    if servers:
        cluster["ps"] = addresses[job.ranks :]
    found = []
    for role, members in cluster.items():
        for index in range(len(members)):
            task = {"type": role, "index": index}
            config = json.dumps({"cluster": cluster, "task": task, "environment": "cloud"})
            prefix = "ps" if role == "ps" else ""
            label = f"{prefix}{index}" if len(addresses) > 1 else None
            node = index * job.nodes // len(members)
            found.append(Rank(label, node, {"TF_CONFIG": config}, serves=role == "ps"))
    return found


def _free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]
