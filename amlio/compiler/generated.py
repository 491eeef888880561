"""The folders that the compiler adds to a job. They are values until a back end writes them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from amlio.syntax.dump import dump_yaml

FILES_FOLDER = "amlio-files"
"""A job refers to each generated folder as amlio-files/NAME."""
LOCAL_FOLDER = "local"
"""Beside a generated MLTable: the local files that it selects, which must travel with it."""
COMPONENT_FILE = "component.yml"

_SHORT_DATASTORE_URI = "azureml://datastores/"


class TableEntry(NamedTuple):
    kind: str
    """`file`, `folder` or `pattern`."""
    path: str


@dataclass(frozen=True)
class GeneratedTable:
    """The MLTable of an input that lists `paths`."""

    entries: tuple[TableEntry, ...]
    local_root: Path | None = None
    """The user's folder that `./local` stands for, if any entry is local."""

    @property
    def local_entries(self) -> list[TableEntry]:
        return [entry for entry in self.entries if entry.path.startswith("./")]

    def in_workspace(self, subscription: str, group: str, workspace: str) -> "GeneratedTable":
        """The table with long datastore URIs, the only form that is documented for an MLTable."""
        prefix = (
            f"azureml://subscriptions/{subscription}/resourcegroups/{group}"
            f"/workspaces/{workspace}/datastores/"
        )
        entries = []
        for kind, path in self.entries:
            if path.startswith(_SHORT_DATASTORE_URI):
                path = prefix + path.removeprefix(_SHORT_DATASTORE_URI)
            entries.append(TableEntry(kind, path))
        return replace(self, entries=tuple(entries))

    def texts(self) -> dict[str, str]:
        """The folder's files, by name."""
        return {"MLTable": dump_yaml({"paths": [{kind: path} for kind, path in self.entries]})}


@dataclass(frozen=True)
class Helpers:
    """The module that `amlio.helpers` makes importable."""

    source: str

    def texts(self) -> dict[str, str]:
        """The folder's files, by name."""
        return {"amlio_runtime.py": self.source}


@dataclass(frozen=True)
class ComponentCopy:
    """A component with one step's changes."""

    definition: dict[Any, Any]
    """The component's keys. Its paths are absolute, except those of generated folders."""


GeneratedFolder = GeneratedTable | Helpers | ComponentCopy


def folder_name(path: str) -> str | None:
    """NAME for a path into amlio-files/NAME, and None for any other."""
    first, _, rest = path.partition("/")
    return rest.partition("/")[0] if first == FILES_FOLDER else None
