"""A local job's folder and its record."""

import os
from pathlib import Path
from typing import Any

from amlio.backends.local.records import now, portable, read_record, write_record
from amlio.diagnostics import AmlioError, shown
from amlio.home import amlio_home
from amlio.storage.files import inside


class JobFolder:
    def __init__(self, name: str) -> None:
        self.name = name
        self.path = inside(amlio_home() / "jobs", name)
        self.scratch = self.path / "scratch"
        """What a node's disk would hold: working folders, inputs, outputs not yet uploaded."""
        self._record = self.path / "job.json"

    def claim(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self.path.mkdir()
        except FileExistsError as error:
            raise self.name_taken() from error

    def name_taken(self) -> AmlioError:
        message = f"a local job named {shown(self.name)} already exists"
        return AmlioError(message, "choose another `name`, or leave it out to get a new one")

    def log(self, process: str | None) -> Path:
        """Named as Azure ML names it."""
        suffix = "" if process is None else f"_process_{process}"
        return self.path / "user_logs" / f"std_log{suffix}.txt"

    def record(self) -> dict[str, Any]:
        if not self._record.exists():
            message = f"this machine has no job named {shown(self.name)}"
            raise AmlioError(message, "run that job with --local first")
        return read_record(self._record, "status", "outputs")

    def output(self, name: str) -> Path | None:
        path = self.record()["outputs"].get(name)
        return None if path is None else amlio_home() / str(path)

    def started(self, labels: dict[str, str | None], outputs: dict[str, Path]) -> None:
        import psutil

        runner = {"pid": os.getpid(), "started": psutil.Process().create_time()}
        paths = {name: portable(path) for name, path in outputs.items()}
        fields = {"name": self.name, **labels, "status": "Running", "created": now()}
        write_record(self._record, fields | {"runner": runner, "outputs": paths})

    def ended(
        self, status: str, exit_code: int | None, error: str | None, outputs: dict[str, Path]
    ) -> None:
        paths = {name: portable(path) for name, path in outputs.items()}
        fields = {"status": status, "ended": now(), "exit_code": exit_code, "error": error}
        write_record(self._record, self.record() | fields | {"outputs": paths})
