"""Keeps built environments under $AMLIO_HOME, and shares them between jobs.

environments/KEY/        for one blueprint; locked while a build is chosen or made
environments/KEY/BUILD/  locked, shared, by each job that runs in it
environments/downloads/  locked, shared, by each build under way
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from amlio.environments.building.blueprints import Blueprint
from amlio.environments.building.builds import RECORD, Build
from amlio.environments.building.locks import LOCK, Busy, locked
from amlio.environments.building.progress import BuildFailed, Progress
from amlio.environments.solving.answers import NoAnswer
from amlio.system.home import amlio_home
from amlio.system.writing import write_atomically

DOWNLOADS = "downloads"
LAST_USE = "last-use"
_EDITION = "edition"


def cache_folder() -> Path:
    return amlio_home() / "environments"


@contextmanager
def built(blueprint: Blueprint, progress: Progress) -> Iterator[Build]:
    """Gives the build from the cache, or builds it. It cannot be freed until the block ends."""
    folder = cache_folder() / blueprint.key
    with ExitStack() as in_use:
        with locked(folder, wait=progress.pause):
            (folder / LAST_USE).touch()
            build = next((each for each in builds_in(folder) if each.load()), None)
            if build is None:
                build = _built_anew(blueprint, folder, progress)
            in_use.enter_context(locked(build.folder, shared=True, wait=progress.pause))
        yield build


def edition_of(blueprint: Blueprint) -> str:
    """A token that stays the same until a build gives other packages, or the cache is freed.

    It can be had before the first build, which then takes it over.
    """
    path = cache_folder() / blueprint.key / _EDITION
    with suppress(FileExistsError):
        if not path.exists():
            write_atomically(path, _edition(None), replace=False)
    return path.read_text().partition("\n")[0]


def builds_in(folder: Path) -> list[Build]:
    return [Build(each) for each in sorted(folder.iterdir()) if each.is_dir()]


def discard(folder: Path) -> bool:
    """Removes a build or the downloads, unless it is in use."""
    try:
        with locked(folder):
            empty(folder)
    except Busy:
        return False
    return True


def empty(folder: Path) -> None:
    """Removes a folder whose lock the caller holds."""
    (folder / RECORD).unlink(missing_ok=True)  # First, so that no half of a build is ever used.
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        elif path.name != LOCK:
            path.unlink(missing_ok=True)
    (folder / LOCK).unlink()
    with suppress(OSError):  # Another run may have come for it meanwhile.
        folder.rmdir()


def _built_anew(blueprint: Blueprint, folder: Path, progress: Progress) -> Build:
    earlier = builds_in(folder)
    if any(each.is_finished for each in earlier):
        progress.say("the environment has changed since it was built, as by a job's `pip install`")
    for each in earlier:
        discard(each.folder)
    progress.say(f"building the environment of {blueprint.source}")
    build, downloads = Build(folder / os.urandom(4).hex()), cache_folder() / DOWNLOADS
    try:
        build.folder.mkdir()
        with locked(downloads, shared=True, wait=progress.pause):
            (downloads / LAST_USE).touch()
            build.make(blueprint, downloads, progress)
        _note_edition(folder / _EDITION, build.packages())
        build.finish()
    except (BuildFailed, NoAnswer, OSError) as error:
        reason = error.message if isinstance(error, BuildFailed) else str(error)
        message = f"the environment of {blueprint.source} cannot be built: {reason}"
        progress.log(f"amlio: {message}")
        raise BuildFailed(message) from error
    finally:
        if not build.is_finished:
            discard(build.folder)
        if not builds_in(folder):
            empty(folder)
    progress.say(f"built it in {progress.seconds:.1f} s")
    return build


def _edition(packages: list[str] | None, token: str = "") -> bytes:
    return f"{token or os.urandom(16).hex()}\n{json.dumps(packages)}".encode()


def _note_edition(path: Path, packages: list[str]) -> None:
    """Records a build's packages, under a new token if they differ from the last build's."""
    recorded = path.read_text() if path.exists() else ""
    token, _, earlier = recorded.partition("\n")
    is_the_same = earlier in (json.dumps(None), json.dumps(packages))
    write_atomically(path, _edition(packages, token if is_the_same else ""))
