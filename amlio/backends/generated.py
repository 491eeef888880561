"""The folders that the compiler generates: the paths into them, and writing them."""

import os
from pathlib import Path
from typing import Any

import yaml

from amlio.compiler.composite import COMPONENT_FILE
from amlio.compiler.plan import Plan
from amlio.compiler.tables import FILES_FOLDER, LOCAL_FOLDER
from amlio.diagnostics import AmlioError, Route
from amlio.spec.local_paths import AUTOML_DATA, LocalPath, local_paths
from amlio.storage.files import link_snapshot, remove_tree
from amlio.storage.snapshots import LeftOut, Snapshot, is_private
from amlio.storage.tables import select, table_entries
from amlio.syntax.dump import dump_yaml
from amlio.syntax.trees import updated
from amlio.system.writing import write_atomically


def own_paths(plan: Plan) -> list[LocalPath]:
    """The local paths that are the user's, not those of generated folders."""
    return [local for local in plan.job.local_paths if not generated_name(plan, local)]


def generated_name(plan: Plan, local: LocalPath) -> str | None:
    """The generated folder that the path leads into, if any."""
    first, name, *_ = [*local.path.split("/"), ""]
    return name if first == FILES_FOLDER and name in plan.generated else None


def generated_path(local: LocalPath, root: Path) -> Path:
    """Where a path into a generated folder leads, once those folders stand under `root`."""
    return root / local.path.partition("/")[2]


def generated_paths(plan: Plan, root: Path) -> dict[Route, Any]:
    """The changes that make the job refer to its generated folders under `root`."""
    return {
        local.route: generated_path(local, root).as_posix()
        for local in plan.job.local_paths
        if generated_name(plan, local)
    }


def local_files(plan: Plan, name: str) -> Snapshot | None:
    """The user's files that must travel with a generated MLTable."""
    texts, root, _ = plan.generated[name]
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


def table_files(plan: Plan) -> dict[str, Snapshot]:
    """The `local_files` of each generated MLTable that has some, by its name."""
    return {name: files for name in plan.generated if (files := local_files(plan, name))}


def write_generated(plan: Plan, root: Path) -> None:
    write_files(file_contents(plan, root), linked_folders(plan, root))


def file_contents(plan: Plan, root: Path) -> dict[Path, bytes]:
    files: dict[Path, bytes] = {}
    for name, folder in plan.generated.items():
        files |= {root / name / file: text.encode() for file, text in folder.texts.items()}
        if folder.component is not None:
            here = Path(os.path.realpath(root.parent), root.name, name)
            changes = {
                local.route: f"../{local.path.partition('/')[2]}"
                if generated_name(plan, local)
                else local.prefix + seen_from(here, local, plan.base)
                for local in local_paths(folder.component)
            }
            text = dump_yaml(updated(folder.component, changes))
            files[root / name / COMPONENT_FILE] = text.encode()
    return files


def linked_folders(plan: Plan, root: Path) -> dict[Path, Snapshot]:
    return {root / name / LOCAL_FOLDER: files for name, files in table_files(plan).items()}


def write_files(files: dict[Path, bytes], links: dict[Path, Snapshot]) -> None:
    for folder, snapshot in links.items():
        remove_tree(folder)
        link_snapshot(snapshot, folder)
    for path, content in files.items():
        write_atomically(path, content)


def seen_from(folder: Path, local: LocalPath, base: Path) -> str:
    """Relative, so that a project can be moved, unless the two share only the root."""
    path = local.resolve(base)
    # The SDK looks for an AutoML job's data from the working directory, not from the file.
    if folder.parts[:2] != path.parts[:2] or local.route[0] in AUTOML_DATA:
        return path.as_posix()
    relative = Path(os.path.relpath(path, folder)).as_posix()
    # The SDK takes a relative path with one of these for an asset.
    return path.as_posix() if ":" in relative or "@" in relative else relative
