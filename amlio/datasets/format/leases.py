"""A lease tells others that a piece of work is under way, and which commits it needs."""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import psutil

from amlio.datasets.errors import MissingFile
from amlio.datasets.format.documents import dump_document, read_document
from amlio.datasets.stores import Store

TOKEN = re.compile(r"w[0-9a-f]{16}")


class Lease(NamedTuple):
    token: str
    machine: str | None
    pid: int
    commits: list[str] | None
    """Those that must not expire meanwhile. None in the lease of an older release."""

    @property
    def is_local(self) -> bool:
        """Whether this process can see if its holder is alive."""
        return self.machine is not None and self.machine == this_machine()


def new_token() -> str:
    return f"w{os.urandom(8).hex()}"


def lease_file(token: str) -> str:
    return f"writers/{token}.json"


def revocation_file(token: str) -> str:
    return f"writers/{token}.revoked"


def take_lease(
    store: Store, token: str, *, outlives_process: bool, commits: Iterable[str] = ()
) -> None:
    process = {"machine": None if outlives_process else this_machine(), "pid": os.getpid()}
    store.write(lease_file(token), dump_document(process | {"commits": sorted(commits)}))


def read_lease(store: Store, token: str) -> Lease | None:
    try:
        fields = read_document(store, lease_file(token), "machine", "pid")
    except MissingFile:
        return None
    return Lease(token, fields["machine"], fields["pid"], fields.get("commits"))


def held_leases(store: Store) -> list[Lease]:
    """The leases, except those of processes known to be dead. Only `gc` gives up on others."""
    names = {file.name for file in store.files("writers")}
    tokens = {found[0] for name in names if (found := TOKEN.search(name))}
    held = []
    for token in sorted(tokens):
        lease = read_lease(store, token) if lease_file(token) in names else None
        if lease and (not lease.is_local or is_running(lease.pid)):
            held.append(lease)
    return held


def revoke(store: Store, token: str) -> None:
    """Marks a writer as given up, so that no commit can take its files."""
    store.write(revocation_file(token), dump_document({}))


def this_machine() -> str | None:
    """A digest that two processes share only if each can see whether the other is alive."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
        seen = f"{boot} {os.readlink('/proc/self/ns/pid')} {os.getuid()}"
    except OSError:
        return None
    return hashlib.sha256(seen.encode()).hexdigest()[:16]


def is_running(pid: int) -> bool:
    """Whether a process has this id. A reused id counts too, which is the safe mistake."""
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
