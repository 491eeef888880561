"""Copies and removes local files."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from amlio.diagnostics import AmlioError, shown
from amlio.diagnostics.reporter import Advance
from amlio.encoding import decode_leniently
from amlio.storage.snapshots import IGNORE_FILES, Snapshot

CHUNK_BYTES = 8 * 1024 * 1024


def inside(root: Path, name: str) -> Path:
    """The path of a name from storage, which must not lead out of the folder."""
    parts = name.split("/")
    if ".." in parts or "\0" in name or (os.sep != "/" and (os.sep in name or ":" in name)):
        message = f"the name {shown(name)} would lead outside {shown(root)}"
        raise AmlioError(message, "rename it, or write the path without `..`")
    return root.joinpath(*parts)


def copy_snapshot(snapshot: Snapshot, target: Path, advance: Advance) -> None:
    if "" not in snapshot.files:
        target.mkdir(parents=True, exist_ok=True)
    for name, size in snapshot.files.items():
        source, copy = snapshot.root / name, target / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if size <= CHUNK_BYTES:
            shutil.copyfile(source, copy)
            advance(size)
        else:
            with source.open("rb") as reading, copy.open("wb") as writing:
                while chunk := reading.read(CHUNK_BYTES):
                    advance(writing.write(chunk))
        copy.chmod(stat.S_IMODE(source.stat().st_mode) & 0o777 | stat.S_IWUSR)


def link_snapshot(snapshot: Snapshot, target: Path) -> None:
    """Makes a folder that holds the snapshot's files and no others, without copying if it can."""
    target.mkdir(parents=True)
    for name in snapshot.files:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        if name in IGNORE_FILES:
            # The SDK reads it too: only as UTF-8, and relative to wherever a link leads.
            (target / name).write_bytes(
                decode_leniently((snapshot.root / name).read_bytes()).encode()
            )
            continue
        try:
            (target / name).symlink_to(snapshot.root / name)
        except OSError:  # Windows lets few users make links.
            shutil.copyfile(snapshot.root / name, target / name)


def make_read_only(root: Path) -> None:
    for folder, _, names in os.walk(root):
        for path in (*(os.path.join(folder, name) for name in names), folder):
            os.chmod(path, os.stat(path).st_mode & ~0o222)


def remove_tree(root: Path) -> None:
    """Removes a folder of amlio's own, also where it is read-only. Links are not followed."""
    for folder, below, _ in os.walk(root):
        for path in (folder, *(os.path.join(folder, name) for name in below)):
            with suppress(OSError):
                if not os.path.islink(path):
                    os.chmod(path, 0o700)
    shutil.rmtree(root, ignore_errors=True)
