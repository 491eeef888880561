"""Which files of a local folder are left out when it is uploaded."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from amlio.system.home import amlio_home

# The SDK uploads these, and with them a repository's history and a developer's secrets.
_PRIVATE = (".git", ".env")
IGNORE_FILES = (".amlignore", ".gitignore")
NOT_IN_COMPONENTS = "never part of a component"


class IgnoreRules:
    """The patterns of one ignore file, as the SDK applies them. Without a file there are none."""

    def __init__(self, file: Path | None, more: Sequence[str] = ()) -> None:
        """`more` are patterns that do not come from a file."""
        from pathspec import GitIgnoreSpec, PathSpec

        self.lines = [*(patterns_in(file) if file else []), *more]
        self._spec = PathSpec(GitIgnoreSpec.from_lines(self.lines).patterns)  # The last match wins.
        # The SDK judges each file alone, so `!data/keep.txt` reaches into an ignored folder.
        self._reaches_in = any(line.startswith("!") for line in self.lines)

    def ignore(self, name: str) -> bool:
        """Whether the patterns exclude a relative name. A folder's name ends in /."""
        if name.endswith("/") and self._reaches_in:
            return False
        return self._spec.match_file(name)


class UploadFilter:
    """Decides which files of a folder are uploaded.

    As in the SDK, only the folder's own .amlignore counts or, without one, its .gitignore.
    """

    def __init__(self, root: Path, *, is_component: bool = False) -> None:
        from pathspec import GitIgnoreSpec

        self._is_component = is_component
        self._file = ignore_file_of(root)
        self._theirs = IgnoreRules(root / self._file if self._file else None)
        about_private = [line for line in self._theirs.lines if line.lstrip("!/") in _PRIVATE]
        self._private = GitIgnoreSpec.from_lines([*_PRIVATE, *about_private])
        home = amlio_home()
        self._home = os.path.relpath(home, root) + "/" if home.is_relative_to(root) else None

    def why_left_out(self, name: str) -> str | None:
        """Why a relative name is not uploaded, or None if it is. A folder's name ends in /."""
        if self._theirs.ignore(name):
            return self._file
        last_part = name.rstrip("/").rpartition("/")[2]
        if self._is_component and last_part == "__pycache__":
            return NOT_IN_COMPONENTS
        if last_part in _PRIVATE and self._private.match_file(name):
            return "private"
        return "amlio's own state" if name == self._home else None


def patterns_in(ignore_file: Path) -> list[str]:
    raw = ignore_file.read_bytes()
    text = raw.decode(json.detect_encoding(raw), "replace")
    return [line.rstrip() for line in text.splitlines() if is_pattern(line.rstrip())]


def ignore_file_of(root: Path) -> str | None:
    return next((name for name in IGNORE_FILES if os.path.isfile(root / name)), None)


def is_private(name: str) -> bool:
    return any(part in _PRIVATE for part in name.split("/"))


def is_pattern(line: str) -> bool:
    """Whether pathspec can read the line. It refuses half an escape, or the range `[z-a]`."""
    from pathspec import GitIgnoreSpec

    if "\\" not in line and "[" not in line:
        return line not in ("!", "/")
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True
