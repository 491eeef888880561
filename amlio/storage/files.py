"""Copies and removes local files."""

import json
import os
import shutil
import stat
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from amlio.diagnostics.reporter import Advance
from amlio.storage.snapshots import Snapshot
from amlio.storage.trees import Entry, File, LocalTree, inside
from amlio.system.ignoring import IGNORE_FILES
from amlio.system.mount_table import unmount_under
from amlio.system.signals import raise_if_interrupted
from amlio.system.threads import WORKERS, in_parallel

_NO_ROOM_BYTES = 16 * 1024


def fetch_files(files: Mapping[str, File], target: Path, advance: Advance) -> None:
    """Copies files from anywhere into a folder of amlio's own, which has none of their names."""
    target.mkdir(parents=True, exist_ok=True)
    stopped = threading.Event()

    def fetch(name: str) -> None:
        tree, entry = files[name]
        copy = inside(target, name)
        copy.parent.mkdir(parents=True, exist_ok=True)
        with copy.open("xb") as writing:
            if entry.size:
                for chunk in tree.read(entry.name):
                    if stopped.is_set():
                        return
                    raise_if_interrupted()
                    advance(writing.write(chunk))
        if isinstance(tree, LocalTree):
            copy.chmod((tree.root / entry.name).stat().st_mode & 0o777 | stat.S_IWUSR)

    if all(isinstance(file.tree, LocalTree) for file in files.values()):
        for name in files:
            fetch(name)
    else:
        for _ in in_parallel(fetch, files, WORKERS, stopped):
            pass


def files_of(snapshot: Snapshot) -> dict[str, File]:
    tree, own_name = LocalTree(snapshot.root), snapshot.root.name
    return {
        name or own_name: File(tree, Entry(name, size)) for name, size in snapshot.files.items()
    }


def copy_snapshot(snapshot: Snapshot, folder: Path, advance: Advance) -> Path:
    """Copies it into a new folder. Returns the copy: that folder, or the one file in it."""
    fetch_files(files_of(snapshot), folder, advance)
    return folder / snapshot.root.name if "" in snapshot.files else folder


def link_snapshot(snapshot: Snapshot, target: Path) -> None:
    """Makes a folder that holds the snapshot's files and no others, without copying if it can."""
    target.mkdir(parents=True)
    for name in snapshot.files:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        if name in IGNORE_FILES:
            # The SDK reads it too: only as UTF-8, and relative to wherever a link leads.
            raw = (snapshot.root / name).read_bytes()
            text = raw.decode(json.detect_encoding(raw), "replace")
            (target / name).write_bytes(text.encode())
            continue
        try:
            (target / name).symlink_to(snapshot.root / name)
        except OSError:  # Windows lets few users make links.
            shutil.copyfile(snapshot.root / name, target / name)


def is_disk_full(path: Path) -> bool:
    """Whether the disk that holds the path, or would hold it, has no room left."""
    folder = next(each for each in (path, *path.parents) if each.exists())
    disk = os.statvfs(folder)
    free = disk.f_bfree if os.geteuid() == 0 else disk.f_bavail
    return disk.f_blocks > 0 and free * disk.f_frsize < _NO_ROOM_BYTES  # Some mounts tell no size.


def make_read_only(root: Path) -> None:
    for folder, _, names in os.walk(root):
        for path in (*(os.path.join(folder, name) for name in names), folder):
            os.chmod(path, os.stat(path).st_mode & ~0o222)


def remove_tree(root: Path) -> None:
    """Removes a folder of amlio's own, also where it is read-only. Links are not followed."""
    if os.path.islink(root):
        root.unlink()
        return
    if not unmount_under(root):
        return  # Removing what is in a mount would remove the user's data.
    for folder, below, _ in os.walk(root):
        for path in (folder, *(os.path.join(folder, name) for name in below)):
            with suppress(OSError):
                if not os.path.islink(path):
                    os.chmod(path, 0o700)
    shutil.rmtree(root, ignore_errors=True)
