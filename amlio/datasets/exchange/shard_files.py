"""Finds WebDataset shards, and gathers their members into samples."""

import glob
import gzip
import re
import tarfile
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from amlio.datasets.errors import DatasetError, reason
from amlio.datasets.exchange.notes import Notes
from amlio.datasets.exchange.shard_export import DESCRIPTION
from amlio.datasets.format import chunks
from amlio.diagnostics import shown

_SHARD = re.compile(r"\.(tar(\.gz)?|tgz)$", re.IGNORECASE)
_KEY_AND_FIELD = re.compile(r"((?:.*/)?[^./][^./]*)\.([^/]+)")


class _Member(NamedTuple):
    key: str
    field: str
    entry: tarfile.TarInfo


class Shard:
    """A tar file. Its names are read at once, so that columns can be chosen before any sample."""

    def __init__(self, path: Path, notes: Notes) -> None:
        self.path, self._notes = path, notes
        self.layouts: dict[tuple[str, ...], None] = {}
        """Each combination of fields that a sample has, in the order that they first come."""
        self.key_hashes = array("q")
        """One for each sample. The keys of all shards would take too much memory."""
        self._scattered: dict[str, int] = {}
        """The number of fields of each sample whose members are not next to each other."""
        for key, runs in self._fields_by_key().items():
            fields = [field for run in runs for field in run]
            is_scattered = len(runs) > 1 and len(set(fields)) == len(fields)
            if is_scattered:
                self._scattered[key] = len(fields)
            for layout in [fields] if is_scattered else runs:
                self.layouts[tuple(layout)] = None
                self.key_hashes.append(hash(key))

    def samples(self) -> Iterator[tuple[str, str, dict[str, bytes]]]:
        """Each sample's place, for an error, its key and its fields."""
        unfinished: dict[str, dict[str, bytes]] = {}
        with self._opened() as tar:
            for key, members in groupby(self._members(tar), lambda member: member.key):
                place, fields = f"{self.path}, key {shown(key)}", unfinished.pop(key, {})
                for member in members:
                    data = _contents(tar, member.entry)
                    if fields.setdefault(member.field, data) != data:
                        message = f"{place} has two different members for {shown(member.field)}"
                        raise DatasetError(message, "remove one, or give it a key of its own")
                if len(fields) < self._scattered.get(key, 0):
                    unfinished[key] = fields
                else:
                    yield place, key, fields

    def _fields_by_key(self) -> dict[str, list[list[str]]]:
        """A list of fields for each run of members that have the key."""
        runs = defaultdict(list)
        with self._opened() as tar:
            for key, members in groupby(self._members(tar), lambda member: member.key):
                runs[key].append(list(dict.fromkeys(member.field for member in members)))
            _check_end(tar)
        return runs

    def _members(self, tar: tarfile.TarFile) -> Iterator[_Member]:
        """Yields the files named KEY.EXTENSION. None is extracted, so a name can do no harm."""
        files: dict[str, tarfile.TarInfo] = {}
        for entry in tar:
            if entry.isdir():
                continue
            # `tar` stores a file that it has met before as a hard link to the first.
            file = files.get(entry.linkname, entry) if entry.islnk() else entry
            files[entry.name] = file
            found = _KEY_AND_FIELD.fullmatch(entry.name.removeprefix("./"))
            if not file.isfile():
                self._notes.add("skipped members that are links or no files", entry.name)
            elif not found:
                self._notes.add("skipped members not named KEY.EXTENSION", entry.name)
            else:
                yield _Member(found[1], found[2].lower(), file)

    @contextmanager
    def _opened(self) -> Iterator[tarfile.TarFile]:
        try:
            with tarfile.open(self.path, "r:*") as tar:
                yield tar
        except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile) as error:
            message = f"{shown(self.path)} is not a readable tar file: {reason(error)}"
            raise DatasetError(message, "check that the file is whole") from None


def find_shards(source: str, notes: Notes) -> list[Path]:
    """The shards in a file, a folder, a pattern, or a range such as train-{000..146}.tar."""
    if Path(source).is_file():
        return [Path(source)]
    if names_in_range := brace_range(source):
        paths = list(map(Path, names_in_range))
    elif Path(source).is_dir():
        names = {path.name for path in Path(source).iterdir() if not path.name.startswith(".")}
        shards = set(filter(_SHARD.search, names))
        paths = [Path(source, name) for name in sorted(shards)]
        notes.add("skipped what is no shard", *sorted(names - shards - {DESCRIPTION}))
    else:
        paths = sorted(map(Path, glob.glob(source)))
    if not paths:
        hint = "check the path; for subfolders, give a pattern such as 'FOLDER/*/*.tar'"
        raise DatasetError(f"there are no shards at {shown(source)}", hint)
    return paths


def brace_range(source: str) -> list[str]:
    """The names that train-{000..146}.tar stands for. Empty if there is no such range."""
    found = re.fullmatch(r"(.*)\{(\d+)\.\.(\d+)\}(.*)", source)
    if found is None:
        return []
    before, first, last, after = found.groups()
    numbers = range(int(first), int(last) + 1)
    return [f"{before}{number:0{len(first)}}{after}" for number in numbers]


def repeated_keys(shards: list[Shard]) -> int:
    """How many samples have the key of an earlier one."""
    hashes = np.concatenate([np.array(shard.key_hashes, np.int64) for shard in shards])
    return len(hashes) - len(np.unique(hashes))


def _contents(tar: tarfile.TarFile, entry: tarfile.TarInfo) -> bytes:
    file = tar.extractfile(entry)
    assert file
    return file.read()


def _check_end(tar: tarfile.TarFile) -> None:
    """Refuses a tar file that does not end where reading stopped.

    tarfile stops without a word at a damaged header, and at the end of a first archive.
    """
    assert tar.fileobj
    tar.fileobj.seek(tar.offset)
    if tar.fileobj.read(chunks.BLOCK) != bytes(chunks.BLOCK):
        raise tarfile.ReadError("it is cut short or damaged")
    while padding := tar.fileobj.read(tarfile.RECORDSIZE):
        if any(padding):
            raise tarfile.ReadError("it goes on after its end, as when two are joined with `cat`")
