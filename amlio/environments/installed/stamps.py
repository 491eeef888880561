"""Digests that change when an environment does. They read sizes and times, and no content."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlparse

from amlio.environments.installed.interpreters import Interpreter, ask
from amlio.system.home import amlio_home

# setuptools keeps the folders of an editable package in a module of its own, and not in sys.path.
_WHAT_IT_IMPORTS = """
import json
finders = [each for name, each in list(sys.modules.items()) if name.startswith("__editable__")]
mapped = [path for each in finders for path in getattr(each, "MAPPING", {}).values()]
print(json.dumps([sys.version, sys.path + mapped]))
"""
_FOLDERS_OF_PACKAGES = ("site-packages", "dist-packages")
_MODULES = (".py", ".so")
_SELDOM_READ = ("tests", "include")  # They hold a third of the files of many environments.
_DEEPEST_NAMESPACE = 3


def stamp_of_installed(interpreter: Interpreter, variables: Mapping[str, str]) -> str:
    """A digest of its packages, and of the sources that editable installs and PYTHONPATH add."""
    version, search_path = ask(interpreter.program, _WHAT_IT_IMPORTS, variables)
    places = [Path(each) for each in search_path]
    sites = [each for each in places if each.name in _FOLDERS_OF_PACKAGES]
    sources = [each for each in places if each not in sites and not _is_standard_library(each)]
    for project in _editable_projects(sites):
        if not any(each.is_relative_to(project) for each in sources):
            sources.append(project)
    lines = [str(interpreter.program), version, *search_path]
    for folder in (*sites, interpreter.prefix / "conda-meta"):
        lines += map(_installed_line, _entries(folder))
    for source in sources:
        if source.is_file():
            lines.append(_line(source))
        else:
            lines += _importable(str(source), depth=0, is_in_package=False)
    return digest(lines)


def stamp_of_files(folders: Iterable[Path]) -> str:
    """A digest of every file in some folders that may change what a job does."""
    return digest(line for folder in folders for line in _every_file(str(folder)))


def digest(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode(errors="surrogateescape")).hexdigest()


def _is_standard_library(place: Path) -> bool:
    return place.name == "lib-dynload" or (place / "os.py").exists()


def _editable_projects(sites: list[Path]) -> Iterator[Path]:
    for entry in (entry for site in sites for entry in _entries(site)):
        if entry.name.endswith(".dist-info"):
            with suppress(OSError, ValueError, LookupError, TypeError):
                origin = json.loads(Path(entry, "direct_url.json").read_bytes())
                if origin["dir_info"]["editable"]:
                    yield Path(unquote(urlparse(origin["url"]).path))


def _installed_line(entry: os.DirEntry[str]) -> str:
    """An entry's line. A package's folder gives only its name: a first import changes its time."""
    is_record = entry.name.endswith((".dist-info", ".egg-info"))
    return _line(entry) if is_record or not entry.is_dir() else entry.name


def _importable(folder: str, depth: int, is_in_package: bool) -> Iterator[str]:
    """Modules, and all the files of packages. `depth` counts the folders above that had none."""
    entries = _entries(folder)
    names = {entry.name for entry in entries}
    if "pyvenv.cfg" in names or "conda-meta" in names or folder == str(amlio_home()):
        return
    is_in_package = is_in_package or "__init__.py" in names
    has_modules = is_in_package or any(name.endswith(_MODULES) for name in names)
    depth = 0 if has_modules else depth + 1
    for entry in entries:
        if not entry.is_dir():
            if is_in_package or entry.name.endswith(_MODULES):
                yield _line(entry)
        elif depth <= _DEEPEST_NAMESPACE and (is_in_package or entry.name.isidentifier()):
            leads_back = entry.is_symlink() and _holds(entry.path, folder)
            if not leads_back and entry.name != "tests":
                yield from _importable(entry.path, depth, is_in_package)


def _holds(outer: str, inner: str) -> bool:
    return Path(inner).resolve().is_relative_to(Path(outer).resolve())


def _every_file(folder: str) -> Iterator[str]:
    for entry in _entries(folder):
        if not entry.is_dir(follow_symlinks=False):
            yield _line(entry)
        elif entry.name not in _SELDOM_READ:
            yield from _every_file(entry.path)


def _entries(folder: str | Path) -> list[os.DirEntry[str]]:
    """A folder's entries by name, without the bytecode that Python writes as it runs."""
    try:
        with os.scandir(folder) as listing:
            entries = [each for each in listing if each.name != "__pycache__"]
    except OSError:
        return []
    return sorted(entries, key=lambda each: each.name)


def _line(file: os.DirEntry[str] | Path) -> str:
    try:
        status = file.stat()
    except OSError:
        return os.fspath(file)  # A link that leads nowhere.
    return f"{os.fspath(file)} {status.st_size} {status.st_mtime_ns}"
