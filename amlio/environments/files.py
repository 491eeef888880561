"""Finds and reads the files that an environment names, under the names that findings use."""

import codecs
import os
import posixpath
import stat
from pathlib import Path
from typing import NamedTuple

from amlio.diagnostics import InvalidJob
from amlio.spec.assembly import StepDocument
from amlio.spec.assets import Environment
from amlio.spec.local_paths import definition_path
from amlio.spec.spots import Spot
from amlio.syntax.text import Text, read_text, remember_secrets
from amlio.system.caching import while_files_stay


class NamedPath(NamedTuple):
    path: str
    name: str
    """How the user gets to it from where they are."""

    def joined(self, relative: str) -> "NamedPath":
        name = os.path.normpath(os.path.join(self.name, relative))
        return NamedPath(os.path.join(self.path, relative), name)

    @while_files_stay
    def read(self, *, refuse_utf16: bool = False) -> Text | InvalidJob | None:
        """The file's text, the error in reading it, or None if it is no file.

        pip reads UTF-16, but neither the SDK nor Docker does.
        """
        try:
            status = os.stat(self.path)
            if not stat.S_ISREG(status.st_mode):
                return None
            text = read_text(Path(self.path), self.name)
        except (OSError, ValueError):
            return None
        except InvalidJob as error:
            return error
        # Each character takes two bytes there, so most files need no second look.
        if refuse_utf16 and status.st_size >= 2 * len(text.content) and self.is_utf16():
            message = "the file is saved as UTF-16, which the SDK cannot read"
            return InvalidJob.at(text.position(0), "file-encoding", message, "save it as UTF-8")
        remember_secrets(text)
        return text

    def is_utf16(self) -> bool:
        """Whether the file is in UTF-16, as PowerShell's `>` saves it."""
        try:
            with open(self.path, "rb", buffering=0) as file:
                return file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        except OSError:
            return False


def as_written(spot: Spot) -> Spot:
    """The place in the user's own file, for a step that was put together from several."""
    document = spot.file.document
    return document.spot(spot.route) if isinstance(document, StepDocument) else spot


def folder_of(spot: Spot) -> NamedPath:
    """The folder from which a relative path at this place starts."""
    document = spot.file.document
    return NamedPath(str(document.base), os.path.dirname(document.start.file))


def context_of(environment: Environment) -> NamedPath | None:
    """The local folder that Azure ML will build, if there is one."""
    spot = as_written(environment.at("build", "path"))
    local = definition_path(spot.route, spot.value)
    folder = folder_of(spot).joined(local.path) if local else None
    return folder if folder and os.path.isdir(folder.path) else None


def inside(folder: str, path: str) -> str:
    """The absolute path in an image or a build context, where `..` stops at the top."""
    return "/" + posixpath.normpath(posixpath.join("/", folder, path)).lstrip("/")
