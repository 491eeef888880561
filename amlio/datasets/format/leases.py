"""A lease tells others that a piece of work is under way, and which commits it needs."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any

import psutil

from amlio.datasets.format.documents import dump_document
from amlio.datasets.stores import Store

TOKEN = re.compile(r"w[0-9a-f]{16}")


def lease_file(token: str) -> str:
    return f"writers/{token}.json"


def revocation_file(token: str) -> str:
    return f"writers/{token}.revoked"


def take_lease(store: Store, token: str, *, outlives_process: bool) -> None:
    process = {"machine": None if outlives_process else this_machine(), "pid": os.getpid()}
    store.write(lease_file(token), dump_document(process))


def revoke(store: Store, token: str) -> None:
    """From now on, no commit can take the writer's files."""
    store.write(revocation_file(token), dump_document({}))


def this_machine() -> str | None:
    """Equal for two processes only if each can see whether the other is alive."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
        seen = f"{boot} {os.readlink('/proc/self/ns/pid')} {os.getuid()}"
    except OSError:
        return None
    return hashlib.sha256(seen.encode()).hexdigest()[:16]


def is_running(process: dict[str, Any]) -> bool:
    """A process that has taken over the number counts too, which errs on the safe side."""
    try:
        return psutil.Process(process["pid"]).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
