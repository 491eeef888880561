"""Ties a local job to its MLflow run, in a record beside the job's own."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from amlio.backends.local.records import read_record, write_record
from amlio.backends.tracking.addresses import is_server, store_at
from amlio.backends.tracking.file_runs import end_runs
from amlio.backends.tracking.file_store import FileStore
from amlio.backends.tracking.metrics import Store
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

    def end(self, status: str) -> None:
        """Ends the run if amlio opened it. amlio writes to no store but its own."""
        if self.address is None and not self.is_borrowed:
            end_runs(default_store(), self.run_id, self.tag, status)


def _is_sound(record: dict[str, Any]) -> bool:
    has_an_id = RUN_ID.fullmatch(record.get("run_id") or record["tag"]) is not None
    return has_an_id and isinstance(record.get("address"), str | None)
