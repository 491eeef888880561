"""The paths that `--asset NAME=PATH` lets stand for names."""

import os
from collections.abc import Mapping
from pathlib import Path

from amlio.backends.local.catalog.written import DefinitionWriter
from amlio.diagnostics import AmlioError, InvalidJob, did_you_mean, shown
from amlio.diagnostics.reporter import Reporter
from amlio.spec.assets import IMAGE_WITH_CONDA
from amlio.spec.discovery import asset_kinds
from amlio.spec.named import Definition, read_definition
from amlio.syntax.document import Document
from amlio.vocabulary.modes import DATA_TYPES
from amlio.vocabulary.references import DATA, ENVIRONMENTS, MODELS, Name

_CONDA_KEYS = {"name", "channels", "dependencies", "prefix", "variables"}


class AssetOverrides:
    def __init__(self, paths: Mapping[str, Path], reporter: Reporter) -> None:
        self._paths = {key.removeprefix("azureml:"): path for key, path in paths.items()}
        self._reporter, self._writer = reporter, DefinitionWriter()
        self._asked_for: set[str] = set()
        self._used: set[str] = set()

    def key_for(self, name: Name) -> str | None:
        """The key of the `--asset` that applies to a name, or None.

        `NAME` stands for every version, and `NAME:VERSION` or `NAME@LABEL` for that one.
        """
        self._asked_for.add(name.name)
        keys = f"{name.name}:{name.version}", f"{name.name}@{name.label}", name.name
        return next((key for key in keys if key in self._paths), None)

    def find(self, name: Name) -> Definition | Path | None:
        """The file that defines it, or the data itself."""
        key = self.key_for(name)
        if key is None:
            return None
        path = self._paths[key]
        flag = f"--asset {key}={path}"
        if not os.path.exists(path):
            raise AmlioError(f"{flag} names no file or folder", "check the path")
        is_data = name.kind in (DATA, MODELS)
        found = _as_data(name, path) if is_data else _as_definition(name, path, self._writer)
        if found is None:  # Assets of different kinds may share a name.
            line = f"{flag} is no {name.noun}, so it is not {name.written()}"
            if is_data:
                line += "; if it is meant to be, give a YAML file that has it as its `path`"
            self._reporter.note_once(line)
            return None
        self._used.add(key)
        self._reporter.note_once(f"{name.written()} is taken from {flag}")
        return found

    def unused(self) -> list[str]:
        """A note for each `--asset` that the run did not use."""
        lines = []
        for key in self._paths:
            if key not in self._used:
                line = f"nothing in this run uses --asset {shown(key)}"
                similar = did_you_mean(key, self._asked_for - {key})
                lines.append(f"{line}; {similar}" if similar else line)
        return lines


def _is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yml", ".yaml") and path.is_file()


def _as_data(name: Name, path: Path) -> Definition | Path | None:
    """A YAML file is the data itself, unless it describes an asset, under whichever name."""
    try:
        definition = read_definition(path) if _is_yaml(path) else None
    except InvalidJob:
        definition = None
    kinds = _kinds_described(definition.document) if definition else ()
    if not kinds:
        return path.resolve()
    return definition if name.kind in kinds else None


def _kinds_described(document: Document) -> tuple[str, ...]:
    """The kinds of asset that a YAML file could describe.

    Settings that merely have a `path` or `dependencies` describe no asset.
    """
    data = document.data
    if isinstance(data.get("dependencies"), list) and data.keys() <= _CONDA_KEYS:
        return (ENVIRONMENTS,)
    kinds = asset_kinds(document)
    if DATA not in kinds or "$schema" in data:
        return kinds
    if "type" in data:
        return kinds if str(data["type"]).lower() in DATA_TYPES else ()
    return kinds if "name" in data else ()


def _as_definition(name: Name, path: Path, writer: DefinitionWriter) -> Definition | None:
    """The file as a component or environment, whatever its `name`. None if it is neither."""
    if not _is_yaml(path):
        return None
    definition = read_definition(path)
    keys = definition.document.data.keys()
    if name.kind == ENVIRONMENTS and "dependencies" in keys:
        fields = {"name": name.name, "image": IMAGE_WITH_CONDA, "conda_file": str(path.resolve())}
        return read_definition(writer.write_once(name, fields))
    marks = {"image", "build"} if name.kind == ENVIRONMENTS else {"command", "jobs"}
    return definition if keys & marks or name.kind in asset_kinds(definition.document) else None
