"""Lists a component's code and `additional_includes` as the SDK does when it merges them.

Unlike an upload of code alone, the merge heeds the ignore file of every folder on the way, and the
code's own ignore file holds for each include too.
"""

from functools import cache
from pathlib import Path, PurePosixPath

from amlio.storage import snapshots
from amlio.storage.snapshots import Snapshot
from amlio.system.ignoring import IGNORE_FILES, IgnoreRules, UploadFilter, ignore_file_of


def rules_in(folder: Path) -> IgnoreRules | None:
    name = ignore_file_of(folder)
    return IgnoreRules(folder / name) if name else None


def for_merging(root: Path, of_the_code: IgnoreRules | None = None) -> Snapshot:
    """What the SDK copies of a file or folder. The code's rules see it under its own name."""
    uploaded, rules_of = UploadFilter(root, is_component=True), cache(rules_in)

    def is_ignored(name: PurePosixPath) -> bool:
        """Folders are judged like files, so that no `!` reaches into an ignored one."""
        if of_the_code and of_the_code.ignore(str(root.name / name)):
            return True
        for folder in (name, *name.parents):
            rules = rules_of(root / folder)
            if rules and rules.ignore(str(name.relative_to(folder))):
                return True
        return False

    def why_left_out(name: str) -> str | None:
        if why := uploaded.why_left_out(name):
            return why
        return IGNORE_FILES[0] if is_ignored(PurePosixPath(name)) else None

    if is_ignored(PurePosixPath()):
        return Snapshot(root, {}, [])
    return snapshots.filtered(root, why_left_out)


def for_zipping(root: Path, of_the_code: IgnoreRules | None) -> Snapshot:
    """What the SDK zips of a folder. Here the ignore files of its subfolders do not count."""
    snapshot = snapshots.for_upload(root, is_component=True)
    files = {
        name: size
        for name, size in snapshot.files.items()
        if not (of_the_code and of_the_code.ignore(f"{root.name}/{name}"))
    }
    return snapshot._replace(files=files)
