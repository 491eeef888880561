"""Frees the built environments that no job is using, and the downloads behind them."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from amlio.environments.building.cache import DOWNLOADS, LAST_USE, builds_in, cache_folder, empty
from amlio.environments.building.locks import Busy, locked
from amlio.system.sizes import folder_size


class Cached(NamedTuple):
    folder: Path
    bytes: int
    is_in_use: bool

    @property
    def is_environment(self) -> bool:
        return self.folder.name != DOWNLOADS


def cached_for(seconds: float) -> list[Cached]:
    """The folders that no job has asked for in so long. A shared file's size counts once."""
    found: list[Cached] = []
    counted: set[int] = set()
    for folder in sorted(path for path in cache_folder().glob("*") if path.is_dir()):
        if time.time() - _last_use(folder) >= seconds:
            try:
                with _all_locked(folder):
                    pass
                found.append(Cached(folder, folder_size(folder, counted), is_in_use=False))
            except Busy:
                found.append(Cached(folder, 0, is_in_use=True))
    return found


def free(cached: Cached) -> bool:
    """Removes the folder. Returns False if a job has begun to use it meanwhile."""
    try:
        with _all_locked(cached.folder):
            empty(cached.folder)
    except Busy:
        return False
    return True


def _all_locked(folder: Path) -> ExitStack:
    with ExitStack() as locks:
        locks.enter_context(locked(folder))
        if folder.name != DOWNLOADS:
            for build in builds_in(folder):
                locks.enter_context(locked(build.folder))
        return locks.pop_all()


def _last_use(folder: Path) -> float:
    try:
        return (folder / LAST_USE).stat().st_mtime
    except OSError:
        return 0
