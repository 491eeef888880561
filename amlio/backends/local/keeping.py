"""Keeps registered versions as they were when the folder that they point to is written again."""

import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from amlio.backends.local.assets import read_asset
from amlio.backends.local.output_links import paths_under
from amlio.backends.local.records import portable, write_record
from amlio.diagnostics import AmlioError
from amlio.diagnostics.reporter import Reporter
from amlio.storage.files import copy_snapshot, remove_tree
from amlio.storage.snapshots import everything
from amlio.system.home import amlio_home
from amlio.system.locking import holding

_SECONDS_TO_WRITE_A_RECORD = 5


def keep_versions_at(paths: Iterable[Path], reporter: Reporter) -> None:
    """Gives each version that overlaps a path a copy of its own. Call it before writing there."""
    assets = amlio_home() / "assets"
    if not assets.is_dir():
        return
    written = {Path(os.path.realpath(path)) for path in paths}
    above_written = {parent for path in written for parent in path.parents}
    # A second job must not start to write while the first is still copying.
    with holding(assets / "lock"):
        for file in sorted(assets.glob("*/*/*.json")):
            try:
                data = amlio_home() / read_asset(file)["path"]
            except AmlioError as error:
                reporter.note_once(f"skipped an asset: {error.message}")
                continue
            real = Path(os.path.realpath(data))
            overlaps = real in above_written or not written.isdisjoint((real, *real.parents))
            if overlaps and data.exists() and not data.is_relative_to(assets):
                _copy_version(file, data, reporter)


def has_changed(file: Path) -> bool:
    """Whether another program has since written to the data of the version with this record."""
    record = read_asset(file)
    registered = datetime.fromisoformat(record["created"]).timestamp()
    if file.stat().st_mtime > registered + _SECONDS_TO_WRITE_A_RECORD:
        return False  # The home was copied, so its files' times say nothing.
    data = amlio_home() / record["path"]
    if data.is_relative_to(amlio_home() / "assets"):
        return False
    paths = (data, *paths_under(data))
    return any(path.exists() and path.stat().st_mtime > registered for path in paths)


def _copy_version(file: Path, data: Path, reporter: Reporter) -> None:
    label, folder = f"azureml:{file.parent.name}:{file.stem}", file.with_suffix(".files")
    if has_changed(file):
        reporter.note(changed_note(label))
    snapshot = everything(data)
    remove_tree(folder)  # What a killed run left.
    try:
        with reporter.transfer(label, snapshot.size) as advance:
            copy = copy_snapshot(snapshot, folder, advance)
        write_record(file, read_asset(file) | {"path": portable(copy)})
    except (AmlioError, OSError):
        remove_tree(folder)
        raise
    reporter.note_each(snapshot.skipped(label))
    reporter.note(
        f"kept {label} in {folder}, as its path is written again; on Azure it would change"
    )


def changed_note(label: str) -> str:
    return f"the files of {label} have changed since it was registered"
