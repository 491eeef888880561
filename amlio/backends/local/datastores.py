"""Datastores on this machine, which are folders."""

from collections.abc import Mapping
from pathlib import Path

from amlio.storage.trees import inside
from amlio.system.home import amlio_home
from amlio.vocabulary.locations import Datastore


class Datastores:
    def __init__(self, folders: Mapping[str, Path] | None = None) -> None:
        self._folders = {name: path.absolute() for name, path in (folders or {}).items()}

    def is_given(self, name: str) -> bool:
        """Whether `--datastore` names a folder for it."""
        return name in self._folders

    def root(self, name: str) -> Path:
        return self._folders.get(name) or inside(amlio_home() / "datastores", name)

    def path(self, location: Datastore) -> Path:
        return inside(self.root(location.name), location.path)
