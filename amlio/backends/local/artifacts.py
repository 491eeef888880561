"""Saves a job's ./outputs and ./logs, while the data that their links lead to is still there."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from amlio.diagnostics.reporter import Reporter
from amlio.storage.snapshots import everything
from amlio.storage.trees import LocalTree
from amlio.system.signals import Hurried, stop_if_hurried
from amlio.system.writing import in_the_way, is_same_content, replacing

SAVED_FOLDERS = ("outputs", "logs")


def save_artifacts(working_folders: list[Path], job_folder: Path, reporter: Reporter) -> None:
    """Saves every node's ./outputs and ./logs with the job. On a clash, the first node's wins."""
    skipped = []
    for node, working in enumerate(working_folders):
        for name in SAVED_FOLDERS:
            if not os.path.lexists(working / name):
                continue
            snapshot = everything(working / name)
            skipped += snapshot.skipped(name)
            for file in snapshot.files:
                source, saved = (working / name / file).resolve(), job_folder / name / file
                if in_the_way(job_folder, saved):
                    if not is_same_content(source, saved):
                        skipped.append(f"skipped {name}/{file} of node {node}: another wrote it")
                    continue
                try:
                    _save(source, saved, working)
                except Hurried as why:
                    skipped.append(f"skipped {name}/{file}: {why}")
    reporter.note_each(skipped)


def _save(source: Path, saved: Path, working: Path) -> None:
    saved.parent.mkdir(parents=True, exist_ok=True)
    # A second name costs neither time nor space, but only the job's own file may be shared.
    if source.is_relative_to(working.resolve()) and source.stat().st_nlink == 1:
        with suppress(OSError):
            os.link(source, saved)
            return
    stop_if_hurried()
    with replacing(saved) as copy:
        for chunk in LocalTree(source).read(""):
            stop_if_hurried()
            copy.write(chunk)
    shutil.copymode(source, saved)
