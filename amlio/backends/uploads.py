"""Finds all that the SDK would upload for a job: also what its component files point to."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from amlio.backends.generated import generated_name, table_files
from amlio.compiler import Plan
from amlio.compiler.generated import ComponentCopy
from amlio.diagnostics import InvalidJob, Route
from amlio.spec.local_paths import LocalPath, Role, local_paths
from amlio.storage.snapshots import Snapshot, for_upload
from amlio.syntax.document import load_document


class Upload(NamedTuple):
    route: Route
    """Its key. The route goes on into included files, as if each stood where it is named."""
    snapshot: Snapshot


class Definition(NamedTuple):
    """The job, or a component, step or environment that has a file of its own."""

    route: Route
    data: dict[Any, Any]
    base: Path
    files_above: tuple[Path, ...] = ()
    """The files that led to this one, so that a cycle of them ends."""

    @property
    def paths(self) -> list[LocalPath]:
        is_a_step = self.route[-2:-1] == ("jobs",)  # A step may be called `environment` too.
        if self.route[-1:] == ("environment",) and not is_a_step:
            return list(local_paths({"environment": self.data}, self.route[:-1]))
        return list(local_paths(self.data, self.route))


def whole_job(plan: Plan) -> Definition:
    return Definition((), plan.data, plan.base)


def definition_at(plan: Plan, holder: Definition, local: LocalPath) -> Definition | None:
    """The component, step or environment in the file that the path names, or None.

    A file that cannot be read gives None too, and is left for the SDK to report.
    """
    if local.role is not Role.DEFINITION or local.route[-1] == "conda_file":
        return None
    if name := generated_name(plan, local):
        copy = plan.generated[name]
        if not isinstance(copy, ComponentCopy):
            return None
        return Definition(local.route, copy.definition, plan.base)
    if (file := local.resolve(holder.base)) in holder.files_above:
        return None
    try:
        data = load_document(file).data
    except InvalidJob:
        return None
    return Definition(local.route, data, file.parent, (*holder.files_above, file))


def uploads(plan: Plan, *roles: Role) -> list[Upload]:
    """The files to upload for each local path that has one of the roles."""
    listed = cache(for_upload)  # Many steps may share one component.

    def those_of(definition: Definition) -> Iterator[Upload]:
        for local in definition.paths:
            if inner := definition_at(plan, definition, local):
                yield from those_of(inner)
            elif local.role in roles and not generated_name(plan, local):
                root = _folder_of(local, definition.base)
                if os.path.exists(root) or definition.route == ():
                    yield Upload(local.route, listed(root, is_component=_is_of_a_component(local)))

    found = list(those_of(whole_job(plan)))
    for name, files in table_files(plan).items():
        found.append(Upload(("inputs", name, "paths"), files))
    return found


def _is_of_a_component(local: LocalPath) -> bool:
    is_in_a_pipeline = local.route[0] in ("jobs", "component")
    return is_in_a_pipeline and local.role in (Role.CODE, Role.INCLUDE)


def _folder_of(local: LocalPath, base: Path) -> Path:
    """What is uploaded for a path. For a missing include `lib.zip`, the SDK zips `lib`."""
    path = local.resolve(base)
    is_zipped = local.role is Role.INCLUDE and path.suffix == ".zip" and not path.exists()
    return path.with_suffix("") if is_zipped else path
