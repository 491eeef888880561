"""Ties a local job to its MLflow run, in a record beside the job's own."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from amlio.backends.local.records import read_record, write_record
from amlio.backends.tracking.addresses import folder_at, is_server, store_at
from amlio.backends.tracking.file_runs import end_runs
from amlio.backends.tracking.file_store import FileStore, read_meta
from amlio.backends.tracking.metrics import PARENT_TAG, Store, Unreadable
from amlio.diagnostics import shown
from amlio.system.home import amlio_home

_RECORD = "mlflow.json"
RUN_ID = re.compile(r"[\w-]+")


def default_store() -> Path:
    return amlio_home() / "mlruns"


class RunLink(NamedTuple):
    run_id: str | None = None
    """None if the script starts the run itself."""
    tag: str | None = None
    """The value of RUN_TAG on each run that the script starts."""
    address: str | None = None
    """The user's tracking address, without its secrets. None for amlio's own store."""
    is_borrowed: bool = False
    """The run was there before the job, which therefore does not end it."""

    @classmethod
    def of(cls, job_folder: Path) -> "RunLink | None":
        if not (job_folder / _RECORD).exists():
            return None
        record = read_record(job_folder / _RECORD, _is_sound)
        return cls(**{name: record[name] for name in cls._fields if name in record})

    def keep(self, job_folder: Path) -> None:
        write_record(job_folder / _RECORD, self._asdict())

    @property
    def is_on_a_server(self) -> bool:
        return is_server(self.address or "")

    def store(self, variables: Mapping[str, str]) -> Store:
        """The store that holds the run. `variables` may hold a server's credentials."""
        if self.address is None:
            return FileStore(default_store())
        return store_at(self.address, variables)

    def find_run(self, store: Store) -> str | None:
        return self.run_id or store.first_run_tagged(str(self.tag))

    def last_metrics(self) -> dict[str, float]:
        store = self.store(os.environ)
        run_id = self.find_run(store)
        return dict(sorted(store.last_metrics(run_id).items())) if run_id else {}

    def artifact_folders(self) -> list[tuple[str, Path]]:
        """Where the run's artifacts are, as `FileStore.artifact_folders` gives it.

        Raises Unreadable if they are not in a file store.
        """
        root = default_store() if self.address is None else folder_at(self.address)
        if root is None or not root.is_absolute():
            raise _kept_elsewhere(str(self.address))
        store = FileStore(root)
        run = self._run_folder(store)
        if run is None:
            return []
        # Only the end is compared, since the store may have been moved.
        stated = str(read_meta(run).get("artifact_uri") or "")
        if stated and not stated.endswith(f"/{run.parent.name}/{run.name}/artifacts"):
            raise _kept_elsewhere(stated)
        return store.artifact_folders(run)

    def _run_folder(self, store: FileStore) -> Path | None:
        """The run that has the job's metrics, or else the first that its script started."""
        if run_id := self.find_run(store):
            return store.run_folder(run_id)
        runs = store.runs_tagged(str(self.tag))
        not_nested = [run for run in runs if not (run / "tags" / PARENT_TAG).exists()]
        return min(not_nested, key=lambda run: read_meta(run).get("start_time") or 0, default=None)

    def end(self, status: str) -> None:
        """Ends the run if amlio opened it. amlio writes to no store but its own."""
        if self.address is None and not self.is_borrowed:
            end_runs(default_store(), self.run_id, self.tag, status)


def _kept_elsewhere(address: str) -> Unreadable:
    message = f"amlio does not fetch the artifacts that MLflow keeps at {shown(address)}"
    return Unreadable(message, "use `mlflow artifacts download`")


def _is_sound(record: dict[str, Any]) -> bool:
    has_an_id = RUN_ID.fullmatch(record.get("run_id") or record["tag"]) is not None
    return has_an_id and isinstance(record.get("address"), str | None)
