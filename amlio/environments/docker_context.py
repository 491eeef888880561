"""The folder that Azure ML builds, and which of its files reach the build."""

import os
import posixpath
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from amlio.environments.docker_ignore import DockerIgnore, fits
from amlio.environments.files import NamedPath, inside
from amlio.syntax.text import Text
from amlio.system.ignoring import UploadFilter, ignore_file_of, is_private

_MOST_FILES = 500


class Context:
    """A build context. The names of its files are relative, with forward slashes."""

    def __init__(self, folder: NamedPath, dockerfile: str) -> None:
        self.folder, self.dockerfile = folder, dockerfile

    def matches(self, source: str) -> list[str]:
        """The files and folders that the source of a COPY names, ignored or not."""
        whole = inside("/", source)[1:]
        if not is_pattern(whole):
            return [whole] if os.path.lexists(self._path(whole)) else []
        names = [""]
        for part in whole.split("/"):
            inner = []
            for name in names:
                entries = [each for each in self._entries(name) if fits(each, part)]
                inner += [posixpath.join(name, each) for each in entries]
            names = inner[:_MOST_FILES]
        return names

    def is_folder(self, name: str) -> bool:
        return os.path.isdir(self._path(name))

    def files_in(self, name: str) -> list[str] | None:
        """A file itself, or those in a folder. None if they are too many to look at."""
        if not self.is_folder(name):
            return [name]
        found = list(islice(self._walk(name), _MOST_FILES + 1))
        if len(found) > _MOST_FILES:
            return None
        return [each for each in found if not each.endswith("/")]

    def files_for_the_build(self, name: str) -> Iterator[str]:
        """The files in a folder that no ignore file keeps from the build."""
        for parent, folders, files in os.walk(self._path(name)):
            start = Path(parent).relative_to(self.folder.path)
            folders[:] = [e for e in folders if not self.why_not_uploaded(f"{start / e}/")]
            for file in (str(start / each) for each in sorted(files)):
                if os.path.isfile(self._path(file)) and not self.why_left_out(file):
                    yield file

    def why_left_out(self, file: str) -> str | None:
        """The ignore file that keeps a file from the build, or `private` for .env and .git."""
        if reason := self.why_not_uploaded(file):
            return reason
        is_ignored = self._docker_ignore is not None and self._docker_ignore.leaves_out(file)
        return ".dockerignore" if is_ignored else None

    def why_not_uploaded(self, file: str) -> str | None:
        """Why the upload leaves a file out, if it does. The .dockerignore counts only later."""
        if self._ignore_file is None and not is_private(file):
            return None
        if (upload := self._upload_filter) is None:
            return None
        parts = file.split("/")
        folders = ["/".join(parts[:depth]) + "/" for depth in range(1, len(parts))]
        for name in (*folders, file):
            if reason := upload.why_left_out(name):
                return reason
        return None

    @cached_property
    def _ignore_file(self) -> str | None:
        return ignore_file_of(Path(self.folder.path))

    @cached_property
    def _upload_filter(self) -> UploadFilter | None:
        try:
            return UploadFilter(Path(os.path.realpath(self.folder.path)))
        except (OSError, ValueError):
            return None

    @cached_property
    def _docker_ignore(self) -> DockerIgnore | None:
        text = self.folder.joined(".dockerignore").read()
        if not isinstance(text, Text) or self.why_not_uploaded(".dockerignore"):
            return None
        # Only some builders prefer a Dockerfile's own ignore file, so neither is sure to count.
        has_rival = os.path.exists(self._path(f"{self.dockerfile}.dockerignore"))
        return None if has_rival else DockerIgnore(text.content)

    def _path(self, name: str) -> str:
        return os.path.join(self.folder.path, name)

    def _entries(self, name: str) -> list[str]:
        try:
            return sorted(os.listdir(self._path(name)))
        except (OSError, ValueError):
            return []

    def _walk(self, name: str) -> Iterator[str]:
        """All names below a folder. Folders count too, with a final /, so a cycle meets a limit."""
        folders = [name]
        for folder in folders:
            for entry in self._entries(folder):
                inner = f"{folder}/{entry}".lstrip("/")
                if self.is_folder(inner):
                    folders.append(inner)
                    inner += "/"
                yield inner


def is_pattern(source: str) -> bool:
    return "*" in source or "?" in source or "[" in source
