"""Points a job at folders that hold just what is to be uploaded, and at copies of its files."""

import os
from itertools import count
from pathlib import Path
from typing import Any

from amlio.backends import Request
from amlio.backends.generated import generated_name, generated_path, write_generated
from amlio.backends.uploads import Definition, Upload, definition_at, whole_job
from amlio.compiler import Plan
from amlio.diagnostics import Route
from amlio.spec.local_paths import LocalPath, Role
from amlio.storage.files import copy_snapshot, link_snapshot
from amlio.storage.snapshots import Snapshot
from amlio.syntax.dump import dump_yaml
from amlio.syntax.trees import mapping_at, updated
from amlio.system.writing import write_atomically


def staged_job(request: Request, folder: Path) -> dict[Any, Any]:
    """The request's job with absolute paths. What must be made for them is put in `folder`."""
    staging = _Staging(request.plan, request.uploads, folder)
    write_generated(request.plan, staging.generated)
    job: dict[Any, Any] = updated(request.job, staging.absolute_paths(whole_job(request.plan)))
    return job


def _is_file_given_as_folder(holder: Definition, local: LocalPath, path: Path) -> bool:
    """Whether an input of the job file itself is a `uri_folder` whose path leads to a file."""
    if holder.route or local.role is not Role.DATA:
        return False
    port = mapping_at(holder.data, *local.route[:-1])
    return port.get("type", "uri_folder") == "uri_folder" and path.is_file()


class _Staging:
    def __init__(self, plan: Plan, uploads: list[Upload], folder: Path) -> None:
        self._plan, self._snapshots, self._folder = plan, dict(uploads), folder
        self.generated = folder / "generated"
        self._numbers = count()
        self._linked: dict[int, Path] = {}

    def absolute_paths(self, definition: Definition) -> dict[Route, Any]:
        changes = {}
        for local in definition.paths:
            if path := self._staged(definition, local):
                changes[local.route[len(definition.route) :]] = local.prefix + path.as_posix()
        return changes

    def _staged(self, holder: Definition, local: LocalPath) -> Path | None:
        """What the SDK is to read in place of a local path, or None to leave the path as it is."""
        inner = definition_at(self._plan, holder, local)
        if inner and self._withholds(inner):
            copy = self._new_folder() / Path(local.path).name
            text = dump_yaml(updated(inner.data, self.absolute_paths(inner)))
            write_atomically(copy, text.encode())
            return copy
        if generated_name(self._plan, local):
            return generated_path(local, self.generated)
        path = local.resolve(holder.base)
        if _is_file_given_as_folder(holder, local, path):
            return None  # The SDK refuses this with an absolute path, but not with a relative one.
        snapshot = self._snapshots.get(local.route)
        if snapshot and snapshot.left_out:
            if snapshot.root == path:
                return self._filtered(snapshot)
            # The SDK is to zip it, and would name each member by where its link leads.
            copy = copy_snapshot(snapshot, self._new_folder() / snapshot.root.name, lambda _: None)
            return copy.with_name(path.name)
        return path if snapshot or os.path.exists(path) else None

    def _withholds(self, definition: Definition) -> bool:
        """Whether the file names an upload from which amlio leaves out more than the SDK would."""
        depth = len(definition.route)
        return any(
            route[:depth] == definition.route and snapshot.withheld
            for route, snapshot in self._snapshots.items()
        )

    def _filtered(self, snapshot: Snapshot) -> Path:
        """A folder of links to just the snapshot's files. Steps that share code share it."""
        if id(snapshot) not in self._linked:
            self._linked[id(snapshot)] = self._new_folder() / snapshot.root.name
            link_snapshot(snapshot, self._linked[id(snapshot)])
        return self._linked[id(snapshot)]

    def _new_folder(self) -> Path:
        return self._folder / str(next(self._numbers))
