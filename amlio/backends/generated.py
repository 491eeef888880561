"""The folders that the compiler generates: the paths into them, and writing them."""

import os
from pathlib import Path
from typing import Any

from amlio.compiler.generated import (
    COMPONENT_FILE,
    FILES_FOLDER,
    LOCAL_FOLDER,
    ComponentCopy,
    GeneratedTable,
    folder_name,
)
from amlio.compiler.paths import seen_from
from amlio.compiler.plan import Plan
from amlio.diagnostics import AmlioError, Route
from amlio.spec.local_paths import LocalPath, local_paths
from amlio.storage.files import link_snapshot, remove_tree
from amlio.storage.snapshots import LeftOut, Snapshot
from amlio.storage.tables import select
from amlio.syntax.dump import dump_yaml
from amlio.syntax.trees import updated
from amlio.system.ignoring import is_private
from amlio.system.writing import write_atomically


def own_paths(plan: Plan) -> list[LocalPath]:
    """The local paths that are the user's, not those of generated folders."""
    return [local for local in plan.local_paths if not generated_name(plan, local)]


def generated_name(plan: Plan, local: LocalPath) -> str | None:
    """The generated folder that the path leads into, if any."""
    name = folder_name(local.path)
    return name if name in plan.generated else None


def generated_path(local: LocalPath, root: Path) -> Path:
    """Where a path into a generated folder leads, once those folders stand under `root`."""
    return root / local.path.partition("/")[2]


def generated_paths(plan: Plan, root: Path) -> dict[Route, Any]:
    """The changes that make the job refer to its generated folders under `root`."""
    return {
        local.route: generated_path(local, root).as_posix()
        for local in plan.local_paths
        if generated_name(plan, local)
    }


def table_files(plan: Plan) -> dict[str, Snapshot]:
    """The user's files that must travel with each generated table, by the table's name."""
    found = {}
    for name, table in plan.generated.items():
        if isinstance(table, GeneratedTable) and table.local_root is not None:
            try:
                found[name] = _selected_files(table, table.local_root)
            except AmlioError as error:
                route = ("inputs", name, "paths")
                raise plan.refuse(route, "missing-file", error.message, error.hint) from error
    return found


def _selected_files(table: GeneratedTable, root: Path) -> Snapshot:
    selected = select(table.local_entries, lambda path: root / Path(path).relative_to(LOCAL_FOLDER))
    sizes, private = {}, []
    for path, file in selected.items():
        name = Path(path).relative_to(root).as_posix()
        if FILES_FOLDER in name.split("/"):  # An earlier --out may lie inside a selected folder.
            continue
        if is_private(name):
            private.append(LeftOut(name, "private"))
        else:
            sizes[name] = file.entry.size
    return Snapshot(root, sizes, sorted(private))


def write_generated(plan: Plan, root: Path) -> None:
    write_files(file_contents(plan, root), linked_folders(plan, root))


def file_contents(plan: Plan, root: Path) -> dict[Path, bytes]:
    """Each generated file, as it is to be written under `root`."""
    contents: dict[Path, bytes] = {}
    for name, folder in plan.generated.items():
        if isinstance(folder, ComponentCopy):
            real_folder = Path(os.path.realpath(root.parent), root.name, name)
            texts = {COMPONENT_FILE: _component_text(plan, folder, real_folder)}
        else:
            texts = folder.texts()
        contents |= {root / name / file: text.encode() for file, text in texts.items()}
    return contents


def _component_text(plan: Plan, copy: ComponentCopy, folder: Path) -> str:
    paths = {}
    for local in local_paths(copy.definition):
        if generated_name(plan, local):
            paths[local.route] = generated_path(local, Path("..")).as_posix()
        else:
            paths[local.route] = local.prefix + seen_from(folder, local, plan.base)
    return dump_yaml(updated(copy.definition, paths))


def linked_folders(plan: Plan, root: Path) -> dict[Path, Snapshot]:
    """The folders under `root` that are filled with links to the user's files."""
    return {root / name / LOCAL_FOLDER: files for name, files in table_files(plan).items()}


def write_files(files: dict[Path, bytes], links: dict[Path, Snapshot]) -> None:
    for folder, snapshot in links.items():
        remove_tree(folder)
        link_snapshot(snapshot, folder)
    for path, content in files.items():
        write_atomically(path, content)
