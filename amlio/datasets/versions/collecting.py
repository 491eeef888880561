"""Removes the files that no commit has, and that no writer at work may yet commit."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass

from amlio.datasets.errors import DatasetError, MissingFile
from amlio.datasets.format import expiry, leases
from amlio.datasets.format.commits import Record
from amlio.datasets.format.documents import dump_document
from amlio.datasets.format.expiry import Node
from amlio.datasets.format.repository import Repository
from amlio.datasets.format.writer import Manifest, manifest_file, read_manifest
from amlio.datasets.stores import Listed, Store
from amlio.datasets.threads import in_order
from amlio.datasets.versions import references
from amlio.datasets.versions.ages import Age, age_in_seconds
from amlio.datasets.versions.history import whole_history
from amlio.diagnostics import shown

DEFAULT_SILENCE, _SHORTEST_SILENCE = 7 * 86_400.0, 3600.0
_WRITERS_FOLDERS = ("chunks", "index", "manifests", "writers")


@dataclass(frozen=True)
class Collected:
    files: list[str]
    bytes: int
    writers_at_work: int


def collect(
    repository: Repository, older_than: Age, dry_run: bool, abandon: str | None = None
) -> Collected:
    """Removes the unneeded files or, in a dry run, only lists them.

    The order matters: files, then leases, then commits.

    A file that is listed has its lease already, and a lease that is gone has left its commit.
    """
    older_than = age_in_seconds(older_than)
    if older_than < _SHORTEST_SILENCE:
        message = "a writer that has been silent for under an hour may well be at work"
        raise DatasetError(message, "choose an hour or more")
    store = repository.store
    owned = _files_by_writer(store)
    if abandon is not None and abandon not in owned:
        hint = "give the name of a pin, as `expire` lists it"
        raise DatasetError(f"no writer or transform is called {shown(abandon)}", hint)
    writers_at_work = 0
    idle: list[Listed] = []
    for token, own_files in owned.items():
        longest_silence = -math.inf if token == abandon else older_than
        if _is_at_work(store, token, own_files, longest_silence, dry_run):
            writers_at_work += 1
        else:
            idle += own_files
    names = {file.name for file in idle}
    unneeded, manifests = expiry.undisturbed(store, lambda: _unneeded(repository, names))
    garbage = [file for file in idle if file.name in unneeded]
    garbage += (f for f in references.stray_rows(store) if time.time() - f.modified >= older_than)
    if not dry_run:
        expiry.bury(store)  # Before any file of an expired commit goes, the commit says so.
        for name, files in manifests.items():
            store.write(name, dump_document({"files": files}))
        # The index goes first, so that a late reader fails before it misses any chunk.
        for file in sorted(garbage, key=lambda each: not each.name.startswith("index/")):
            store.delete(file.name)
    removed = sorted(file.name for file in garbage)
    return Collected(removed, sum(file.size for file in garbage), writers_at_work)


def _files_by_writer(store: Store) -> dict[str, list[Listed]]:
    """The files of each writer, by its token. Revocations are left out, since they must stay."""
    owned: dict[str, list[Listed]] = {}
    for folder in _WRITERS_FOLDERS:
        for file in store.files(folder):
            token = leases.TOKEN.search(file.name)
            if token and not file.name.endswith(".revoked"):
                owned.setdefault(token[0], []).append(file)
    return owned


def _unneeded(repository: Repository, names: set[str]) -> tuple[set[str], dict[str, Manifest]]:
    """Which of the files can go, and what is then left of each manifest that lists one.

    Fails if a commit or its index is lost, since its files would pass for garbage.
    """
    nodes = list(whole_history(repository).values())
    records = [node for node in nodes if isinstance(node, Record)]
    manifests = _manifests(repository.store, nodes)
    left = names - references.index_files(records) - manifests.keys()
    # A manifest may list more than its commit uses. That is kept until someone asks for erasure.
    if not expiry.latest(repository.store).has_run:
        left -= {name for files in manifests.values() for name in files}
    if any(name.startswith("chunks/") for name in left):
        segments = references.distinct_segments(repository, records)
        for chunks in in_order(references.chunks_of, segments):
            left -= chunks
    of_records = {manifest_file(record.writer) for record in records}
    shortened = {}
    for name in manifests.keys() & names:
        kept = {file: facts for file, facts in manifests[name].items() if file not in left}
        if not kept and name not in of_records:
            left.add(name)
        elif kept != manifests[name]:
            shortened[name] = kept
    return left, shortened


def _manifests(store: Store, nodes: list[Node]) -> dict[str, Manifest]:
    """The manifests by file name. An expired commit keeps its own while its files are used."""
    present = {file.name for file in store.files("manifests")}
    manifests = {}
    for node in nodes:
        name = manifest_file(node.writer)
        if isinstance(node, Record):
            manifests[name] = read_manifest(store, node.writer)
        elif name in present:
            with suppress(MissingFile):  # Another `gc` was quicker.
                manifests[name] = read_manifest(store, node.writer)
    return manifests


def _is_at_work(
    store: Store, token: str, files: list[Listed], older_than: float, dry_run: bool
) -> bool:
    """Whether a writer may still commit. Revokes the lease of one silent for too long."""
    silence = time.time() - max(file.modified for file in files)
    lease = leases.read_lease(store, token)
    if lease is None:
        is_starting = all(file.name.startswith("writers/.") for file in files)  # Half a lease.
        return is_starting and silence < _SHORTEST_SILENCE
    if lease.is_local:
        return leases.is_running(lease.pid)
    if silence >= older_than and not dry_run:
        leases.revoke(store, token)
    return silence < older_than
