"""Saves what a job left on its nodes' disks, while the data that its links lead to is there."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from amlio.diagnostics.reporter import Reporter
from amlio.signals import times_interrupted
from amlio.storage.files import copy_snapshot, remove_tree
from amlio.storage.snapshots import everything
from amlio.writing import in_the_way, is_same_content, replacing

SAVED_FOLDERS = ("outputs", "logs")
_IN_A_HURRY = "Ctrl-C was pressed again"


def save_artifacts(working_folders: list[Path], job_folder: Path, reporter: Reporter) -> None:
    """Azure ML keeps ./outputs and ./logs with the job, from every node. The first node's win."""
    skipped = []
    for node, working in enumerate(working_folders):
        for name in SAVED_FOLDERS:
            if not os.path.lexists(working / name):
                continue
            snapshot = everything(working / name)
            skipped += snapshot.skipped(name)
            for file in snapshot.files:
                source, saved = working / name / file, job_folder / name / file
                if in_the_way(job_folder, saved):
                    if not is_same_content(source.resolve(), saved):
                        skipped.append(f"skipped {name}/{file} of node {node}: another wrote it")
                elif not _save(source, saved, working):
                    skipped.append(f"skipped {name}/{file}: {_IN_A_HURRY}")
    reporter.note_each(skipped)


def _save(source: Path, saved: Path, working: Path) -> bool:
    """False if it would have to be copied, and the user does not want to wait."""
    saved.parent.mkdir(parents=True, exist_ok=True)
    real = source.resolve()
    # A second name costs neither time nor space, but only the job's own file may be shared.
    if real.is_relative_to(working.resolve()) and real.stat().st_nlink == 1:
        with suppress(OSError):
            os.link(real, saved)
            return True
    if times_interrupted() > 1:
        return False
    with real.open("rb") as original, replacing(saved) as copy:
        shutil.copyfileobj(original, copy)
    shutil.copymode(real, saved)
    return True


def copy_over_links(
    seen_at: Path, stored_at: Path, passing: Sequence[Path], label: str, reporter: Reporter
) -> None:
    """In an output that was written in place, puts a copy for each link that would not last.

    One that leads into a `passing` folder would dangle. One that leads out of a mount is lost, as
    the data runtime keeps it only in memory.
    """
    folders = {*passing, *(Path(os.path.realpath(folder)) for folder in passing)}
    notes = []
    for link in list(_links(seen_at)):
        relative = link.relative_to(seen_at)
        name, stored = str(Path(label, relative)), stored_at / relative
        if not os.path.exists(link):
            notes.append(f"{name} is a link that leads nowhere")
        elif os.path.lexists(stored) and not _leads_into(stored, folders):
            continue
        elif times_interrupted() > 1:
            notes.append(f"skipped {name}: {_IN_A_HURRY}")
        else:
            notes += _copy_over(link, stored, name, reporter)
    reporter.note_each(notes)


def _links(root: Path) -> Iterator[Path]:
    if root.is_symlink() and not root.is_dir():
        yield root
    for folder, below, names in os.walk(root):
        yield from filter(os.path.islink, (Path(folder, name) for name in (*below, *names)))


def _leads_into(path: Path, folders: set[Path]) -> bool:
    if not path.is_symlink():
        return False
    first, last = os.path.normpath(path.parent / path.readlink()), os.path.realpath(path)
    return any(Path(target).is_relative_to(each) for target in (first, last) for each in folders)


def _copy_over(link: Path, stored: Path, name: str, reporter: Reporter) -> list[str]:
    """Returns what there is to say about it."""
    snapshot, copy = everything(link), stored.with_name(f".amlio-{os.urandom(8).hex()}")
    if not snapshot.files and not link.is_dir():
        return snapshot.skipped(name)
    try:
        with reporter.transfer(name, snapshot.size) as advance:
            copied = copy_snapshot(snapshot, copy, advance)
        stored.unlink(missing_ok=True)
        copied.rename(stored)
    finally:
        remove_tree(copy)
    saved = f"{name} was a link, and is saved as a copy; a mount on Azure may lose it"
    return [saved, *snapshot.skipped(name)]
