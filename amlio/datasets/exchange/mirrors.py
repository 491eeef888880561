"""A local stand-in for a part of a store, so that every reader can work on paths.

Its files are first laid out empty, which is enough to tell the format and to match patterns. Only
those that a reader opens are then filled.
"""

import glob
import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path, PurePosixPath

from amlio.datasets.errors import DatasetError
from amlio.datasets.exchange.shard_files import brace_range
from amlio.datasets.stores import Listed
from amlio.datasets.stores.downloads import download, look_up
from amlio.datasets.stores.remotes import Remote
from amlio.datasets.threads import in_order
from amlio.diagnostics import AmlioError, shown
from amlio.diagnostics.reporter import Reporter
from amlio.vocabulary.settings import human_size


class Mirror:
    def __init__(self, remote: Remote, root: Path) -> None:
        self.remote, self.root = remote, root
        self.path = root / self._checked(remote.name)
        """Stands for the source itself."""
        self._files: dict[str, Listed] = {}

    @property
    def paths(self) -> list[Path]:
        """The paths of the files that are laid out."""
        return [self.root / name for name in self._files]

    def name_of(self, path: Path) -> str | None:
        """The name in the store that a path stands for, or None if it leads out of the store."""
        plain = Path(os.path.normpath(path))
        return plain.relative_to(self.root).as_posix() if plain.is_relative_to(self.root) else None

    def lay_out(self) -> None:
        """Makes an empty file for each one in the source: a file, folder, range or pattern."""
        name = self.remote.name
        searches: list[Callable[[str], list[Listed]]] = [self._as_file, self._as_folder]
        if not PurePosixPath(name).suffix:
            searches.reverse()
        if brace_range(name):
            searches = [self._as_range]
        elif glob.escape(name) != name:
            searches = [self._as_pattern, *searches]
        failures: list[AmlioError] = []
        for search in searches:
            try:
                found = search(name)
            except AmlioError as error:  # Credentials may allow one of these and not the other.
                failures.append(error)
                continue
            if found:
                self._add(found)
                return
        if failures:
            raise failures[0]
        hint = "check the URL"
        if not self.remote.has_listings:
            hint = "the web has no listings, so name a file, or shards as in train-{000..146}.tar"
        raise DatasetError(f"there is nothing at {shown(self.remote.label)}", hint)

    def look_for(self, path: Path) -> None:
        """Lays out a file that may be beside the source."""
        name = self.name_of(path)
        if name is None or name in self._files:
            return
        try:
            found = look_up(self.remote.store, name)
        except AmlioError as error:
            Reporter().note(f"went on as if a file were absent: {error.message}")
            return
        self._add([found] if found else [])

    def fill(self, paths: Iterable[Path]) -> None:
        """Fetches those of the paths that are laid out."""
        names = dict.fromkeys(map(self.name_of, paths))
        files = [self._files[name] for name in names if name in self._files]
        total, free = sum(file.size for file in files), shutil.disk_usage(self.root).free
        if total > free:
            raise DatasetError(
                f"{shown(self.remote.label)} needs {human_size(total)} of temporary space, "
                f"and {human_size(free)} is free",
                "set TMPDIR to a folder on a larger disk, or import from a mount",
            )
        try:
            with Reporter().transfer("fetching", total) as advance:
                download(self.remote.store, files, self.root, advance)
        except OSError as error:
            raise self._cannot_copy(self.remote.name, error) from None

    def _as_file(self, name: str) -> list[Listed]:
        found = look_up(self.remote.store, name) if name else None
        if found and not found.size:  # Some tools, and Data Lake, mark a folder so.
            with suppress(AmlioError):
                return self._as_folder(name) or [found]
        return [found] if found else []

    def _as_folder(self, name: str) -> list[Listed]:
        if not self.remote.has_listings:
            return []
        files = self.remote.store.files(name)
        return [file for file in files if file.name != name and not self._marks_a_folder(file)]

    def _marks_a_folder(self, file: Listed) -> bool:
        """Whether a listed object only stands for a folder.

        A console makes a folder as an empty object `name/`, which a listing calls `name`.
        """
        if file.size or PurePosixPath(file.name).suffix:
            return False
        return look_up(self.remote.store, file.name) is None

    def _as_range(self, pattern: str) -> list[Listed]:
        def required(name: str) -> Listed:
            if found := look_up(self.remote.store, name):
                return found
            url = self.remote.url_of(name)
            raise DatasetError(f"there is nothing at {shown(url)}", "check the range")

        return list(in_order(required, brace_range(pattern)))

    def _as_pattern(self, pattern: str) -> list[Listed]:
        """Lists the files that may match. Its stars match slashes, so the importer checks again."""
        folder = "/".join(takewhile(lambda part: glob.escape(part) == part, pattern.split("/")))
        return [file for file in self._as_folder(folder) if fnmatchcase(file.name, pattern)]

    def _add(self, files: list[Listed]) -> None:
        folders = {str(folder) for file in files for folder in PurePosixPath(file.name).parents}
        for file in files:
            if file.name in folders and not file.size:
                continue
            path = self.root / self._checked(file.name)
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(exist_ok=False)
            except OSError as error:
                raise self._cannot_copy(file.name, error) from None
            self._files[file.name] = file

    def _checked(self, name: str) -> str:
        if name and ("\0" in name or {"", ".", ".."}.intersection(name.split("/"))):
            message = f"{shown(name)} in {shown(self.remote.root)} is no plain path"
            raise DatasetError(message, "use a name without '..' or a doubled slash")
        return name

    def _cannot_copy(self, name: str, error: OSError) -> DatasetError:
        message = f"cannot make a local copy of {shown(self.remote.url_of(name))}: {error.strerror}"
        return DatasetError(message, "check the space in $TMPDIR, and that no folder has that name")
