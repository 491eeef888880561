"""The code on disk that a process runs: the user's own modules, and the installed packages."""

import hashlib
import os
import sys
import sysconfig
import time
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import psutil

_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
_LIBRARIES = (Path(sysconfig.get_path("stdlib")), Path(__file__).parents[2])
_SCRIPTS = ("__main__", "__mp_main__")
_CLOCK_SLACK = 0.1  # A process's start and a file's time come from coarse clocks.


class _Import(NamedTuple):
    spec: object
    digest: str | None
    doubt: str | None
    """A random mark, if the file may have been edited between the import and the digest."""


_imports: dict[str, _Import] = {}
"""By file, as first seen: until a module is reloaded, later edits do not reach the process."""


@cache
def is_installed(file: str) -> bool:
    """Whether it belongs to Python, amlio or a package, and so changes only with their versions."""
    path = Path(file)
    if file.startswith("<frozen") or _PACKAGE_FOLDERS.intersection(path.parts):
        return True
    return any(path.is_relative_to(library) for library in _LIBRARIES)


def installed_packages() -> list[str]:
    """What changes with any upgrade or reinstall: Python's version, and each package's files."""
    folders = [entry for entry in sys.path if Path(entry).name in _PACKAGE_FOLDERS]
    records = {
        package.read_text("RECORD") or package.read_text("PKG-INFO") or ""
        for package in metadata.distributions(path=folders)
    }
    return [sys.version, *sorted(records)]


def imported_sources() -> dict[str, str | None]:
    """The digest of each of the user's modules that this process has imported, by its file."""
    seen = _users_imports(are_new_ones_fresh=True)
    return {as_imported(file): each.digest for file, each in seen.items()}


def doubtful_imports() -> list[str]:
    """Marks that no other process has, for modules that may be running an older text."""
    seen = _users_imports(are_new_ones_fresh=False)
    return sorted(each.doubt for each in seen.values() if each.doubt)


def changed_source(
    sources: Iterable[tuple[str, str | None]], *, in_this_process: bool
) -> str | None:
    """The first of these files whose text would differ in a run that starts now, or None."""
    loaded = imported_sources() if in_this_process else {}
    for file, digest in sources:
        places = (Path(entry, file) for entry in sys.path)
        on_disk = file_digest(next(filter(Path.exists, places), Path(file)))
        if digest != loaded.get(file, on_disk):
            return file
    return None


def file_digest(file: Path) -> str | None:
    try:
        return hashlib.sha256(file.read_bytes()).hexdigest()
    except OSError:
        return None


def _users_imports(*, are_new_ones_fresh: bool) -> dict[str, _Import]:
    """The user's modules that this process has imported, by file.

    The running script is left out: a fingerprint has all of it that the functions can reach.
    """
    found = {}
    for name, module in list(sys.modules.items()):
        if not issubclass(type(module), ModuleType):  # Some only pose as modules.
            continue
        attributes = ModuleType.__getattribute__(module, "__dict__")  # Wakes no lazy module.
        file, spec = attributes.get("__file__"), attributes.get("__spec__")
        if name in _SCRIPTS or not isinstance(file, str) or is_installed(file):
            continue
        if file not in _imports or _imports[file].spec is not spec:
            is_doubtful = not are_new_ones_fresh and _is_newer_than_this_process(file)
            doubt = os.urandom(8).hex() if is_doubtful else None
            _imports[file] = _Import(spec, file_digest(Path(file)), doubt)
        found[file] = _imports[file]
    return found


def _is_newer_than_this_process(file: str) -> bool:
    try:
        return os.path.getmtime(file) > _start_of_this_process() + _CLOCK_SLACK
    except OSError:
        return False


def _start_of_this_process() -> float:
    start = psutil.Process().create_time()
    if sys.platform == "linux":
        # There psutil counts from the time of the boot, which it knows only to the whole second.
        start += time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) - psutil.boot_time()
    return start


def as_imported(file: str) -> str:
    """A file's path relative to the import path, since a restarted job's folder may differ."""
    path = Path(file)
    entries = (Path(entry).absolute() for entry in sys.path)
    names = [str(path.relative_to(entry)) for entry in entries if path.is_relative_to(entry)]
    return min(names, key=len, default=file)
