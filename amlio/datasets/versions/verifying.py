"""Checks every file of every commit against its checksum, and names the samples that are hit."""

import hashlib
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import pyarrow.compute as pc

from amlio.datasets.errors import DatasetError, MissingFile
from amlio.datasets.format import chunks, expiry
from amlio.datasets.format.commits import Record, data_file
from amlio.datasets.format.expiry import Tombstone
from amlio.datasets.format.repository import Repository
from amlio.datasets.format.segments import check_index_file
from amlio.datasets.format.writer import Manifest, manifest_file, read_manifest
from amlio.datasets.reading.index import Index
from amlio.datasets.stores import Bytes
from amlio.datasets.threads import in_order
from amlio.datasets.versions import references
from amlio.datasets.versions.history import Lost, every_commit
from amlio.diagnostics.reporter import Reporter

_READ_AT_ONCE = 4


@dataclass(frozen=True)
class Damage:
    file: str
    problem: str
    samples: list[dict[str, Any]] = field(default_factory=list)
    """The `id`, `path` and `column` of each value that is hit, in any commit."""


class Verification:
    def __init__(self, repository: Repository, reporter: Reporter) -> None:
        self._repository, self._store = repository, repository.store
        expiry.undisturbed(self._store, lambda: self._verify(reporter))

    def _verify(self, reporter: Reporter) -> None:
        self.damage: list[Damage] = []
        self.records: dict[str, Record] = {}
        self.files: Manifest = {}
        self._read_history()
        used = self._used_chunks()
        if expiry.latest(self._store).has_run:
            self._forget_collected(used | references.index_files(self.records.values()))
        faults = {}
        with reporter.transfer("verifying", self.bytes) as advance:
            for name, problem in in_order(self._check, sorted(self.files), _READ_AT_ONCE):
                advance(self.files[name]["bytes"])
                if problem:
                    faults[name] = problem
        held = self._values_in(set(faults))
        for name, problem in faults.items():
            samples = self._affected_samples(name, held.get(name, {}))
            self.damage.append(Damage(name, problem, samples))
        self._check_unlisted(used)

    @property
    def bytes(self) -> int:
        return sum(each["bytes"] for each in self.files.values())

    def _read_history(self) -> None:
        for record in every_commit(self._repository):
            if isinstance(record, Lost):
                self.damage.append(Damage(record.file, _problem(record.error)))
                continue
            has_expired = isinstance(record, Tombstone)
            if isinstance(record, Record):
                self.records[record.id] = record
            try:
                self.files |= read_manifest(self._store, record.writer)
            except DatasetError as error:
                # That of an expired commit goes with the last file that it lists.
                if not (has_expired and isinstance(error, MissingFile)):
                    self.damage.append(Damage(manifest_file(record.writer), _problem(error)))

    def _used_chunks(self) -> set[str]:
        used = set[str]()
        for index in self._segments():
            with suppress(DatasetError):  # A bad index file is reported by its own name.
                used |= references.chunks_of(index)
        return used

    def _forget_collected(self, used: set[str]) -> None:
        """Leaves out the files that no commit uses, which `gc` may have removed."""
        self.files = {name: facts for name, facts in self.files.items() if name in used}

    def _check(self, name: str) -> tuple[str, str | None]:
        try:
            digest = hashlib.sha256(self._store.read(data_file(name))).hexdigest()
        except MissingFile as error:
            return name, _problem(error)
        return name, None if digest == self.files[name]["sha256"] else "damaged"

    def _check_unlisted(self, used: set[str]) -> None:
        """Checks the files that no manifest lists, by their own checksums."""
        for name in sorted(references.index_files(self.records.values()) - self.files.keys()):
            try:
                check_index_file(self._store, name)
            except DatasetError as error:
                self.damage.append(Damage(name, _problem(error)))
        for name, values in sorted(self._values_in(used - self.files.keys()).items()):
            try:
                data = self._store.read(data_file(name))
            except MissingFile:
                self.damage.append(Damage(name, "missing", self._affected_samples(name, values)))
                continue
            if not all(_is_whole(data, value) for value in values.values()):
                self.damage.append(Damage(name, "damaged", self._affected_samples(name, values)))

    def _values_in(self, files: set[str]) -> dict[str, dict[int, dict[str, Any]]]:
        """The values that these chunks hold, by chunk and offset."""
        if not files:
            return {}
        found: dict[str, dict[int, dict[str, Any]]] = {}
        for index in self._segments():
            try:
                table = index.table(index.columns)
            except DatasetError:
                continue
            for name in references.stored_columns(index):
                for row in table.filter(pc.field(name, "chunk").isin(files)).to_pylist():
                    value = {"id": row["id"], "path": row.get("path"), "column": name} | row[name]
                    found.setdefault(value["chunk"], {})[value["offset"]] = value
        return found

    def _segments(self) -> Iterator[Index]:
        return references.distinct_segments(self._repository, self.records.values())

    def _affected_samples(
        self, name: str, values: dict[int, dict[str, Any]]
    ) -> list[dict[str, Any]]:
        """The samples whose bytes are damaged, or all the chunk's if damage lies between them."""
        held = [value for _, value in sorted(values.items())]
        try:
            data = self._store.read(name) if held else b""
        except MissingFile:
            data = b""
        hit = [value for value in held if not _is_whole(data, value)] or held
        return [{key: value[key] for key in ("id", "path", "column")} for value in hit]


def _is_whole(tar: Bytes, value: dict[str, Any]) -> bool:
    """Whether a value, its tar header and its padding are undamaged."""
    start, end = value["offset"], value["offset"] + value["length"]
    header = bytes(tar[start - chunks.BLOCK : start])
    try:
        member = tarfile.TarInfo.frombuf(header, "utf-8", "replace")
    except tarfile.HeaderError:
        return False
    return (
        chunks.header(member.name, member.size) == header
        and zlib.crc32(tar[start:end]) == value["crc32"]
        and not any(tar[end : end + -end % chunks.BLOCK])
    )


def _problem(error: DatasetError) -> str:
    return "missing" if isinstance(error, MissingFile) else "damaged"
