"""Writes a local path for a file that stands in another folder."""

import os
from pathlib import Path

from amlio.spec.local_paths import AUTOML_DATA, LocalPath


def seen_from(folder: Path, local: LocalPath, base: Path) -> str:
    """Rewrites a path that starts at `base` for a file in `folder`.

    It is relative, so that a project can be moved, unless the two share only the root.
    """
    path = local.resolve(base)
    # The SDK looks for an AutoML job's data from the working directory, not from the file.
    if folder.parts[:2] != path.parts[:2] or local.route[0] in AUTOML_DATA:
        return path.as_posix()
    relative = Path(os.path.relpath(path, folder)).as_posix()
    # The SDK takes a relative path with one of these for an asset.
    return path.as_posix() if ":" in relative or "@" in relative else relative
