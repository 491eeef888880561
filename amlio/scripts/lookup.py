"""Finds a module in the code folder, as Python would on the node."""

import posixpath
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from amlio.scripts.code import Code, joined
from amlio.scripts.session import CODE_ROOT, Session

Folders = Sequence[str | None]
"""Python's search path, within the code. None stands for folders that are not known."""


class Found(NamedTuple):
    """The result of looking up a dotted name."""

    files: list[str]
    """The files that the import runs: each package's `__init__.py`, and then the module."""
    folders: list[str]
    """Where the submodules of the last part that was found are. Empty if that is no package."""
    missing: list[str]
    """The parts of the name that were not found."""

    @property
    def is_local(self) -> bool:
        """Whether the module is surely the user's own.

        A folder without `__init__.py` is no proof, since an installed package of its name would
        win.
        """
        return bool(self.files)


def find(name: str, folders: Folders, code: Code) -> Found:
    """Looks for a dotted module name in these folders, part by part."""
    files, places = [], [each for each in folders if each is not None]
    parts = name.split(".") if name else []
    for index, part in enumerate(parts):
        stems = [joined(folder, part) for folder in places]
        candidates = chain.from_iterable(map(files_for, stems))
        file = next(filter(code.has_file, candidates), None)
        if file is not None:
            files.append(file)
            places = [posixpath.dirname(file)] if file.endswith("/__init__.py") else []
        elif bare := [stem for stem in stems if code.has_folder(stem)]:
            places = bare
        else:
            return Found(files, places, parts[index:])
    return Found(files, places, [])


def files_for(stem: str) -> tuple[str, str]:
    """The two files that can define a module, in the order in which Python tries them."""
    return f"{stem}/__init__.py", f"{stem}.py"


def entry_of(name: str, folders: Folders, code: Code) -> str | None:
    """The file that `python -m` runs."""
    found = find(name, folders, code)
    if found.folders and not found.missing:
        found = find("__main__", found.folders, code)
    return None if found.missing or not found.files else found.files[-1]


def search_path(first: str | None, session: Session) -> list[str | None]:
    """The script's folder or the working folder, and then those of PYTHONPATH."""
    value = session.variables.get("PYTHONPATH", "")
    if value is None:
        return [first, None]
    entries = value.split(":") if value else []  # An empty entry means the working folder.
    return [first, *(within_code(each, session.folder) for each in entries)]


def within_code(path: str, working_folder: str | None) -> str | None:
    """A path on the node as a path within the code, or None if it is unknown or unrelated.

    A path that leads above the code starts with `..`.
    """
    if path == CODE_ROOT or path.startswith(f"{CODE_ROOT}/"):
        return joined(".", path.removeprefix(CODE_ROOT).lstrip("/"))
    if path.startswith("/") or working_folder is None:
        return None
    return joined(working_folder, path)
