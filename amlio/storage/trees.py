"""A file or folder wherever it is stored, as something to list, read and write."""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

from amlio.diagnostics import AmlioError, shown
from amlio.storage import snapshots

_READ_BYTES = 256 * 1024
_PARTIAL = ".amlio-partial-"


class Entry(NamedTuple):
    name: str
    """Relative, with forward slashes. If the tree is a single file, empty."""
    size: int
    md5: bytes | None = None
    version: str = ""
    """Changes whenever the content does, where the store keeps such a mark."""
    copied_from: str = ""
    """The `version` of the file that amlio copied this one from."""
    unfinished: bool = False
    """The store is still copying it, or gave up."""


class Tree(Protocol):
    @property
    def label(self) -> str:
        """Its name for messages, which holds no secret."""

    def entries(self) -> Iterator[Entry]:
        """Its files, or none if the tree does not exist."""

    def read(self, name: str, start: int = 0, length: int | None = None) -> Iterator[bytes]: ...

    def write(self, entry: Entry, chunks: Iterable[bytes], *, overwrite: bool) -> None:
        """Writes a file, which appears whole or not at all."""


class File(NamedTuple):
    tree: Tree
    entry: Entry


def inside(root: Path, name: str) -> Path:
    """The path of a name from storage, which must not lead out of the folder."""
    parts = name.split("/")
    if ".." in parts or "\0" in name or (os.sep != "/" and (os.sep in name or ":" in name)):
        message = f"the name {shown(name)} would lead outside {shown(root)}"
        raise AmlioError(message, "rename it, or write the path without `..`")
    return root.joinpath(*parts)


def md5_of(tree: Tree, entry: Entry) -> bytes:
    if entry.md5:
        return entry.md5
    digest = hashlib.md5(usedforsecurity=False)
    for chunk in tree.read(entry.name):
        digest.update(chunk)
    return digest.digest()


class LocalTree:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.skipped: list[snapshots.LeftOut] = []
        """What the latest listing passed over."""

    @property
    def label(self) -> str:
        return str(self.root)

    def entries(self) -> Iterator[Entry]:
        if not os.path.lexists(self.root):
            return
        snapshot = snapshots.everything(self.root)
        self.skipped = list(snapshot.left_out)
        for name, size in snapshot.files.items():
            if name.rpartition("/")[2].startswith(_PARTIAL):
                self.skipped.append(snapshots.LeftOut(name, "left by a copy that was broken off"))
            else:
                yield Entry(name, size)

    def read(self, name: str, start: int = 0, length: int | None = None) -> Iterator[bytes]:
        left = sys.maxsize if length is None else length
        with inside(self.root, name).open("rb") as file:
            file.seek(start)
            while chunk := file.read(min(left, _READ_BYTES)):
                left -= len(chunk)
                yield chunk

    def write(self, entry: Entry, chunks: Iterable[bytes], *, overwrite: bool) -> None:
        path = inside(self.root, entry.name)
        if entry.name and os.path.lexists(path):
            self._refuse_outside(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        # The same name every time, so that the next run takes over what a killed one left.
        partial = path.with_name(_PARTIAL + hashlib.sha256(os.fsencode(path.name)).hexdigest()[:24])
        try:
            partial.unlink(missing_ok=True)
            with partial.open("xb") as file:
                file.writelines(chunks)
            if not overwrite and os.path.lexists(path):
                raise AmlioError(f"{shown(path)} is in the way", "move it, and run this again")
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def _refuse_outside(self, path: Path) -> None:
        real = Path(os.path.realpath(path.parent))
        if not real.is_relative_to(os.path.realpath(self.root)):
            message = f"replacing {shown(path)} would change {shown(real)}, through a link"
            raise AmlioError(message, "remove the link, or name that folder itself")


def file_in_memory(label: str, content: bytes) -> File:
    tree = _InMemory(label, content)
    return File(tree, next(tree.entries()))


class _InMemory:
    """A tree that is a single file."""

    def __init__(self, label: str, content: bytes) -> None:
        self.label, self._content = label, content

    def entries(self) -> Iterator[Entry]:
        yield Entry("", len(self._content), version=hashlib.sha256(self._content).hexdigest())

    def read(self, name: str, start: int = 0, length: int | None = None) -> Iterator[bytes]:
        yield self._content[start:][:length]

    def write(self, entry: Entry, chunks: Iterable[bytes], *, overwrite: bool) -> None:
        raise OSError(f"{self.label} can only be read")
