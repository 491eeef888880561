"""Finds and reads the files that an environment names, under the names that findings use."""

import os
import posixpath
from pathlib import Path
from typing import NamedTuple

from amlio.diagnostics import InvalidJob
from amlio.spec.assembly import StepDocument
from amlio.spec.spots import Spot
from amlio.syntax.text import Text, read_text, remember_secrets


class NamedPath(NamedTuple):
    path: str
    name: str
    """How the user gets to it from where they are."""

    def joined(self, relative: str) -> "NamedPath":
        name = os.path.normpath(os.path.join(self.name, relative))
        return NamedPath(os.path.join(self.path, relative), name)

    def read(self) -> Text | InvalidJob | None:
        """None if it is no file."""
        if not os.path.isfile(self.path):
            return None
        try:
            text = read_text(Path(self.path), self.name)
        except InvalidJob as error:
            return error
        if "://" in text.content:  # An index's address may hold a password.
            remember_secrets(text)
        return text


def as_written(spot: Spot) -> Spot:
    """A step is put together from several files. This is the place in one of them."""
    document = spot.file.document
    return document.spot(spot.route) if isinstance(document, StepDocument) else spot


def folder_of(spot: Spot) -> NamedPath:
    """Where a path that is written at the spot starts."""
    document = spot.file.document
    return NamedPath(str(document.base), os.path.dirname(document.start.file))


def inside(folder: str, path: str) -> str:
    """A path in an image or a build context, where `..` stops at the top."""
    return "/" + posixpath.normpath(posixpath.join("/", folder, path)).lstrip("/")
