"""Which files of a local folder a job gets."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from amlio.system.ignoring import IGNORE_FILES, NOT_IN_COMPONENTS, UploadFilter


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
            each for each in self.left_out if each.why not in (*IGNORE_FILES, NOT_IN_COMPONENTS)
        ]

    def skipped(self, label: str) -> list[str]:
        """A line for each entry that is withheld, under a name for the root."""
        return [f"skipped {PurePosixPath(label, name)}: {why}" for name, why in self.withheld]


def everything(root: Path) -> Snapshot:
    """Every file that can be read to an end. A link to a folder that holds the root is a loop."""
    real = Path(os.path.realpath(root))
    return _snapshot(root, lambda name: None, {str(real), *map(str, real.parents)})


def for_upload(root: Path, *, is_component: bool = False) -> Snapshot:
    return filtered(root, UploadFilter(root, is_component=is_component).why_left_out)


def filtered(root: Path, why_left_out: Callable[[str], str | None]) -> Snapshot:
    """The files for which no reason is given. The name of a folder ends in /."""
    return _snapshot(root, why_left_out, {os.path.realpath(root)})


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
