"""One error, with what is known of the job that it ended."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from amlio.advise.diagnose import package_lists
from amlio.advise.diagnose.errors import Error, Frame
from amlio.backends.outline import Outline
from amlio.diagnostics import printable

_LIBRARY_FILE = re.compile(r"(?:site|dist)-packages[/\\](?P<package>\w+)|/lib/python3|^<frozen")
_WORKING_FOLDER = re.compile(r".*/(?:exe/wd|wd|scratch/node\d+)/")
"""Where the job's code is, on Azure and in a local run."""
_DEEPEST, _MOST_FOLDERS = 3, 2000


@dataclass(frozen=True)
class Situation:
    error: Error | None
    outline: Outline | None
    """None if nothing is known of the job."""
    used_local_python: bool = False
    groups: dict[str, str] = field(default_factory=dict)
    """What the signature's pattern picked out, without secrets."""

    @property
    def job(self) -> Outline:
        return self.outline or Outline()

    @cached_property
    def own_frames(self) -> list[Frame]:
        frames = self.error.frames if self.error else []
        return [frame for frame in frames if not _LIBRARY_FILE.search(frame.file)]

    @property
    def script(self) -> str | None:
        """The file that was run, from the code's folder."""
        script = in_code(self.own_frames[0].file) if self.own_frames else ""
        return script if script.endswith(".py") and not script.startswith("/") else None

    @property
    def importing_library(self) -> str | None:
        """The installed package in which the error came up, if it did in one."""
        frames = self.error.frames if self.error else []
        for frame in reversed(frames):
            library = _LIBRARY_FILE.search(frame.file)
            if library is None and frame.file.startswith("/"):
                break
            if library and library["package"]:
                return library["package"]
        return None

    def line_that_lists(self, requirement: str) -> str | None:
        """The `FILE:LINE` where the job's environment asks for a package, if it does."""
        at = package_lists.place_of(requirement, self.outline) if self.outline else None
        return f"{nearby(os.path.abspath(at.file))}:{at.line}" if at else None

    def find_in_code(self, *names: str) -> str | None:
        """The path from the code's folder of the shallowest file or folder with such a name."""
        folders = [Path(self.job.code)] if self.job.code else []
        for folder in folders:
            try:
                entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
            except OSError:
                continue
            for entry in entries:
                path = Path(entry.path).relative_to(folders[0])
                if entry.name in names:
                    return path.as_posix()
                has_room = len(folders) < _MOST_FOLDERS and len(path.parts) < _DEEPEST
                if has_room and entry.name[0] != "." and entry.is_dir(follow_symlinks=False):
                    folders.append(Path(entry.path))
        return None


def in_code(path: str) -> str:
    """A path on the node, from the code's folder if it lies there."""
    return _WORKING_FOLDER.sub("", path).removeprefix("./")


def nearby(path: str) -> str:
    """A path on this machine, as short as it can be written."""
    here = Path.cwd()
    return printable(str(Path(path).relative_to(here)) if Path(path).is_relative_to(here) else path)
