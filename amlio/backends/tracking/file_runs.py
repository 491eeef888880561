"""Opens and ends runs in MLflow's file store, in a form that MLflow 1.30 to 3 all read."""

import os
import random
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from amlio.backends.tracking.file_store import META, FileStore, read_meta
from amlio.system.locking import holding
from amlio.system.writing import write_atomically

_RUNNING = 1
_END_STATUSES = {"Completed": 3, "Failed": 4, "Canceled": 5}
"""MLflow's FINISHED, FAILED and KILLED."""
_DEFAULT_NAME, _DEFAULT_ID = "Default", "0"
_PATH_FIELDS = ("artifact_location", "artifact_uri", "source", "storage_location")


def open_experiment(root: Path, name: str) -> str:
    """Returns an experiment's id, and creates the store and the experiment if needed."""
    (root / ".trash").mkdir(parents=True, exist_ok=True)
    # Jobs that start at once would each make an experiment of the same name.
    with holding(root / ".lock"):
        _follow_a_move(root)
        if not (root / _DEFAULT_ID).exists():
            _add_experiment(root, _DEFAULT_ID, _DEFAULT_NAME)
        for meta in sorted(root.glob(f"*/{META}")):
            if read_meta(meta.parent).get("name") == name:
                return meta.parent.name
        experiment_id = str(random.SystemRandom().randrange(10**17, 10**18))
        _add_experiment(root, experiment_id, name)
        return experiment_id


def open_run(root: Path, experiment_id: str, run_id: str, tags: Mapping[str, str]) -> None:
    run = root / experiment_id / run_id
    with _created_atomically(run, root) as draft:
        for name in ("artifacts", "metrics", "params", "tags"):
            (draft / name).mkdir()
        for name, value in tags.items():
            (draft / "tags" / name).write_text(value, encoding="utf-8", errors="replace")
        _write_meta(draft, _meta_of_new_run(run))


def end_runs(root: Path, run_id: str | None, tag: str | None, status: str) -> None:
    """Gives the job's status to its own run, and to those that its script started and left open."""
    store = FileStore(root)
    ending = {"status": _END_STATUSES[status], "end_time": _milliseconds()}
    if run_id and (own := store.run_folder(run_id)):
        is_unused = read_meta(own).keys() == _meta_of_new_run(own).keys()
        _write_meta(own, _repaired_meta(own) | ending)
        if is_unused:
            return  # A job without MLflow is spared the search through all runs.
    if not tag:
        return
    for run in store.runs_tagged(tag):
        meta = _repaired_meta(run)
        if meta["status"] == _RUNNING:
            meta |= ending
        _write_meta(run, meta)


def _repaired_meta(run: Path) -> dict[str, Any]:
    """A run's record, with any missing field put back.

    MLflow 3 drops `run_uuid`, without which MLflow 2 cannot search the run's experiment. A script
    that is killed may also leave the record empty.
    """
    return _meta_of_new_run(run) | read_meta(run)


def _meta_of_new_run(run: Path) -> dict[str, Any]:
    return {
        "run_id": run.name,
        "run_uuid": run.name,
        "experiment_id": run.parent.name,
        "artifact_uri": (run / "artifacts").as_uri(),
        "user_id": os.environ.get("USER", ""),
        "status": _RUNNING,
        "start_time": _milliseconds(),
        "end_time": None,
        "lifecycle_stage": "active",
    }


def _add_experiment(root: Path, experiment_id: str, name: str) -> None:
    folder, now = root / experiment_id, _milliseconds()
    meta = {
        "experiment_id": experiment_id,
        "name": name,
        "artifact_location": folder.as_uri(),
        "lifecycle_stage": "active",
        "creation_time": now,
        "last_update_time": now,
    }
    with _created_atomically(folder, root) as draft:
        _write_meta(draft, meta)


def _follow_a_move(root: Path) -> None:
    """Corrects the absolute addresses in MLflow's records after the store was moved or copied."""
    last_place, here = root / ".place", root.as_uri()
    before = last_place.read_text() if last_place.exists() else None
    if before == here:
        return
    if before:
        for folder, inner, _ in os.walk(root):
            if "artifacts" in inner:
                inner.remove("artifacts")  # These files are the user's.
            _readdress(Path(folder), before, here)
    write_atomically(last_place, here.encode())


def _readdress(folder: Path, old: str, new: str) -> None:
    meta = read_meta(folder)
    stale = [name for name in _PATH_FIELDS if str(meta.get(name)).startswith(f"{old}/")]
    if stale:
        _write_meta(folder, meta | {name: new + meta[name].removeprefix(old) for name in stale})


@contextmanager
def _created_atomically(folder: Path, root: Path) -> Iterator[Path]:
    """Yields a draft folder, which becomes `folder` when the block ends.

    The draft is made beside the store, since MLflow reads every folder in it.
    """
    with tempfile.TemporaryDirectory(prefix=".amlio-", dir=root.resolve().parent) as beside:
        draft = Path(beside, folder.name)
        draft.mkdir()
        yield draft
        draft.rename(folder)


def _write_meta(folder: Path, meta: dict[str, Any]) -> None:
    write_atomically(folder / META, yaml.safe_dump(meta).encode())


def _milliseconds() -> int:
    return int(time.time() * 1000)
