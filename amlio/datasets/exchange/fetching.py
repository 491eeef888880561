"""Finds the files of an import, which may be on this machine or in storage."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from amlio.datasets.errors import BadValue, MissingFile
from amlio.datasets.exchange.mirrors import Mirror
from amlio.datasets.exchange.scratch import scratch_folder
from amlio.datasets.stores import Location, Options, local_source
from amlio.datasets.stores.downloads import look_up
from amlio.datasets.stores.remotes import Remote, is_storage_url, open_remote
from amlio.datasets.values.columns import Column
from amlio.datasets.values.encoding import describe_file
from amlio.diagnostics import AmlioError, shown

_CUT_SHORT = re.compile(r"'(/[^']*)\.\.\.'")  # As `shown` leaves a long path.


class SourceFiles:
    """Gives importers a local path for every file, and knows which stand for storage."""

    def __init__(self, options: Options, stack: ExitStack) -> None:
        self._options, self._stack = options, stack
        self.mirrors: list[Mirror] = []
        self.fetched = False
        """Whether a sample has named a file that had to be fetched."""
        self._local: list[Path] = []

    def add(self, location: Location | Remote) -> Path:
        """The path that stands for a place which the user has named. Nothing is fetched yet."""
        if isinstance(location, str) and is_storage_url(location):
            location = open_remote(location, self._options)
        if not isinstance(location, Remote):
            self._local.append(local_source(location))
            return self._local[-1]
        root = self._stack.enter_context(scratch_folder()) / "files"
        self.mirrors.append(Mirror(location, root))
        return self.mirrors[-1].path

    def exists(self, path: Path) -> bool:
        if found := self._in_storage(path):
            remote, name = found
            try:
                return look_up(remote.store, name) is not None
            except AmlioError:  # A SAS may cover only some of the folders.
                return False
        return path.exists()

    def value(self, column: Column, path: Path) -> Any:
        """A file that the source names, as its column takes it. It is never put on the disk."""
        found = self._in_storage(path)
        if found is None:
            if self.mirrors and not self._is_in_a_named_folder(path):
                raise _outside()
            return path
        remote, name = found
        url = remote.url_of(name)
        if column.linked:
            return url
        self.fetched = True
        try:
            return describe_file(column.type, bytes(remote.store.read(name)))
        except MissingFile:
            raise BadValue(f"there is nothing at {shown(url)}", "correct the path") from None
        except BadValue as error:
            raise BadValue(f"{shown(url)} is {error.message}", error.hint) from None

    def link(self, url: str) -> str:
        """Checks the URL of a linked file.

        A source in storage may link to other storage, but not to this machine by file://.
        """
        if self.mirrors and not is_storage_url(url):
            raise _outside()
        return url

    def with_urls(self, text: str) -> str:
        """The text with each temporary path replaced by the URL that it stands for."""
        for mirror in self.mirrors:
            text = text.replace(str(mirror.root), mirror.remote.root)
        return _CUT_SHORT.sub(self._label_for, text)

    def _label_for(self, found: re.Match[str]) -> str:
        meant = (mirror for mirror in self.mirrors if str(mirror.root).startswith(found[1]))
        return next((shown(mirror.remote.label) for mirror in meant), found[0])

    def _in_storage(self, path: Path) -> tuple[Remote, str] | None:
        for mirror in self.mirrors:
            if name := mirror.name_of(path):
                return mirror.remote, name
        return None

    def _is_in_a_named_folder(self, path: Path) -> bool:
        """Whether the path is in a local folder that the user named.

        What comes from storage must not choose which of this machine's files are read.
        """
        plain = Path(os.path.abspath(path))
        return any(plain.is_relative_to(os.path.abspath(folder)) for folder in self._local)


def _outside() -> BadValue:
    message = "it names a file outside the source's container, bucket or host"
    return BadValue(message, "give a path relative to the source")


@contextmanager
def fetching(options: Options) -> Iterator[SourceFiles]:
    """Gives the files of one import. Errors in the block name URLs, not temporary paths."""
    with ExitStack() as stack:
        files = SourceFiles(options, stack)
        try:
            yield files
        except AmlioError as error:
            if files.mirrors:
                error.message, error.hint = map(files.with_urls, (error.message, error.hint))
                error.args = error.message, error.hint
            raise


@contextmanager
def local_folder(source: Location | Remote, options: Options) -> Iterator[Path]:
    """The folder itself, or a copy of one in storage."""
    with fetching(options) as files:
        folder = files.add(source)
        for mirror in files.mirrors:
            mirror.lay_out()
            if folder.is_dir():
                mirror.fill(mirror.paths)
        yield folder
