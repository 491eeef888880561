"""The local back end: one job from its first check to its record."""

import os
import sys
from pathlib import Path

from amlio.backends import JobResult, Request, job_name, uploads
from amlio.backends.local import inputs, node, outputs, processes
from amlio.backends.local.datastores import Datastores
from amlio.backends.local.inputs import reported_at
from amlio.backends.local.jobs import JobFolder
from amlio.backends.local.processes import Ending, Launch
from amlio.backends.local.ranks import ranks
from amlio.compiler import Plan, calls
from amlio.diagnostics import AmlioError, count, redact
from amlio.diagnostics.reporter import Reporter
from amlio.spec.local_paths import Role
from amlio.storage.files import copy_snapshot, remove_tree

_MOST_PROCESSES = 256
_TAIL_LINES, _TAIL_BYTES = 15, 8192


class LocalBackend:
    def __init__(self, reporter: Reporter, datastores: Datastores) -> None:
        self._reporter, self._datastores = reporter, datastores

    def request(self, plan: Plan) -> Request:
        _refuse_what_cannot_run(plan)
        request = Request(plan, job_name(plan), uploads(plan, Role.CODE, Role.DATA), "this machine")
        _Run(request, self._datastores, self._reporter)  # Finds the data, or says what is missing.
        return request

    def send(self, request: Request, *, follow: bool) -> JobResult:
        """A local job is always followed: it ends when this process does."""
        with processes.ending_signals_interrupt():
            return _Run(request, self._datastores, self._reporter).run()


def _refuse_what_cannot_run(plan: Plan) -> None:
    job = plan.job
    if os.name != "posix":
        raise AmlioError("a local run needs a POSIX shell, as a node has", "run amlio under WSL")
    if not job.is_command:
        message = f"a {job.type} job cannot run on this machine"
        raise plan.refuse(("type",), "local-run", message, "submit it to Azure")
    if job.distribution == "ray":
        message, fix = "a Ray cluster cannot be rehearsed here", "submit it to Azure"
        raise plan.refuse(("distribution", "type"), "local-run", message, fix)
    if job.ranks > _MOST_PROCESSES:
        message = f"{job.ranks} processes are too many for one machine"
        fix = "rehearse with fewer: --set resources.instance_count=2"
        raise plan.refuse(("resources", "instance_count"), "local-run", message, fix)
    if "code" in job.fields and not any(local.role is Role.CODE for local in job.local_paths):
        message = "a local run needs the code in a local folder"
        raise plan.refuse(("code",), "local-run", message, "add --set code=DIR")


class _Run:
    def __init__(self, request: Request, datastores: Datastores, reporter: Reporter) -> None:
        self._request, self._reporter = request, reporter
        plan = self._plan = request.plan
        self._job, self._folder = plan.job, JobFolder(request.name)
        with reported_at(plan, ("name",)):
            if self._folder.path.exists():
                raise self._folder.name_taken()
        self._inputs = [inputs.locate(plan, port, datastores) for port in self._job.data_inputs]
        self._outputs = []
        for port in self._job.outputs.values():
            with reported_at(plan, port.route):
                self._outputs.append(outputs.place(port, self._folder, datastores))
        self._links = []
        for linked, text in calls.links(self._job):
            with reported_at(plan, (*linked.route, "path_on_compute")):
                node.check_link(Path(text))
            self._links.append(Path(text))

    def run(self) -> JobResult:
        job, folder = self._job, self._folder
        working = [folder.scratch / f"node{index}" for index in range(job.nodes)]
        folder.claim()
        try:
            values = self._stage(working)
        except BaseException:
            remove_tree(folder.path)
            raise
        paths = {placed.port.name: placed.written_at for placed in self._outputs}
        labels = {key: job.text(key) for key in ("display_name", "experiment_name")}
        folder.started(labels, paths)
        ending = Ending("Canceled", error="it was interrupted", interrupted=True)
        try:
            finished = self._execute(values, working)
            node.save_artifacts(working, folder)
            for placed in self._outputs if finished.status == "Completed" else ():
                outputs.publish(placed, folder, self._reporter)
                paths[placed.port.name] = placed.destination
            ending = finished
        except (AmlioError, OSError) as error:
            ending = Ending("Failed", error=getattr(error, "message", str(error)))
        finally:
            # What a failed job left on its disk is kept, to be looked at.
            remove_tree(
                folder.scratch if ending.status == "Completed" else folder.scratch / "inputs"
            )
            folder.ended(ending.status, ending.exit_code, ending.error, paths)
        return self._result(ending, paths)

    def _stage(self, working: list[Path]) -> node.Values:
        code = next((u.snapshot for u in self._request.uploads if u.route == ("code",)), None)
        for folder in working:
            for name in node.SAVED_FOLDERS:
                if not code or name not in code.files:
                    (folder / name).mkdir(parents=True, exist_ok=True)
            if code:
                target = folder / code.root.name if code.root.is_file() else folder
                with self._reporter.transfer("code", code.size) as advance:
                    copy_snapshot(code, target, advance)
        values = {}
        for located in self._inputs:
            target = self._folder.scratch / "inputs" / located.port.name
            values["inputs", located.port.name] = inputs.stage(
                self._plan, located, target, self._reporter
            )
        for placed in self._outputs:
            outputs.create(placed)
            values["outputs", placed.port.name] = placed.value
        return values

    def _execute(self, values: node.Values, working: list[Path]) -> Ending:
        job, folder, everyone = self._job, self._folder, ranks(self._job)
        several = f" as {count(len(everyone), 'rank')}" if len(everyone) > 1 else ""
        self._reporter.note(
            f"running {folder.name}{several} in the current Python environment ({sys.prefix}), "
            "not in the job's image"
        )
        files = {
            key for key, value in values.items() if isinstance(value, Path) and not value.is_dir()
        }
        with node.plain_paths(values, files) as plain, node.links_removed(self._links):
            shared = node.environment(job, folder.name, plain)
            launches = [
                Launch(rank, working[rank.node], shared | rank.variables, folder.log(rank.label))
                for rank in everyone
            ]
            timeout = job.integer("limits", "timeout")
            return processes.run(node.command_line(job, plain), launches, timeout, self._reporter)

    def _result(self, ending: Ending, paths: dict[str, Path]) -> JobResult:
        if ending.interrupted:
            self._reporter.note(f"job {self._folder.name} was canceled")
            raise KeyboardInterrupt
        if ending.log and (tail := _tail(ending.log)):
            self._reporter.note(f"the end of {ending.log}:")
            self._reporter.job_output(tail.encode(), stderr=True)
        for name in node.SAVED_FOLDERS:
            if (self._folder.path / name).exists():
                self._reporter.note(f"./{name} is saved in {self._folder.path / name}")
        return JobResult(
            name=self._folder.name,
            status=ending.status,
            url=self._folder.path.as_uri(),
            outputs={name: str(path) for name, path in paths.items()},
            exit_code=ending.exit_code,
            error=ending.error,
        )


def _tail(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
        lines = file.read().decode(errors="replace").splitlines()
    return "".join(f"  | {redact(line)}\n" for line in lines[-_TAIL_LINES:])
