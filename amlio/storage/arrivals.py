"""Brings fetched files into a user's folder, whole, and without destroying what is there."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from amlio.diagnostics import AmlioError, shown
from amlio.storage.files import remove_tree
from amlio.storage.snapshots import everything
from amlio.writing import in_the_way, is_same_content, set_aside


@contextmanager
def staging_in(folder: Path) -> Iterator[Path]:
    """An empty folder on the same disk, from which files move at once."""
    if folder.exists() and not folder.is_dir():
        raise AmlioError(f"{shown(folder)} is not a folder", "use another --out")
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=".amlio-", dir=folder))
    try:
        yield staging
    finally:
        remove_tree(staging)
        if is_new:
            with suppress(OSError):
                folder.rmdir()


def move_in(staging: Path, folder: Path, *, overwrite: bool) -> dict[Path, Path]:
    """Returns what was in the way, each with the place where it is now kept.

    No link is followed. With `overwrite`, a file that differs is replaced and not kept.
    """
    kept = {}
    for name in everything(staging).files:
        new, path = staging / name, folder / name
        obstacle = in_the_way(folder, path)
        if obstacle == path and is_same_content(new, path):
            continue
        if obstacle and not (overwrite and obstacle == path and path.is_file()):
            kept[obstacle] = set_aside(folder, obstacle)
        path.parent.mkdir(parents=True, exist_ok=True)
        new.replace(path)
    return kept
