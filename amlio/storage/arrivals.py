"""Brings fetched files into a user's folder, whole, and without destroying what is there."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from amlio.diagnostics import AmlioError, shown
from amlio.diagnostics.reporter import Reporter
from amlio.storage.files import remove_tree
from amlio.system.writing import is_same_content, set_aside


@contextmanager
def staging_in(folder: Path) -> Iterator[Path]:
    """An empty folder on the same disk, from which files move at once."""
    if folder.exists() and not folder.is_dir():
        raise AmlioError(f"{shown(folder)} is not a folder", "name another place")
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


def move_in(staging: Path, folder: Path, reporter: Reporter, *, overwrite: bool) -> None:
    """Moves staged files into a folder. What is in the way is set aside, and no link is followed.

    With `overwrite`, a file that differs is replaced and not kept.
    """
    notes = []
    for new in sorted(staging.rglob("*")):  # A folder comes before what is in it.
        path = folder / new.relative_to(staging)
        if new.is_dir():
            is_in_the_way = path.is_symlink() or (path.exists() and not path.is_dir())
        elif is_same_content(new, path):
            continue
        else:
            is_in_the_way = os.path.lexists(path) and not (overwrite and path.is_file())
        if is_in_the_way:
            notes.append(f"{path} was in the way, and is kept as {set_aside(folder, path)}")
        if new.is_dir():
            path.mkdir(exist_ok=True)
        else:
            new.replace(path)
    reporter.note_each(notes)
