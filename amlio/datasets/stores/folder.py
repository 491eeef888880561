"""A folder on a disk or a job's mount.

obstore is not used here: it does not sync, hangs after a fork, and needs hard links.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from amlio.datasets.errors import DatasetError
from amlio.datasets.stores.base import Bytes, Listed, Store
from amlio.diagnostics import shown
from amlio.system.writing import replacing


class Folder(Store):
    folder: Path

    def __init__(self, path: Path) -> None:
        self.label = os.path.abspath(path.expanduser())
        self.folder = Path(self.label)

    def is_on_a_disk(self) -> bool:
        try:
            return sys.platform == "linux" and os.major(os.stat(self.label).st_dev) != 0
        except OSError:
            return False

    def read(self, name: str, start: int = 0, length: int | None = None) -> Bytes:
        try:
            with open(os.path.join(self.label, name), "rb") as file:
                file.seek(start)
                return file.read(length)
        except (FileNotFoundError, NotADirectoryError):
            raise self.missing(name) from None
        except OSError as error:
            raise self._failure("read", name, error) from error

    def write(self, name: str, data: Bytes) -> None:
        self._put(name, data, replace=True)

    def create(self, name: str, data: Bytes) -> bool:
        return self._put(name, data, replace=False)

    def files(self, folder: str = "") -> Iterator[Listed]:
        try:
            entries = list(os.scandir(self.folder / folder))
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            raise self._failure("list", folder, error) from error
        for entry in entries:
            name = f"{folder}/{entry.name}" if folder else entry.name
            if entry.is_dir():
                yield from self.files(name)
                continue
            with suppress(FileNotFoundError):  # Another writer's temporary file.
                status = entry.stat()
                yield Listed(name, status.st_size, status.st_mtime)

    def delete(self, name: str) -> None:
        try:
            (self.folder / name).unlink(missing_ok=True)
        except OSError as error:
            raise self._failure("delete", name, error) from error

    def _put(self, name: str, data: Bytes, *, replace: bool) -> bool:
        path = self.folder / name
        try:
            with replacing(path, replace=replace, durable=True) as file:
                file.write(data)
        except OSError as error:
            if isinstance(error, FileExistsError) and not replace and path.exists():
                return False
            raise self._failure("write", name, error) from error
        return True

    def _failure(self, verb: str, name: str, error: OSError) -> DatasetError:
        message = f"cannot {verb} {shown(name)} in {shown(self.label)}: {error.strerror}"
        return DatasetError(message, "check free space and permissions; no commit is harmed")
