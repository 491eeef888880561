"""A local job's folder and its record."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from amlio.backends import ENDED, JobResult
from amlio.backends.local.records import (
    DamagedRecord,
    is_time,
    now,
    portable,
    read_record,
    write_record,
)
from amlio.backends.local.run_links import RunLink
from amlio.backends.outline import Outline
from amlio.backends.shown_inputs import shown_inputs
from amlio.diagnostics import AmlioError, did_you_mean, redact, redact_data, shown
from amlio.diagnostics.errors import with_its_fix
from amlio.diagnostics.reporter import Reporter
from amlio.diagnostics.secrets import without_known
from amlio.storage.files import remove_tree
from amlio.storage.trees import inside
from amlio.system.home import amlio_home

NODE_DATA = ("mounts", "caches", "inputs", "fetched", "store")
"""Under `scratch`: what is of no use once a job has ended."""
_RESERVED_BYTES = 32 * 1024


def job_names() -> list[str]:
    return sorted(path.parent.name for path in (amlio_home() / "jobs").glob("*/job.json"))


def is_any_job_running() -> bool:
    """Whether any job has a runner. Call `clear_abandoned` first, or killed runners count."""
    return any((amlio_home() / "running").glob("*"))


def clear_abandoned() -> None:
    """Ends the processes and mounts that killed runners left, and marks their jobs as failed."""
    for lock in (amlio_home() / "running").glob("*"):
        with suppress(AmlioError, OSError):  # A fault in one job must not stop work on others.
            JobFolder(lock.name).settle()


class JobFolder:
    def __init__(self, name: str, root: Path | None = None) -> None:
        """`root` holds the folders of jobs that are not in amlio's home, and are only read."""
        self.name, self._root = name, root
        self.path = inside(root or amlio_home() / "jobs", name)
        self.scratch = self.path / "scratch"
        """What a node's disk would hold: working folders, inputs, outputs not yet uploaded."""
        self._record = self.path / "job.json"
        self._outline = self.path / "outline.json"
        self._inputs = self.path / "inputs.json"
        self._best_trial = self.path / "best_trial.json"
        self._reused_from = self.path / "reused_from.json"
        self._reserve = self.path / "reserve"
        """Room for the last record, in case the job fills the disk."""
        self._lock = inside(amlio_home() / "running", name)

    @cached_property
    def marker(self) -> str:
        """A variable that the job's processes inherit, even those that leave its session."""
        return f"AMLIO_RUN_{self.record()['runner']['token']}"

    @property
    def runtime_marker(self) -> str:
        return f"{self.marker}_RUNTIME"

    @contextmanager
    def claimed(self, labels: dict[str, str | None]) -> Iterator[None]:
        """Makes the job, and holds a lock that the system drops if this process dies."""
        import fcntl

        for folder in (self.path.parent, self._lock.parent):
            folder.mkdir(parents=True, exist_ok=True)
        try:
            self.path.mkdir()
        except FileExistsError as error:
            raise self.name_taken() from error
        with (self.path / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            os.replace(lock.name, self._lock)  # Seen by others only once it is held.
            try:
                self._begin(labels)
                yield
            finally:
                self._lock.unlink(missing_ok=True)

    def _begin(self, labels: dict[str, str | None]) -> None:
        runner = {"pid": os.getpid(), "token": os.urandom(8).hex()}
        fields = {"name": self.name, **labels, "status": "Preparing", "created": now()}
        try:
            self._reserve.write_bytes(os.urandom(_RESERVED_BYTES))
            self._write(fields | {"runner": runner, "outputs": {}})
        except BaseException:
            remove_tree(self.path)  # Or its name would be taken, by no job.
            raise

    def keep_outline(self, outline: Outline) -> None:
        with suppress(OSError):  # Only advice needs it.
            write_record(self._outline, redact_data(outline.to_record()))

    def keep_inputs(self, literals: Mapping[str, object]) -> None:
        """Keeps the job's literal inputs, for `amlio status`."""
        if literals:
            write_record(self._inputs, {"inputs": shown_inputs(literals)})

    def keep_best_trial(self, name: str) -> None:
        write_record(self._best_trial, {"name": name})

    def keep_reused_from(self, earlier: "JobFolder") -> None:
        """Records the job whose result this step took.

        The link to its MLflow run is copied, so the metrics outlast the earlier job's folder.
        """
        write_record(self._reused_from, {"name": earlier.name})
        if link := RunLink.of(earlier.path):
            link._replace(is_borrowed=True).keep(self.path)

    def origin(self) -> "JobFolder":
        """The job whose result this step reused, if it can still be read. Otherwise, this job."""
        name = _field(self._reused_from, "name", str)
        if name is None or not (earlier := JobFolder(name, self._root)).exists:
            return self
        try:
            created = earlier.record().get("created") or ""
        except DamagedRecord:
            return self
        # After it was cleaned, a later job may have taken its name.
        return earlier if created <= (self.record().get("created") or "") else self

    def outline(self) -> Outline | None:
        """What `diagnose` may say of the job's files. None if that is missing or damaged."""
        try:
            return Outline.from_record(read_record(self._outline, bool))
        except AmlioError:
            return None

    def name_taken(self) -> AmlioError:
        message = f"a local job named {shown(self.name)} already exists"
        return AmlioError(message, "choose another `name`, or leave it out to get a new one")

    def log(self, process: str | None) -> Path:
        """The log file of a rank, or of the only process, under the name that Azure ML gives it."""
        suffix = "" if process is None else f"_process_{process}"
        return self.path / "user_logs" / f"std_log{suffix}.txt"

    @property
    def exists(self) -> bool:
        return os.path.exists(self._record)

    def record(self) -> dict[str, Any]:
        if not self.exists:
            hint = (
                did_you_mean(self.name, job_names()[-200:])
                or "see `amlio list --local`; for a job on Azure, name its workspace with -w"
            )
            raise AmlioError(f"this machine has no job named {shown(self.name)}", hint)
        return read_record(self._record, _is_sound)

    def result(self) -> JobResult:
        """The job with its inputs and metrics, but without waiting for a tracking server."""
        return self._with_details(self.brief_result(), None)

    def full_result(self, reporter: Reporter) -> JobResult:
        """Like `result`, but asks a tracking server too, and says why anything is missing."""
        return self._with_details(self.brief_result(), reporter)

    def _with_details(self, brief: JobResult, reporter: Reporter | None) -> JobResult:
        children = tuple(
            JobFolder(child.name, self._root)._with_details(child, reporter)
            for child in brief.children
        )
        result = replace(brief, children=children)
        try:
            result = replace(result, inputs=_field(self._inputs, "inputs", dict) or {})
            link = RunLink.of(self.path)
            if link and (reporter or not link.is_on_a_server):
                result = replace(result, metrics=link.last_metrics())
        except AmlioError as error:
            if reporter:
                reporter.note_once(f"not everything is shown, as {with_its_fix(error)}")
        return result

    def brief_result(self) -> JobResult:
        """The job without its inputs and metrics, which take longer to read."""
        record = self.record()
        return JobResult(
            name=self.name,
            url=self.path.as_uri(),
            outputs={name: str(amlio_home() / path) for name, path in record["outputs"].items()},
            children=tuple(child._result_as_child() for child in self.children()),
            exit_code=record.get("exit_code"),
            error=record.get("error"),
            display_name=record.get("display_name"),
            created=record.get("created"),
            status=record["status"],
            experiment_name=record.get("experiment_name"),
            type=record.get("type"),
            best_trial=_field(self._best_trial, "name", str),
            reused_from=_field(self._reused_from, "name", str),
        )

    def _result_as_child(self) -> JobResult:
        try:
            return self.brief_result()
        except AmlioError as error:
            return JobResult(name=self.name, status="Unknown", error=error.message)

    def children(self) -> list["JobFolder"]:
        """Its steps or trials. After one was cleaned, another job may have taken its name."""
        listed = (JobFolder(name, self._root) for name in self.record().get("children") or ())
        return [child for child in listed if child.exists and child._may_belong_to(self.name)]

    def _may_belong_to(self, parent: str) -> bool:
        try:
            return self.record().get("parent") == parent
        except AmlioError:
            return True  # Damaged, so the parent's word is all there is.

    def ask_to_cancel(self) -> None:
        (self.path / "cancel").touch()

    @property
    def is_asked_to_cancel(self) -> bool:
        parent = self._parent
        return (self.path / "cancel").exists() or bool(parent and parent.is_asked_to_cancel)

    @cached_property
    def _parent(self) -> "JobFolder | None":
        return JobFolder(name) if (name := self.record().get("parent")) else None

    def output(self, name: str) -> Path | None:
        path = self.record()["outputs"].get(name)
        return None if path is None else amlio_home() / str(path)

    def update(self, outputs: dict[str, Path] | None = None, **fields: object) -> None:
        if outputs is not None:
            fields["outputs"] = {name: portable(path) for name, path in outputs.items()}
        if fields.get("status") in ENDED:
            fields["ended"] = now()
            self._reserve.unlink(missing_ok=True)
        self._write(self.record() | fields)

    def _write(self, record: dict[str, Any]) -> None:
        safe = dict(record)
        if error := record.get("error"):
            safe["error"] = redact(str(error))
        if display_name := record.get("display_name"):
            safe["display_name"] = without_known(str(display_name))
        write_record(self._record, safe)

    def free_node_data(self) -> None:
        for name in NODE_DATA:
            remove_tree(self.scratch / name)

    @property
    def has_runner(self) -> bool:
        """Whether a process is running the job. A killed one counts until `settle` has run."""
        return self._lock.exists()

    def settle(self) -> None:
        """If the job's runner was killed, ends the job's processes and marks it as failed."""
        import fcntl

        if self.exists and not self.has_runner:
            # The lock goes only after the last record, so a job without one has no runner.
            if self.record()["status"] not in ENDED:
                self._end_abandoned()
            return
        with suppress(FileNotFoundError, BlockingIOError), self._lock.open("r") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            try:
                if self.exists:
                    self._end_abandoned()
            finally:
                self._lock.unlink(missing_ok=True)

    def _end_abandoned(self) -> None:
        from amlio.backends.local.process_tree import end_tree

        if "runner" in self.record():
            end_tree(self.marker)
            end_tree(self.runtime_marker)
        self.free_node_data()
        if self.record()["status"] not in ENDED:
            self.update(status="Failed", error="the amlio process that ran it was killed")
            with suppress(AmlioError, OSError):  # The store's faults are not the job's.
                if link := RunLink.of(self.path):
                    link.end("Failed")


def _field(path: Path, name: str, kind: type) -> Any:
    """A field of a record that lies beside job.json. None if the job has no such record."""
    if not path.exists():
        return None
    return read_record(path, lambda record: isinstance(record[name], kind))[name]


def _is_sound(record: dict[str, Any]) -> bool:
    texts = [record["status"], *record["outputs"].values()]
    texts += [record.get(key) or "" for key in ("error", "parent")]
    times = [record[key] for key in ("created", "ended") if record.get(key) is not None]
    return (
        all(isinstance(text, str) for text in texts)
        and all(map(is_time, times))
        and all(map(_is_a_jobs_name, record.get("children") or ()))
        and ("runner" not in record or isinstance(record["runner"]["token"], str))
    )


def _is_a_jobs_name(name: str) -> bool:
    """Whether the name stays below the jobs' folder, since `clean` removes what it names."""
    return not {"", ".", ".."} & set(name.split("/"))
