"""Puts a Plan on disk, with its paths made right for where it then stands."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from amlio.compiler.plan import Plan
from amlio.compiler.tables import FILES_FOLDER, LOCAL_FOLDER
from amlio.diagnostics import AmlioError, Route, shown
from amlio.home import amlio_home
from amlio.spec.dump import dump_yaml
from amlio.spec.local_paths import AUTOML_DATA, LocalPath
from amlio.spec.trees import updated
from amlio.storage.files import link_snapshot, remove_tree
from amlio.storage.snapshots import LeftOut, Snapshot, is_private
from amlio.storage.tables import select, table_entries
from amlio.writing import write_atomically


def own_paths(plan: Plan) -> list[LocalPath]:
    """The local paths that are the user's, not those of generated folders."""
    generated = {("inputs", name, "path") for name in plan.generated}
    return [local for local in plan.job.local_paths if local.route not in generated]


def with_generated_at(plan: Plan, folders: Mapping[str, Path]) -> dict[Any, Any]:
    changes: dict[Route, Any] = {
        ("inputs", name, "path"): folder.as_posix() for name, folder in folders.items()
    }
    data: dict[Any, Any] = updated(plan.data, changes)
    return data


def local_files(plan: Plan, name: str) -> Snapshot | None:
    """The user's files that must travel with a generated MLTable."""
    texts, root = plan.generated[name]
    if root is None:
        return None
    entries = [e for e in table_entries(yaml.safe_load(texts["MLTable"])) if e[1].startswith("./")]
    try:
        selected = select(entries, lambda text: root / Path(text).relative_to(LOCAL_FOLDER))
    except AmlioError as error:
        raise plan.refuse(
            ("inputs", name, "paths"), "missing-file", error.message, error.hint
        ) from error
    sizes = {Path(path).relative_to(root).as_posix(): f.entry.size for path, f in selected.items()}
    # An earlier --out may lie inside a selected folder.
    sizes = {path: size for path, size in sizes.items() if FILES_FOLDER not in path.split("/")}
    private = set(filter(is_private, sizes))
    kept = {path: size for path, size in sizes.items() if path not in private}
    return Snapshot(root, kept, [LeftOut(path, "private") for path in sorted(private)])


def write_generated(plan: Plan, root: Path) -> dict[str, Path]:
    """Writes each generated folder under `root`, and returns them by input."""
    selections = {name: local_files(plan, name) for name in plan.generated}
    for name, folder in plan.generated.items():
        for relative, text in folder.texts.items():
            write_atomically(root / name / relative, text.encode())
        if snapshot := selections[name]:
            remove_tree(root / name / LOCAL_FOLDER)
            link_snapshot(snapshot, root / name / LOCAL_FOLDER)
    return {name: root / name for name in plan.generated}


def cache_generated(plan: Plan) -> dict[str, Path]:
    """For a job that has no folder of its own: under $AMLIO_HOME, by content."""
    if not plan.generated:
        return {}
    from hashlib import sha256

    digest = sha256(repr(plan.generated).encode()).hexdigest()[:16]
    return write_generated(plan, amlio_home() / "generated" / digest)


def export(plan: Plan, folder: Path) -> Path:
    """Writes FOLDER/job.yml and its generated files. Code and data stay where they are."""
    target, source = folder / "job.yml", plan.source.document.text
    if source and target.exists() and target.samefile(source.name):
        raise AmlioError(
            f"this would overwrite {shown(target)}, the job itself", "use another --out"
        )
    here = Path(os.path.realpath(folder))
    changes = {
        local.route: local.prefix + _seen_from(here, local, plan.base)
        for local in own_paths(plan)
        if not os.path.isabs(local.path)
    }
    write_generated(plan, folder / FILES_FOLDER)
    write_atomically(target, dump_yaml(updated(plan.data, changes)).encode())
    return target


def _seen_from(folder: Path, local: LocalPath, base: Path) -> str:
    """Relative, so that a project can be moved, unless the two share only the root."""
    path = local.resolve(base)
    # The SDK looks for an AutoML job's data from the working directory, not from the file.
    if folder.parts[:2] != path.parts[:2] or local.route[0] in AUTOML_DATA:
        return path.as_posix()
    relative = Path(os.path.relpath(path, folder)).as_posix()
    # The SDK takes a relative path with one of these for an asset.
    return path.as_posix() if ":" in relative or "@" in relative else relative
