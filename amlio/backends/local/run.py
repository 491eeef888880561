"""One command job on this machine, from its first check to its record."""

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from amlio.backends import JobResult, Request
from amlio.backends.local import inputs, node, outputs, processes
from amlio.backends.local.datastores import Datastores
from amlio.backends.local.delivery import Delivery
from amlio.backends.local.inputs import reported_at
from amlio.backends.local.jobs import JobFolder
from amlio.backends.local.processes import INTERRUPTED, Ending, Launch
from amlio.backends.local.ranks import ranks
from amlio.compiler import calls
from amlio.diagnostics import AmlioError, count, redact
from amlio.diagnostics.reporter import Reporter
from amlio.storage.files import fetch_files, files_of, remove_tree

if TYPE_CHECKING:
    from amlio.storage.store import Shaping

_TAIL_LINES, _TAIL_BYTES = 15, 8192


class Cost(NamedTuple):
    seconds: float = 0
    """Downloads and the command, without the time to mount."""
    requests: int = 0
    bytes: int = 0


class Run:
    """Making one finds the job's data and says what is missing; nothing is written until `run`."""

    def __init__(
        self,
        request: Request,
        datastores: Datastores,
        reporter: Reporter,
        shaping: "Shaping | None" = None,
    ) -> None:
        self._request, self._reporter, self._shaping = request, reporter, shaping
        plan = self._plan = request.plan
        self._job, self.folder, self.cost = plan.job, JobFolder(request.name), Cost()
        self._working = [self.folder.scratch / f"node{index}" for index in range(self._job.nodes)]
        self._started = False
        with reported_at(plan, ("name",)):
            if self.folder.path.exists():
                raise self.folder.name_taken()
        self._inputs, self._outputs, self._links = [], [], []
        for port in self._job.data_inputs:
            with reported_at(plan, port.sources[0].route):
                self._inputs.append((port, inputs.locate(plan, port, datastores)))
        for output in self._job.outputs.values():
            with reported_at(plan, output.route):
                self._outputs.append(outputs.place(output, self.folder, datastores))
        for port, text in calls.links(self._job):
            with reported_at(plan, (*port.route, "path_on_compute")):
                node.check_link(Path(text))
            self._links.append(Path(text))
        self._paths = {placed.port.name: placed.written_at for placed in self._outputs}

    def run(self) -> JobResult:
        folder, ending = self.folder, INTERRUPTED
        labels = {key: self._job.text(key) for key in ("display_name", "experiment_name")}
        with folder.claimed({"type": "command", **labels}):
            try:
                finished = self._attempt()
                node.save_artifacts(self._working, folder)
                for placed in self._outputs if finished.status == "Completed" else ():
                    outputs.publish(placed, folder, self._reporter)
                    self._paths[placed.port.name] = placed.destination
                ending = finished
            except (AmlioError, OSError) as error:
                if not self._started:
                    raise
                ending = Ending("Failed", error=getattr(error, "message", str(error)))
            finally:
                self._finish(ending)
        return self._result(ending)

    def _finish(self, ending: Ending) -> None:
        if not self._started:  # Its data could not be had, so there never was a job.
            remove_tree(self.folder.path)
            return
        self.folder.free_node_data()
        if ending.status == "Completed":  # What a failed job left on its disk is kept, to look at.
            remove_tree(self.folder.scratch)
        self.folder.update(
            self._paths, status=ending.status, exit_code=ending.exit_code, error=ending.error
        )

    def _attempt(self) -> Ending:
        variables = {str(name): str(value) for name, value in self._job.variables.items()}
        with Delivery(self.folder, variables, self._reporter, self._shaping) as delivery:
            self._stage(delivery)
            self._started = True
            self.folder.update(self._paths, status="Running")
            ending, seconds = self._execute(delivery.values)
            delivery.unmount()
            traffic = (delivery.store.requests, delivery.store.bytes) if delivery.store else (0, 0)
            self.cost = Cost(delivery.download_seconds + seconds, *traffic)
            return ending

    def _stage(self, delivery: Delivery) -> None:
        for port, find in self._inputs:
            if find is None:
                delivery.values["inputs", port.name] = port.sources[0].text
                continue
            with reported_at(self._plan, port.sources[0].route):
                data = find(self.folder.scratch / "fetched" / port.name, self._reporter)
                delivery.add_input(port, data, self._job.integer("limits", "timeout"))
        for placed in self._outputs:
            outputs.create(placed)
            delivery.add_output(placed)
        code = next((u.snapshot for u in self._request.uploads if u.route == ("code",)), None)
        for folder in self._working:
            for name in node.SAVED_FOLDERS:
                if not code or name not in code.files:
                    (folder / name).mkdir(parents=True, exist_ok=True)
            if code:
                with self._reporter.transfer("code", code.size) as advance:
                    fetch_files(files_of(code), folder, advance)
        delivery.await_mounts()

    def _execute(self, values: node.Values) -> tuple[Ending, float]:
        job, folder, everyone = self._job, self.folder, ranks(self._job)
        several = f" as {count(len(everyone), 'rank')}" if len(everyone) > 1 else ""
        self._reporter.note(f"running {folder.name}{several}")
        self._reporter.note_once(
            f"it runs in the current Python environment ({sys.prefix}), not in the job's image"
        )
        files = {
            key for key, value in values.items() if isinstance(value, Path) and not value.is_dir()
        }
        with node.plain_paths(values, files) as plain, node.links_removed(self._links):
            shared = node.environment(job, folder.name, plain)
            launches = [
                Launch(
                    rank, self._working[rank.node], shared | rank.variables, folder.log(rank.label)
                )
                for rank in everyone
            ]
            command, timeout = node.command_line(job, plain), job.integer("limits", "timeout")
            start = time.monotonic()
            ending = processes.run(command, launches, timeout, folder.marker, self._reporter)
            return ending, (ending.at or start) - start

    def _result(self, ending: Ending) -> JobResult:
        folder = self.folder
        if ending.interrupted:
            self._reporter.note(f"job {folder.name} was canceled")
            raise KeyboardInterrupt
        if ending.log and (tail := _tail(ending.log)):
            self._reporter.note(f"the end of {ending.log}:")
            self._reporter.job_output(tail.encode(), stderr=True)
        for name in node.SAVED_FOLDERS:
            if (folder.path / name).exists():
                self._reporter.note(f"./{name} is saved in {folder.path / name}")
        return JobResult(
            name=folder.name,
            status=ending.status,
            url=folder.path.as_uri(),
            outputs={name: str(path) for name, path in self._paths.items()},
            exit_code=ending.exit_code,
            error=ending.error,
        )


def _tail(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
        lines = file.read().decode(errors="replace").splitlines()
    return "".join(f"  | {redact(line)}\n" for line in lines[-_TAIL_LINES:])
