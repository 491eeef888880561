"""The little that a dataset needs of storage."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from amlio.datasets.errors import MissingFile
from amlio.diagnostics import shown

Bytes = bytes | bytearray | memoryview
_FIRST_EXPIRY = "expiry/0000000001.json"  # It is there once `expire` has run.


class Listed(NamedTuple):
    name: str
    size: int
    modified: float


class Store(ABC):
    label: str
    """The location, without any secret."""
    folder: Path | None = None
    """Set if other programs can open the files by path."""
    is_shared = True
    """Whether another process sees the same files."""

    def is_on_a_disk(self) -> bool:
        """Whether a read goes to a disk of this machine, and to no mount or network."""
        return False

    @abstractmethod
    def read(self, name: str, start: int = 0, length: int | None = None) -> Bytes:
        """Reads a file or a range, which is cut at the file's end. Raises MissingFile."""

    @abstractmethod
    def write(self, name: str, data: Bytes) -> None:
        """Writes or replaces a file. Readers see all of it or none."""

    @abstractmethod
    def create(self, name: str, data: Bytes) -> bool:
        """Writes unless the name is taken, and tells whether it did."""

    @abstractmethod
    def files(self, folder: str = "") -> Iterator[Listed]:
        """Lists the files in a folder, at any depth and in any order."""

    @abstractmethod
    def delete(self, name: str) -> None:
        """Deletes a file. It is no error if the file is gone already."""

    def stat(self, name: str) -> Listed:
        """A file's size and time. Raises MissingFile."""
        for file in self.files(name.rpartition("/")[0]):
            if file.name == name:
                return file
        raise self.missing(name)

    def stream(self, name: str) -> Iterator[Bytes]:
        """A whole file, in pieces if the store can do that. Raises MissingFile at once."""
        return iter([self.read(name)])

    def has(self, name: str) -> bool:
        try:
            self.read(name)
        except MissingFile:
            return False
        return True

    def missing(self, name: str) -> MissingFile:
        message = f"{shown(name)} is missing from {shown(self.label)}"
        if name.startswith(("chunks/", "index/")) and self.has(_FIRST_EXPIRY):
            hint = "open the dataset again; if it is still missed, restore the file from a copy"
            return MissingFile(f"{message}, perhaps because its commit has expired", hint)
        return MissingFile(message, "restore the file from a copy")
