"""What a command finds in its working folder: its code, and its component's includes."""

import os
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from amlio.backends.local.refusals import refusal
from amlio.compiler import CommandPlan
from amlio.diagnostics import shown
from amlio.spec.components import CommandComponent
from amlio.spec.local_paths import LocalPath, Role
from amlio.spec.spots import Spot
from amlio.storage.files import files_of
from amlio.storage.merging import for_merging, for_zipping, rules_in
from amlio.storage.snapshots import Snapshot, for_upload
from amlio.storage.trees import File
from amlio.storage.zipping import zipped
from amlio.system.ignoring import IGNORE_FILES, IgnoreRules


class Code(NamedTuple):
    files: dict[str, File]
    """By their names in the working folder."""
    skipped: list[str]
    """A line for each file that is left out although the SDK would upload it."""

    @property
    def size(self) -> int:
        return sum(file.entry.size for file in self.files.values())


def code_files(plan: CommandPlan, listed: Snapshot | None = None) -> Code:
    """The files that the SDK would upload for a job or step. Raises InvalidJob where it would.

    `listed` is what the request has already found in the code's folder.
    """
    local = next((each for each in plan.local_paths if each.route == ("code",)), None)
    root = local.resolve(plan.base) if local else None
    step = plan.source.step
    component = step.definition if step else None
    if isinstance(component, CommandComponent) and component.additional_includes:
        return _with_includes(root, component)
    if root is None:
        return Code({}, [])
    is_component = step is not None and step.parent is not None
    snapshot = listed or for_upload(root, is_component=is_component)
    return Code(files_of(snapshot), snapshot.skipped("code"))


def _with_includes(root: Path | None, component: CommandComponent) -> Code:
    base = component.document.base
    rules = rules_in(root or base)
    files: dict[str, File] = {}
    skipped: list[str] = []
    if root:
        snapshot = for_merging(root)
        files, skipped = files_of(snapshot), snapshot.skipped("code")

    includes = {local.route: local for local in component.local_paths if local.role is Role.INCLUDE}
    for index in range(len(component.additional_includes)):
        spot = component.at("additional_includes", index)
        if spot.route not in includes:
            message = "a local run can include only files and folders of this machine"
            raise refusal(spot, message, "download it, and write its path here")
        path = _path_of(includes[spot.route], base)
        if root:
            _refuse_name_in_code(spot, root, path)
        included = _included(path, rules)
        files |= included.files  # A later include replaces an earlier one's files.
        skipped += included.skipped
        _refuse_file_and_folder(spot, files, path.name)
    return Code(_without_ignored(files), skipped)


def _path_of(include: LocalPath, base: Path) -> Path:
    """The path whose last name an include gets in the working folder.

    The SDK names a relative link after what it leads to, and an absolute one after itself.
    """
    return Path(include.path) if os.path.isabs(include.path) else include.resolve(base)


def _included(path: Path, code_rules: IgnoreRules | None) -> Code:
    """The files of one include. If `lib.zip` does not exist, it is the folder `lib`, zipped."""
    if path.suffix == ".zip" and not path.exists():
        snapshot = for_zipping(path.with_suffix(""), code_rules)
        return Code({path.name: zipped(snapshot)}, snapshot.skipped(path.name))
    snapshot = for_merging(path, code_rules)
    folder = f"{path.name}/" if path.is_dir() else ""
    files = {folder + name: file for name, file in files_of(snapshot).items()}
    return Code(files, snapshot.skipped(path.name))


def _without_ignored(files: dict[str, File]) -> dict[str, File]:
    """Applies the ignore file that the merged folder has, as the SDK does when it uploads it."""
    ignore_file = next((files[name] for name in IGNORE_FILES if name in files), None)
    if ignore_file is None:
        return files
    rules = IgnoreRules(Path(ignore_file.tree.label, ignore_file.entry.name))
    return {name: file for name, file in files.items() if not rules.ignore(name)}


def _refuse_name_in_code(spot: Spot, root: Path, path: Path) -> None:
    namesake = root / path.name
    is_link_to_it = namesake.is_symlink() and namesake.resolve() == path.resolve()
    if os.path.lexists(namesake) and not is_link_to_it:
        message = f"the code already has {shown(path.name)}, so the SDK refuses to include it"
        raise refusal(spot, message, "remove this entry, or rename one of the two")


def _refuse_file_and_folder(spot: Spot, files: dict[str, File], name: str) -> None:
    folders = {str(folder) for each in files for folder in PurePosixPath(each).parents}
    if not folders.isdisjoint(files):
        message = f"{shown(name)} brings a file where another include has a folder, or the reverse"
        raise refusal(spot, message, "rename one of the two")
