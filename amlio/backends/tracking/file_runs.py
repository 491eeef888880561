"""Opens and ends runs in MLflow's file store, in a form that MLflow 1.30 to 3 all read."""

import os
import secrets
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from amlio.backends.tracking.file_store import META, FileStore, read_meta
from amlio.system.writing import write_atomically

_RUNNING = 1
_END_STATUSES = {"Completed": 3, "Failed": 4, "Canceled": 5}
"""MLflow's FINISHED, FAILED and KILLED."""
_DEFAULT_NAME, _DEFAULT_ID = "Default", "0"


def open_run(root: Path, run_id: str, experiment: str, tags: Mapping[str, str]) -> str:
    """Makes the store and the experiment too, if need be. Returns the experiment's id."""
    (root / ".trash").mkdir(parents=True, exist_ok=True)
    with _locked(root):
        if not (root / _DEFAULT_ID).exists():
            _add_experiment(root, _DEFAULT_ID, _DEFAULT_NAME)
        experiment_id = _find_experiment(root, experiment)
        if experiment_id is None:
            experiment_id = str(10**17 + secrets.randbelow(9 * 10**17))
            _add_experiment(root, experiment_id, experiment)
    run = root / experiment_id / run_id
    with _appearing_whole(run, root) as draft:
        for name in ("artifacts", "metrics", "params", "tags"):
            (draft / name).mkdir()
        for name, value in tags.items():
            (draft / "tags" / name).write_text(value, encoding="utf-8", errors="replace")
        meta = {
            "run_id": run_id,
            "run_uuid": run_id,
            "experiment_id": experiment_id,
            "artifact_uri": (run / "artifacts").as_uri(),
            "user_id": os.environ.get("USER", ""),
            "status": _RUNNING,
            "start_time": _milliseconds(),
            "end_time": None,
            "lifecycle_stage": "active",
        }
        _write_meta(draft, meta)
    return experiment_id


def end_run(root: Path, run_id: str, status: str) -> None:
    """`status` is the job's. As on Azure ML, it replaces what the script said."""
    run = FileStore(root).run_folder(run_id)
    if run and (meta := read_meta(run)):
        ending = {"status": _END_STATUSES[status], "end_time": _milliseconds()}
        _write_meta(run, meta | ending | {"run_uuid": run_id})


def _find_experiment(root: Path, name: str) -> str | None:
    folders = sorted(meta.parent for meta in root.glob(f"*/{META}"))
    return next((folder.name for folder in folders if read_meta(folder).get("name") == name), None)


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
    with _appearing_whole(folder, root) as draft:
        _write_meta(draft, meta)


@contextmanager
def _locked(root: Path) -> Iterator[None]:
    """Jobs that start at once would each make an experiment of the same name."""
    import fcntl

    with (root / ".amlio-lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def _appearing_whole(folder: Path, root: Path) -> Iterator[Path]:
    """The draft is made beside the store, since MLflow reads every folder in it."""
    with tempfile.TemporaryDirectory(prefix=".amlio-", dir=root.resolve().parent) as beside:
        draft = Path(beside, folder.name)
        draft.mkdir()
        yield draft
        draft.rename(folder)


def _write_meta(folder: Path, meta: dict[str, Any]) -> None:
    write_atomically(folder / META, yaml.safe_dump(meta).encode())


def _milliseconds() -> int:
    return int(time.time() * 1000)
