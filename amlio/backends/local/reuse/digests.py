"""Digests of files, by their names and content."""

import hashlib
import json
import stat
import time
from collections.abc import Mapping
from pathlib import Path

from amlio.storage.files import files_of
from amlio.storage.snapshots import everything
from amlio.storage.trees import File, LocalTree

_SETTLED_AFTER_SECONDS = 2
"""A file system's clock is coarse, so a file that is this new may change and keep its times."""


class TooMuchToRead(Exception):
    pass


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()


class Digests:
    """Computes digests of files, and reads a file again only if it may have changed."""

    def __init__(self, *, most_bytes: int | None = None, most_files: int | None = None) -> None:
        """The limits are for one input or output."""
        self._most_bytes, self._most_files = most_bytes, most_files
        self._known: dict[tuple[int, ...], str] = {}

    def of_path(self, path: Path) -> str:
        """The digest of a file or folder. A path that does not exist has one too."""
        files = files_of(everything(path)) if path.exists() else {}
        return digest_of([path.is_dir(), self.of_files(files)])

    def of_files(self, files: Mapping[str, File]) -> str:
        size = sum(file.entry.size for file in files.values())
        is_too_large = self._most_bytes is not None and size > self._most_bytes
        are_too_many = self._most_files is not None and len(files) > self._most_files
        if is_too_large or are_too_many:
            raise TooMuchToRead
        # With the size as it was listed, since a file that was empty then is copied empty.
        return digest_of(
            [(name, file.entry.size, self._of_file(file)) for name, file in sorted(files.items())]
        )

    def _of_file(self, file: File) -> str:
        tree, entry = file
        if entry.version:  # A blob has a version, so it need not be downloaded.
            return f"{tree.label} {entry.name} {entry.version}"
        if not isinstance(tree, LocalTree):
            return _of_content(file)
        status = (tree.root / entry.name).stat()
        # No program can set the time of the last change, as it can that of modification.
        stamp = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if stamp in self._known:
            return self._known[stamp]
        is_settled = time.time() - status.st_ctime > _SETTLED_AFTER_SECONDS
        digest = _of_content(file)
        if status.st_mode & stat.S_IXUSR:
            digest += " executable"
        if is_settled:
            self._known[stamp] = digest
        return digest


def _of_content(file: File) -> str:
    digest = hashlib.sha256()
    for chunk in file.tree.read(file.entry.name):
        digest.update(chunk)
    return digest.hexdigest()
