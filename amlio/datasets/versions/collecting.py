"""Removes the files that no commit has, and that no writer at work may yet commit."""

import time
from dataclasses import dataclass

from amlio.datasets.errors import DatasetError, MissingFile
from amlio.datasets.format import leases, writer
from amlio.datasets.format.documents import read_document
from amlio.datasets.format.repository import Repository
from amlio.datasets.stores import Listed, Store
from amlio.datasets.threads import in_order
from amlio.datasets.versions import references
from amlio.datasets.versions.history import Lost, every_commit

DEFAULT_SILENCE, _SHORTEST_SILENCE = 7 * 86_400.0, 3600.0
_WRITERS_FOLDERS = ("chunks", "index", "manifests", "writers")


@dataclass(frozen=True)
class Collected:
    files: list[str]
    bytes: int
    writers_at_work: int


def collect(repository: Repository, older_than: float, dry_run: bool) -> Collected:
    """The order matters: files, then leases, then commits.

    A file that is listed has its lease already, and a lease that is gone has left its commit.
    """
    if older_than < _SHORTEST_SILENCE:
        message = "a writer that has been silent for under an hour may well be at work"
        raise DatasetError(message, "choose an hour or more")
    store, owned = repository.store, dict[str, list[Listed]]()
    for file in (file for folder in _WRITERS_FOLDERS for file in store.files(folder)):
        if (token := leases.TOKEN.search(file.name)) and not file.name.endswith(".revoked"):
            owned.setdefault(token[0], []).append(file)
    at_work = {
        token
        for token, files in owned.items()
        if _is_at_work(store, token, files, older_than, dry_run)
    }
    idle = [file for token, files in owned.items() if token not in at_work for file in files]
    unneeded = _uncommitted(repository, {file.name for file in idle})
    garbage = [file for file in idle if file.name in unneeded]
    if not dry_run:
        for file in garbage:
            store.delete(file.name)
    names = sorted(file.name for file in garbage)
    return Collected(names, sum(file.size for file in garbage), len(at_work))


def _uncommitted(repository: Repository, names: set[str]) -> set[str]:
    """Fails if a commit or its index is lost, since its files would pass for garbage."""
    records = []
    for record in every_commit(repository):
        if isinstance(record, Lost):
            raise record.error
        records.append(record)
    left = names - references.index_files(records)
    for token in {record.writer for record in records}:
        left -= {writer.manifest_file(token), *writer.read_manifest(repository.store, token)}
    if any(name.startswith("chunks/") for name in left):
        segments = references.distinct_segments(repository, records)
        for chunks in in_order(references.chunks_of, segments):
            left -= chunks
    return left


def _is_at_work(
    store: Store, token: str, files: list[Listed], older_than: float, dry_run: bool
) -> bool:
    silence = time.time() - max(file.modified for file in files)
    try:
        process = read_document(store, leases.lease_file(token), "machine", "pid")
    except MissingFile:
        is_starting = all(file.name.startswith("writers/.") for file in files)  # Half a lease.
        return is_starting and silence < _SHORTEST_SILENCE
    if process["machine"] and process["machine"] == leases.this_machine():
        return leases.is_running(process)
    if silence >= older_than and not dry_run:
        leases.revoke(store, token)
    return silence < older_than
