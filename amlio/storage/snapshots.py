"""Which files of a local folder a job gets."""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from amlio.system.home import amlio_home

# The SDK uploads these, and with them a repository's history and a developer's secrets.
_PRIVATE = (".git", ".env")
IGNORE_FILES = (".amlignore", ".gitignore")
_NOT_IN_COMPONENTS = "never part of a component"


class LeftOut(NamedTuple):
    name: str
    """Relative, and ending in / for a whole folder."""
    why: str


class Snapshot(NamedTuple):
    root: Path
    files: dict[str, int]
    """Sizes by relative name. If the root is a file, its name here is empty."""
    left_out: list[LeftOut]

    @property
    def size(self) -> int:
        return sum(self.files.values())

    @property
    def withheld(self) -> list[LeftOut]:
        """What amlio leaves out although the SDK would try to upload it."""
        return [
            each for each in self.left_out if each.why not in (*IGNORE_FILES, _NOT_IN_COMPONENTS)
        ]

    def skipped(self, label: str) -> list[str]:
        """A line for each entry that is withheld, under a name for the root."""
        return [f"skipped {PurePosixPath(label, name)}: {why}" for name, why in self.withheld]


def everything(root: Path) -> Snapshot:
    """Every file that can be read to an end. A link to a folder that holds the root is a loop."""
    real = Path(os.path.realpath(root))
    return _snapshot(root, lambda name: None, {str(real), *map(str, real.parents)})


def for_upload(root: Path, *, is_component: bool = False) -> Snapshot:
    """The files to upload.

    As in the SDK, only the folder's own .amlignore counts or, without one, its .gitignore.
    """
    from pathspec import GitIgnoreSpec, PathSpec

    ignore_file = next((name for name in IGNORE_FILES if os.path.isfile(root / name)), None)
    raw = (root / ignore_file).read_bytes() if ignore_file else b""
    text = raw.decode(json.detect_encoding(raw), "replace")
    lines = [line.rstrip() for line in text.splitlines() if _is_pattern(line.rstrip())]
    theirs = PathSpec(GitIgnoreSpec.from_lines(lines).patterns)  # The last match wins.
    about_private = [line for line in lines if line.lstrip("!/") in _PRIVATE]
    private = GitIgnoreSpec.from_lines([*_PRIVATE, *about_private])
    # The SDK judges each file alone, so `!data/keep.txt` reaches into an ignored folder.
    reaches_in = any(line.startswith("!") for line in lines)
    home = os.path.relpath(amlio_home(), root) + "/" if amlio_home().is_relative_to(root) else None

    def why_left_out(name: str) -> str | None:
        if not (name.endswith("/") and reaches_in) and theirs.match_file(name):
            return ignore_file
        last_part = name.rstrip("/").rpartition("/")[2]
        if is_component and last_part == "__pycache__":
            return _NOT_IN_COMPONENTS
        if last_part in _PRIVATE and private.match_file(name):
            return "private"
        return "amlio's own state" if name == home else None

    return _snapshot(root, why_left_out, {os.path.realpath(root)})


def is_private(name: str) -> bool:
    return any(part in _PRIVATE for part in name.split("/"))


def _is_pattern(line: str) -> bool:
    """False for the lines that pathspec refuses, such as one that ends in half an escape."""
    backslashes = len(line) - len(line.rstrip("\\"))
    return line not in ("!", "/") and backslashes % 2 == 0


def _snapshot(root: Path, why_left_out: Callable[[str], str | None], above: set[str]) -> Snapshot:
    if root.is_file():
        return Snapshot(root, {"": root.stat().st_size}, [])
    if os.path.lexists(root) and not root.is_dir():
        return Snapshot(root, {}, [LeftOut("", _why_no_file(root))])
    snapshot = Snapshot(root, {}, [])
    for name, outcome in _walk(root, "", why_left_out, above):
        if isinstance(outcome, int):
            snapshot.files[name] = outcome
        else:
            snapshot.left_out.append(LeftOut(name, outcome))
    return snapshot


def _walk(
    folder: Path, prefix: str, why_left_out: Callable[[str], str | None], above: set[str]
) -> Iterator[tuple[str, int | str]]:
    """Each file with its size, or the reason why it is left out. Links are followed."""
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
        name = f"{prefix}{entry.name}/" if is_folder else prefix + entry.name
        if why := why_left_out(name):
            yield name, why
        elif not is_folder and os.path.isfile(entry):
            yield name, entry.stat().st_size
        elif not is_folder:
            yield name, _why_no_file(Path(entry))
        elif (real := os.path.realpath(entry)) in above:
            yield name, "a link that loops"
        else:
            yield from _walk(Path(entry), name, why_left_out, above | {real})


def _why_no_file(path: Path) -> str:
    return "not a regular file" if os.path.exists(path) else "a link that leads nowhere"
