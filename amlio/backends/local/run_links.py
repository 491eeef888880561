"""Ties a local job to its MLflow run, in a record beside the job's own."""

from pathlib import Path
from typing import NamedTuple

from amlio.backends.local.records import read_record, write_record
from amlio.backends.tracking.file_runs import end_run
from amlio.backends.tracking.file_store import FileStore
from amlio.system.home import amlio_home

_RECORD = "mlflow.json"


def lasting_store() -> Path:
    return amlio_home() / "mlruns"


class RunLink(NamedTuple):
    run_id: str
    is_borrowed: bool = False
    """The run is that of an earlier job, whose result this one took."""

    @classmethod
    def of(cls, job_folder: Path) -> "RunLink | None":
        if not (job_folder / _RECORD).exists():
            return None
        record = read_record(job_folder / _RECORD, lambda record: record["run_id"].isalnum())
        return cls(**{name: record[name] for name in cls._fields if name in record})

    def keep(self, job_folder: Path) -> None:
        write_record(job_folder / _RECORD, self._asdict())

    def history(self, metric: str) -> list[float]:
        return FileStore(lasting_store()).history(self.run_id, metric)

    def last_metrics(self) -> dict[str, float]:
        return FileStore(lasting_store()).last_metrics(self.run_id)

    def end(self, status: str) -> None:
        if not self.is_borrowed:
            end_run(lasting_store(), self.run_id, status)
