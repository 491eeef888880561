"""Tells whether an MLTable reads anything outside its own folder.

The script follows a table's paths itself, so a fingerprint covers only the files in that folder.
"""

from pathlib import PurePosixPath

from amlio.spec.mltable import Conversion, MLTable
from amlio.vocabulary import locations


def reads_outside_its_folder(table: MLTable) -> bool:
    paths = [path for entry in table.paths for path in entry.paths.values()]
    if "query_source" in table or not all(map(_stays_inside, paths)):
        return True
    return any(any(map(_opens_files, step.conversions)) for step in table.transformations)


def _stays_inside(text: str) -> bool:
    if not isinstance(locations.parse(text), locations.Local):
        return False
    path = PurePosixPath(text.replace("\\", "/"))
    return not path.is_absolute() and ".." not in path.parts


def _opens_files(conversion: Conversion) -> bool:
    """Whether it makes a `stream_info` column, whose rows name files that may be anywhere."""
    column_type = conversion.at("column_type")
    return column_type.value == "stream_info" or "stream_info" in column_type.mapping
