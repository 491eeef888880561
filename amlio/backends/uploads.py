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
    """Into other files too, as if each stood where it is named."""
    snapshot: Snapshot


class Definition(NamedTuple):
    """The job, or a component, step or environment that has a file of its own."""

    route: Route
    data: dict[Any, Any]
    base: Path
    files_above: tuple[Path, ...] = ()

    @property
    def paths(self) -> list[LocalPath]:
        if self.route[-1:] == ("environment",) and self.route[-2:-1] != ("jobs",):
            return list(local_paths({"environment": self.data}, self.route[:-1]))
        return list(local_paths(self.data, self.route))


def whole_job(plan: Plan) -> Definition:
    return Definition((), plan.data, plan.base)


def definition_at(plan: Plan, holder: Definition, local: LocalPath) -> Definition | None:
    """None unless the path names such a file. One that cannot be read is left to the SDK."""
    if local.role is not Role.DEFINITION or local.route[-1] == "conda_file":
        return None
    if name := generated_name(plan, local):
        copy = plan.generated[name]
        return (
            Definition(local.route, copy.definition, plan.base)
            if isinstance(copy, ComponentCopy)
            else None
        )
    if (file := local.resolve(holder.base)) in holder.files_above:
        return None
    try:
        return Definition(
            local.route, load_document(file).data, file.parent, (*holder.files_above, file)
        )
    except InvalidJob:
        return None


def uploads(plan: Plan, *roles: Role) -> list[Upload]:
    listed = cache(for_upload)  # Many steps may share one component.

    def those_of(definition: Definition) -> Iterator[Upload]:
        for local in definition.paths:
            if inner := definition_at(plan, definition, local):
                yield from those_of(inner)
            elif local.role in roles and not generated_name(plan, local):
                root = _folder_of(local, definition.base)
                is_component = local.route[0] in ("jobs", "component") and local.role in (
                    Role.CODE,
                    Role.INCLUDE,
                )
                if os.path.exists(root) or definition.route == ():
                    yield Upload(local.route, listed(root, is_component=is_component))

    found = list(those_of(whole_job(plan)))
    for name, files in table_files(plan).items():
        found.append(Upload(("inputs", name, "paths"), files))
    return found


def _folder_of(local: LocalPath, base: Path) -> Path:
    """To the SDK, an include called `lib.zip` that does not exist is the folder `lib`, zipped."""
    path = local.resolve(base)
    is_zipped = local.role is Role.INCLUDE and path.suffix == ".zip" and not path.exists()
    return path.with_suffix("") if is_zipped else path
