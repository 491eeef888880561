"""The Pythons of an image that is being built, and which of them a command means.

Each is known by a text: the folder or the name of its environment, or `OWN`.
"""

import posixpath
from collections.abc import Mapping

from amlio.environments.files import inside
from amlio.environments.images import Image

OWN = ""
"""Stands for the Python that the base image has on its PATH."""


class Pythons:
    def __init__(self, image: Image) -> None:
        self._image = image
        self.created: list[str] = []
        self.venvs: list[str] = []
        """Those of `created` that were made from the image's Python, and so have its version."""

    def named(self, name: str, current_folder: str) -> str:
        """The Python that conda's `--name` or `--prefix` means."""
        if "/" in name:
            return inside(current_folder, name)
        return OWN if name == "base" and self._image.is_bare else name

    def created_at(self, bin_folder: str) -> str | None:
        """The environment, of those that the Dockerfile has created, whose `bin` folder this is."""
        folder = posixpath.dirname(inside("/", bin_folder))
        fitting = (e for e in self.created if folder == e or folder.endswith(f"/envs/{e}"))
        return next(fitting, None)

    def on_path(self, variables: Mapping[str, str]) -> str:
        """The Python that a bare `python` or `pip` comes from."""
        for folder in variables.get("PATH", "$PATH").split(":"):
            if folder in ("$PATH", "${PATH}", "/usr/local/bin"):
                break
            if created := self.created_at(folder):
                return created
            if any(word in folder for word in ("conda", "mamba", "forge", "env", "python")):
                return folder  # Some other Python may be there.
        return OWN
