"""The files of a local job's default output, which Azure ML calls `artifacts`.

On Azure, one folder holds a job's logs, its ./outputs and what it logged with MLflow. A local job
has the last of these in MLflow's store, so the folders are put together when they are read.
"""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from amlio.backends.local.artifacts import SAVED_FOLDERS
from amlio.backends.local.jobs import JobFolder
from amlio.backends.local.run_links import RunLink
from amlio.diagnostics import AmlioError
from amlio.diagnostics.reporter import Reporter
from amlio.storage.files import files_of
from amlio.storage.snapshots import everything
from amlio.storage.trees import File, inside

LOG_FOLDERS = ("user_logs", "system_logs")


class Part(NamedTuple):
    """A file or folder of this machine that makes up some of a larger folder."""

    name: PurePosixPath
    """Where it lies in that folder. `.` if it is the whole."""
    path: Path


class JobArtifacts:
    def __init__(self, job: JobFolder) -> None:
        ran = job.origin()
        self.parts = [
            Part(PurePosixPath(name), ran.path / name) for name in (*LOG_FOLDERS, *SAVED_FOLDERS)
        ]
        self.unread: AmlioError | None = None
        """Why MLflow's artifacts are not among the parts."""
        try:
            link = RunLink.of(job.path)
            logged = link.artifact_folders() if link else []
            self.parts += [Part(PurePosixPath(name), folder) for name, folder in logged]
        except AmlioError as error:
            self.unread = error

    def at(self, path: str) -> list[Part]:
        """The parts of what lies at a path among the artifacts. Empty if nothing does."""
        wanted, found = PurePosixPath(path.strip("/")), []
        for name, folder in self.parts:
            if wanted.is_relative_to(name):
                found.append(Part(PurePosixPath(), inside(folder, str(wanted.relative_to(name)))))
            elif name.is_relative_to(wanted):
                found.append(Part(name.relative_to(wanted), folder))
        return [part for part in found if part.path.exists()]

    def names_in(self, path: str) -> list[str]:
        """The names of the files and folders that lie directly in a folder of the artifacts."""
        names = set()
        for part in self.at(path):
            if part.name.parts:
                names.add(part.name.parts[0])
            elif part.path.is_dir():
                names.update(entry.name for entry in part.path.iterdir())
        return sorted(names)


def files_in(parts: Sequence[Part], label: str, reporter: Reporter) -> dict[str, File]:
    """The files of all parts, by name. On a clash, the earlier part's file is taken."""
    files: dict[str, File] = {}
    folders: set[str] = set()
    skipped = []
    for part in parts:
        snapshot = everything(part.path)
        skipped += snapshot.skipped(str(label / part.name))
        for own_name, file in files_of(snapshot).items():
            name = part.name / own_name
            above = set(map(str, name.parents))
            if str(name) in files or str(name) in folders or not files.keys().isdisjoint(above):
                skipped.append(f"skipped {label / name} of {part.path}: its name is taken")
                continue
            files[str(name)] = file
            folders |= above
    reporter.note_each(skipped)
    return files
