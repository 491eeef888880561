"""Follows the files of a build context into the image, so that what is installed can be read."""

import os
import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from amlio.environments.docker_context import Context
from amlio.environments.docker_stages import Copy
from amlio.environments.files import NamedPath, inside
from amlio.syntax.text import Text

_ARCHIVES = (".whl", ".egg", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz")
_CODE = (".py", ".pyc", ".so", ".pth", *_ARCHIVES)


class _Copied(NamedTuple):
    in_image: str
    """It ends with / for a folder."""
    in_context: str


class ImageFiles:
    """The files that COPY and ADD have put into one stage so far."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._copies: list[_Copied] = []
        self._changed: set[str] = set()
        self.is_all_known = True
        """The image has no files but its base's, its packages', and those copied so far."""
        self.may_hold_code = False

    def add(self, copy: Copy) -> None:
        if copy.has_other_sources or copy.may_skip_sources:
            self.is_all_known = False
            self.may_hold_code = True
            self._copies = [each for each in self._copies if each.in_image != copy.destination]
        if "$" in copy.destination:
            self.is_all_known = False
        for source in copy.sources:
            names = self._context.matches(source.value)
            if not names or source.value.endswith(_ARCHIVES):  # ADD unpacks archives.
                self.is_all_known = False
            for name in names:
                self._add_one(name, copy.destination)

    def _add_one(self, name: str, destination: str) -> None:
        if self._context.is_folder(name):
            self._copies.append(_Copied(destination.rstrip("/") + "/", name))
        else:
            # Without a final /, the destination is the file's new name unless a folder is there.
            self._copies.append(_Copied(inside(destination, posixpath.basename(name)), name))
            if not destination.endswith("/"):
                self._copies.append(_Copied(destination, name))
        if not self.may_hold_code:
            files = self._context.files_in(name)
            is_module = destination.endswith(_CODE) or "-packages" in destination
            self.may_hold_code = is_module or files is None or any(f.endswith(_CODE) for f in files)

    def may_change(self, words: Iterable[str]) -> None:
        """Notes the files that a command names, since it may write to them, as `sed -i` does."""
        for word in words:
            # Without its folder, unless that is certain, as in `rm /var/lib/apt/lists/*`.
            is_absolute_pattern = word.startswith("/") and "*" in word
            self._changed.add(word if is_absolute_pattern else posixpath.basename(word))

    def _may_have_changed(self, path: str) -> bool:
        name = posixpath.basename(path)
        patterns = (each for each in self._changed if "*" in each)
        return name in self._changed or any(
            fnmatchcase(path if each.startswith("/") else name, each) for each in patterns
        )

    def source_of(self, path: str) -> NamedPath | None:
        """The file in the context that stands unchanged at a path in the image."""
        if self._may_have_changed(path):
            self.is_all_known = False
            return None
        for there, name in reversed(self._copies):
            if there.endswith("/") and path.startswith(there):
                name = posixpath.join(name, path.removeprefix(there))
            elif there != path:
                continue
            source = self._context.folder.joined(name)
            if os.path.isfile(source.path):
                return source
        return None

    def files_at(self, path: str) -> dict[str, str]:
        """What COPY has put at a path or pattern of the image, or in the folder there.

        Gives each file's path on this machine, by its path in the image.
        """
        files = {}
        for there, name in self._copies:
            if not there.endswith("/"):
                files[there] = name
            elif f"{path}/".startswith(there) or there.startswith(path.rstrip("/") + "/"):
                for inner in self._context.files_for_the_build(name):
                    files[there + posixpath.relpath(inner, name or ".")] = inner
        if path.endswith(_ARCHIVES):
            wanted = [each for each in files if fnmatchcase(each, path)]
        else:
            wanted = [each for each in files if each.startswith(path.rstrip("/") + "/")]
        return {each: self._context.folder.joined(files[each]).path for each in wanted}

    def read(self, path: str) -> Text | None:
        source = self.source_of(path)
        text = source.read() if source else None
        return text if isinstance(text, Text) else None
