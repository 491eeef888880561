"""The code folder as the node will have it. Files are looked up one by one, and never listed."""

import os
import posixpath
from functools import cached_property
from pathlib import Path

from amlio.scripts.modules import Module
from amlio.spec import CommandJob
from amlio.spec.components import CommandComponent
from amlio.spec.local_paths import Role, resolve_local
from amlio.syntax.text import Text, remember_secrets
from amlio.system.caching import while_files_stay
from amlio.system.ignoring import UploadFilter, ignore_file_of
from amlio.system.reading import read_at_most

LARGEST_SCRIPT = 1024 * 1024
"""A larger file is data or generated code, and would take seconds to parse."""

Includes = tuple[str, ...]
"""The files and folders that stand at the top beside the code's own."""


class Code:
    """The files that a job uploads: its `code` folder and `additional_includes`.

    A `path` is relative to the top of the upload and normalised, with `.` for the top itself.
    """

    def __init__(self, root: str | None, includes: Includes, base: str, shown: str) -> None:
        self.root = root
        """The folder on this machine. None if the job has no `code`, or just one file."""
        self._includes = {os.path.basename(place): place for place in includes}
        self._base, self._shown_base = base, shown
        self._modules: dict[str, Module | None] = {}
        self._files: dict[str, str | None] = {}
        self._folders = {".": True}

    @property
    def is_empty(self) -> bool:
        return self.root is None and not self._includes

    def has_file(self, path: str) -> bool:
        return self._uploaded(path) is not None

    def has_folder(self, path: str) -> bool:
        if path not in self._folders:
            self._folders[path] = any(map(os.path.isdir, self._candidates(path)))
        return self._folders[path]

    def why_left_out(self, path: str) -> str | None:
        """The ignore file that keeps an existing file from being uploaded."""
        if self._filter is None or not os.path.isfile(f"{self.root}/{path}"):
            return None
        return self._filter.why_left_out(path)

    def read(self, path: str) -> bytes | None:
        """The file's bytes, or None if it is not uploaded, cannot be read or is too large."""
        local = self._uploaded(path)
        if local is None:
            return None
        try:
            return read_at_most(local, LARGEST_SCRIPT)
        except OSError:
            return None  # The upload will say so.

    def module(self, path: str) -> Module | None:
        """The parsed Python file, or None if `read` gives nothing."""
        if path not in self._modules:
            raw = self.read(path)
            self._modules[path] = None if raw is None else Module(path, self.shown(path), raw)
        return self._modules[path]

    def text(self, path: str, raw: bytes) -> Text:
        """A shell script as text for findings to point into. Any secrets in it will be hidden."""
        text = Text(self.shown(path), raw.decode("utf-8", "replace"))
        remember_secrets(text)
        return text

    def shown(self, path: str) -> str:
        """The file's name for a finding, relative to the same folder as the job file's name."""
        return self.shown_local(self._uploaded(path) or f"{self.root}/{path}")

    def shown_local(self, local: str) -> str:
        return os.path.normpath(os.path.join(self._shown_base, os.path.relpath(local, self._base)))

    def _uploaded(self, path: str) -> str | None:
        """The file on this machine that the node gets under this path."""
        if path not in self._files:
            self._files[path] = self._look_for(path)
        return self._files[path]

    def _look_for(self, path: str) -> str | None:
        for local in self._candidates(path):
            is_included = local != f"{self.root}/{path}"
            if os.path.isfile(local) and (is_included or not self.why_left_out(path)):
                return local
        return None

    def _candidates(self, path: str) -> list[str]:
        """The local paths that could be uploaded under this path."""
        if is_outside(path):
            return []
        found = [f"{self.root}/{path}"] if self.root else []
        top, slash, rest = path.partition("/")
        if top in self._includes:
            found.append(self._includes[top] + slash + rest)
        return found

    @cached_property
    def _filter(self) -> UploadFilter | None:
        if self.root is None or ignore_file_of(Path(self.root)) is None:
            return None
        try:
            return UploadFilter(Path(self.root))
        except OSError:
            return None


def joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def is_outside(path: str) -> bool:
    return path == ".." or path.startswith(("../", "/"))


def code_of(job: CommandJob) -> Code | None:
    """What the job uploads, or None if its code is not all on this machine."""
    root, includes = None, []
    if "code" in job:
        local = next((each for each in job.local_paths if each.role is Role.CODE), None)
        place = local and str(local.resolve(job.document.base))
        if not place or not os.path.exists(place):
            return None
        if os.path.isdir(place):
            root = place
        else:
            includes.append(place)

    component = job.step.definition if job.step else None
    if isinstance(component, CommandComponent):
        found = [each for each in component.local_paths if each.role is Role.INCLUDE]
        if len(found) < len(component.additional_includes):
            return None  # Some come from elsewhere, and may hold anything.
        includes += [str(each.resolve(component.document.base)) for each in found]

    top = job.step.root.node.document if job.step else job.document
    if top.text is None:
        return _shared_code(root, tuple(includes), os.getcwd(), "")
    base = str(resolve_local(top.base, "."))
    return _shared_code(root, tuple(includes), base, os.path.dirname(top.start.file))


_shared_code = while_files_stay(Code)
