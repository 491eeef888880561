"""Finds the paths that should lead to an MLTable, and reads the local ones."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from amlio.diagnostics import InvalidJob
from amlio.spec.assembly import StepDocument
from amlio.spec.assets import DataAsset
from amlio.spec.local_paths import AUTOML_DATA, resolve_local
from amlio.spec.mltable import FILE_NAME, MLTable, load_table
from amlio.spec.records import Record, read_as
from amlio.spec.spots import Spot
from amlio.spec.steps import Node
from amlio.vocabulary import locations


class TableUse(NamedTuple):
    """The path of an input or a data asset whose type is `mltable`."""

    spot: Spot
    location: locations.Location
    folder: Path | None = None
    """None unless the path is local."""
    table: MLTable | InvalidJob | None = None
    """What the folder's MLTable holds, or why it cannot be read. None if it has none."""


class TableUses:
    """Reads each MLTable once, however many inputs name it."""

    def __init__(self) -> None:
        self.by_spot: dict[Spot, TableUse] = {}
        self._tables: dict[Path, MLTable | InvalidJob | None] = {}
        self._users: dict[str, list[Spot]] = {}

    @property
    def tables(self) -> list[MLTable]:
        return [table for table in self._tables.values() if isinstance(table, MLTable)]

    def users_of(self, file_name: str) -> list[Spot]:
        """The paths that lead to the file of this name. There are none if it is no MLTable."""
        return self._users.get(file_name, [])

    def add_those_in(self, record: Record) -> None:
        for spot in _table_paths(record):
            if isinstance(spot.file.document, StepDocument):
                spot = spot.file.document.spot(spot.route)
            text = spot.value
            is_path = isinstance(text, str) and text.strip() and "${{" not in text
            if is_path and spot not in self.by_spot:
                self.by_spot[spot] = self._use(spot, locations.parse(text))

    def _use(self, spot: Spot, location: locations.Location) -> TableUse:
        if not isinstance(location, locations.Local):
            return TableUse(spot, location)
        folder = resolve_local(spot.file.document.base, location.path)
        if folder not in self._tables:
            self._tables[folder] = _read(spot, location.path, folder / FILE_NAME)
        table = self._tables[folder]
        if isinstance(table, MLTable):
            self._users.setdefault(table.document.start.file, []).append(spot)
        elif table is not None:
            self._users.setdefault(table.findings[0].position.file, []).append(spot)
        return TableUse(spot, location, folder, table)


def _table_paths(record: Record) -> Iterator[Spot]:
    if isinstance(record, DataAsset) and record.type == "mltable":
        yield record.at("path")
    if not isinstance(record, Node):
        return
    for port in record.inputs.values():
        if port.type == "mltable" and port.path_key != "paths":
            yield from (Spot(record.file, source.route) for source in port.sources)
    if record.fields.get("type") == "automl":
        for key in AUTOML_DATA:
            if record.at(key).mapping.get("type", "mltable") == "mltable":
                yield record.at(key, "path")


def _read(user: Spot, written: str, path: Path) -> MLTable | InvalidJob | None:
    if not os.path.isfile(path):
        return None
    name, document = str(path), user.file.document
    if document.text is not None:  # Findings then lead to it as they do to the user's file.
        beside = os.path.dirname(document.start.file)
        name = os.path.normpath(os.path.join(beside, written, FILE_NAME))
    try:
        return read_as(MLTable, load_table(path, name), user.file.project, user.file.target)
    except InvalidJob as error:
        return error
