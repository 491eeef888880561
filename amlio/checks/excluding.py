"""Decides which files and folders `validate` leaves out, by `--exclude` and by `[tool.amlio]`."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from amlio.diagnostics import InvalidJob, UsageError, shown
from amlio.spec.project import project_in
from amlio.system.ignoring import IgnoreRules, is_pattern


class _Patterns(NamedTuple):
    start: Path
    """The folder that a pattern with a slash starts from."""
    lines: tuple[str, ...]

    def match(self, path: Path, *, is_folder: bool) -> bool:
        if self.start not in path.parents:
            return False
        name = path.relative_to(self.start).as_posix()
        return _compiled(self.lines).ignore(f"{name}/" if is_folder else name)

    def within(self, folder: Path | None) -> "_Patterns":
        """The patterns without those that would exclude all of a folder that the user named."""
        if folder is None or self.start not in folder.parents:
            return self
        name = f"{folder.relative_to(self.start).as_posix()}/"
        others = [line for line in self.lines if not _compiled((line,)).ignore(name)]
        return self._replace(lines=tuple(others))


@cache
def _compiled(lines: tuple[str, ...]) -> IgnoreRules:
    return IgnoreRules(None, lines)


class Exclusions:
    """The exclusions of one run. It remembers what it has left out, so that this can be named."""

    def __init__(self, given: Sequence[str] = ()) -> None:
        """`given` are the values of `--exclude`. Each is a gitignore pattern, or a plain path."""
        self.left_out: dict[str, None] = {}
        self._given_paths = [_real(each) for each in given if os.path.exists(each)]
        for text in given:
            if not is_pattern(text) and not os.path.exists(text):
                fix = "write a path, or a pattern as in .gitignore"
                raise UsageError(f"--exclude cannot be {shown(text)}", fix)
        self._given_patterns = tuple(filter(is_pattern, given))
        self._given_by_start: dict[Path, _Patterns] = {}
        self._by_folder: dict[Path, list[_Patterns]] = {}

    def leave_out(self, path: Path, searched: Path | None = None) -> bool:
        """Whether a file or folder is excluded. `searched` is the named folder that led to it."""
        absolute = Path(os.path.abspath(path))
        searched = searched and Path(os.path.abspath(searched))
        is_folder = os.path.isdir(path)
        is_excluded = self._is_in_a_given_path(absolute, searched) or any(
            each.within(searched).match(absolute, is_folder=is_folder)
            for each in self._patterns_for(absolute, searched)
        )
        if is_excluded:
            self.left_out[f"{path}{os.sep}" if is_folder else str(path)] = None
        return is_excluded

    def _is_in_a_given_path(self, path: Path, searched: Path | None) -> bool:
        return any(
            _real(path).is_relative_to(given)
            for given in self._given_paths
            if not (searched and _real(searched).is_relative_to(given))
        )

    def _patterns_for(self, path: Path, searched: Path | None) -> list[_Patterns]:
        of_projects = self._of_projects(path.parent)
        if not self._given_patterns:
            return of_projects
        start = Path.cwd()
        if not path.is_relative_to(start):
            start = searched or path.parent
        if start not in self._given_by_start:
            lines = tuple(_seen_from(start, each) for each in self._given_patterns)
            self._given_by_start[start] = _Patterns(start, lines)
        return [self._given_by_start[start], *of_projects]

    def _of_projects(self, folder: Path) -> list[_Patterns]:
        """The patterns of each pyproject.toml in a folder or above it."""
        if folder not in self._by_folder:
            found = [] if folder == folder.parent else self._of_projects(folder.parent)
            with suppress(InvalidJob):  # The check of a file in this folder reports it.
                project = project_in(folder)
                if project and project.exclude:
                    found = [*found, _Patterns(folder, project.exclude)]
            self._by_folder[folder] = found
        return self._by_folder[folder]


def _seen_from(start: Path, pattern: str) -> str:
    """A pattern that is written like a path, such as `./runs/*.yml`, in gitignore's spelling."""
    path = pattern.removeprefix("!")
    if not path.startswith(("./", "../", "/")) or _real(start) not in _real(path).parents:
        return pattern
    negation = "!" if pattern.startswith("!") else ""
    only_folders = "/" if path.endswith("/") else ""
    return f"{negation}/{_real(path).relative_to(_real(start)).as_posix()}{only_folders}"


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))
