"""The code on disk that a process runs: the user's own modules, and the installed packages."""

import hashlib
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path
from types import ModuleType

_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
_LIBRARIES = (Path(sysconfig.get_path("stdlib")), Path(__file__).parents[2])
_SCRIPTS = ("__main__", "__mp_main__")

_first_seen: dict[str, tuple[object, str | None]] = {}
"""For each module's file, the spec that it was imported with, and the digest that it had."""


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
    """The digest of each of the user's modules that this process has imported, by its file.

    The running script is left out: a fingerprint has all of it that the functions can reach.
    """
    sources = {}
    for name, module in list(sys.modules.items()):
        if not issubclass(type(module), ModuleType):  # Some only pose as modules.
            continue
        attributes = ModuleType.__getattribute__(module, "__dict__")  # Wakes no lazy module.
        file, spec = attributes.get("__file__"), attributes.get("__spec__")
        if name in _SCRIPTS or not isinstance(file, str) or is_installed(file):
            continue
        # Until a module is reloaded, the process runs what the file held before any edit.
        if file not in _first_seen or _first_seen[file][0] is not spec:
            _first_seen[file] = spec, file_digest(Path(file))
        sources[_as_imported(file)] = _first_seen[file][1]
    return sources


def changed_source(sources: Iterable[tuple[str, str | None]]) -> str | None:
    """The first of `imported_sources()` that an import would not find the same now."""
    for file, digest in sources:
        places = (Path(entry, file) for entry in sys.path)
        if digest != file_digest(next(filter(Path.exists, places), Path(file))):
            return file
    return None


def file_digest(file: Path) -> str | None:
    try:
        return hashlib.sha256(file.read_bytes()).hexdigest()
    except OSError:
        return None


def _as_imported(file: str) -> str:
    """Relative to the import path, since a job that is restarted may be in another folder."""
    path = Path(file)
    entries = (Path(entry).absolute() for entry in sys.path)
    names = [str(path.relative_to(entry)) for entry in entries if path.is_relative_to(entry)]
    return min(names, key=len, default=file)
