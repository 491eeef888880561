"""Publishes a job's `upload` outputs: all of them, or none."""

import os
from contextlib import ExitStack
from pathlib import Path

from amlio.backends.local.keeping import keep_versions_at
from amlio.backends.local.outputs import Placed
from amlio.diagnostics.reporter import Reporter
from amlio.storage.arrivals import move_in, staging_in
from amlio.storage.files import fetch_files
from amlio.storage.snapshots import everything
from amlio.storage.trees import Entry, File, LocalTree


class Publication(ExitStack):
    """Stages outputs and then moves them into place. Whatever is not published is removed."""

    def __init__(self, reporter: Reporter) -> None:
        super().__init__()
        self._reporter = reporter
        self._staged: list[tuple[Path, Path]] = []

    def stage(self, placed: Placed) -> None:
        """Copies an output to its destination's disk, while its links' targets still exist."""
        if not os.path.lexists(placed.written_at):
            return
        label, destination = f"output {placed.port.name}", placed.destination
        snapshot, source = everything(placed.written_at), LocalTree(placed.written_at)
        self._reporter.note_each(snapshot.skipped(label))
        folder = destination if placed.written_at.is_dir() else destination.parent
        files = {
            name or destination.name: File(source, Entry(name, size))
            for name, size in snapshot.files.items()
        }
        keep_versions_at([destination], self._reporter)
        staging = self.enter_context(staging_in(folder))
        with self._reporter.transfer(label, snapshot.size) as advance:
            fetch_files(files, staging, advance)
        self._staged.append((staging, folder))

    def publish(self) -> None:
        for staging, folder in self._staged:
            move_in(staging, folder, self._reporter, overwrite=True)
        self.close()
        for _, folder in self._staged:
            folder.mkdir(parents=True, exist_ok=True)  # An empty output exists too.
