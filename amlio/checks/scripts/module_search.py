"""Looks for a module outside Python's path, and tells whether it may be installed."""

import os
from itertools import islice

from amlio.environments.contents import Contents
from amlio.environments.modules import package_for
from amlio.scripts.code import Code
from amlio.scripts.lookup import files_for, find
from amlio.scripts.standard_library import is_standard

IGNORED_FIX = (
    "remove its pattern from that file; an .amlignore in the code folder replaces .gitignore"
)
_PARENTS = ("..", "../..", "../../..")
_MOST_FOLDERS = 200


def may_be_installed(name: str, contents: Contents) -> bool:
    """Whether there is a sign that the job's Python has a module that is not on the code's path."""
    if is_standard(name.partition(".")[0]):
        return True
    if contents.copies_code or sets_the_path(contents):
        return True
    return contents.requirement(package_for(name)) is not None


def sets_the_path(contents: Contents) -> bool:
    """Whether the environment may add folders to Python's path."""
    names = {*contents.variables}
    for file in contents.installs.conda_files:
        if isinstance(file.data, dict) and isinstance(file.data.get("variables"), dict):
            names |= file.data["variables"].keys()
    return not names.isdisjoint(("PYTHONPATH", "BASH_ENV"))


def in_another_case(name: str, folders: list[str | None], code: Code) -> str | None:
    """The name of a local module that differs from this one only in its capitals."""
    for spelling in (name.lower(), name.capitalize(), name.upper()):
        if spelling != name and find(spelling, folders, code).is_local:
            return spelling
    return None


def deeper_in_code(name: str, code: Code) -> str | None:
    """The folder, one or two levels into the code, from which the module could be imported."""
    nearest = _subfolders(code, ".")
    below = (inner for folder in nearest for inner in _subfolders(code, folder))
    for folder in (*nearest, *islice(below, _MOST_FOLDERS)):
        found = find(name, [folder], code)
        if found.is_local and not found.missing:
            return folder
    return None


def _subfolders(code: Code, folder: str) -> list[str]:
    if code.root is None:
        return []
    try:
        with os.scandir(f"{code.root}/{folder}") as entries:
            names = sorted(each.name for each in entries if each.is_dir() and each.name[0] != ".")
    except OSError:
        return []
    return [name if folder == "." else f"{folder}/{name}" for name in names[:_MOST_FOLDERS]]


def above_code(name: str, code: Code, searched: list[str]) -> tuple[str, str] | None:
    """The module's file on this machine, if it is just outside the code, and its top folder.

    `searched` are folders of Python's path that lead out of the code.
    """
    if code.root is None:
        return None
    stem = name.replace(".", "/")
    for folder in (*searched, *_PARENTS):
        for path in files_for(f"{code.root}/{folder}/{stem}"):
            if os.path.isfile(path):
                return os.path.normpath(path), f"{code.root}/{folder}"
    return None


def is_installable(folder: str) -> bool:
    """Whether an image may have been built with what is in it."""
    return any(os.path.isfile(f"{folder}/{name}") for name in ("pyproject.toml", "setup.py"))
