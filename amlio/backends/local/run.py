"""One command job on this machine, from its first check to its record."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from amlio.backends import JobResult
from amlio.backends.local import artifacts, inputs, node, outputs, processes
from amlio.backends.local.code import Code, code_files
from amlio.backends.local.delivery import Delivery
from amlio.backends.local.inputs import reported_at
from amlio.backends.local.invocation import Invocation
from amlio.backends.local.jobs import JobFolder
from amlio.backends.local.log_tail import tail_of
from amlio.backends.local.measuring import CUT, Cost, Trace
from amlio.backends.local.options import RunOptions
from amlio.backends.local.processes import CANCELED, EVICTED, INTERRUPTED, Ending, RankProcess
from amlio.backends.local.publishing import Publication
from amlio.backends.local.pythons import Activation
from amlio.backends.local.ranks import Rank, ranks
from amlio.backends.local.saving import Saver
from amlio.backends.local.tracking import TrackedRun, start_run
from amlio.backends.local.workspace import LocalWorkspace
from amlio.backends.outline import outline_of
from amlio.backends.uploads import Upload
from amlio.diagnostics import AmlioError, count
from amlio.diagnostics.errors import message_of, with_its_fix
from amlio.diagnostics.reporter import Reporter
from amlio.diagnostics.secrets import remember_environment
from amlio.environments.building.progress import BuildFailed, BuildStopped
from amlio.storage.files import fetch_files, remove_tree
from amlio.system.signals import interrupts_held

__all__ = ["Cost", "Run", "Watch"]

Watch = Callable[[], Ending | None]
"""Asked often whether a step or trial must end, for a reason that lies outside it."""


class Run:
    """Runs one command job. The constructor only finds its data; nothing is written until `run`."""

    def __init__(
        self,
        name: str,
        invocation: Invocation,
        uploads: list[Upload],
        workspace: LocalWorkspace,
        reporter: Reporter,
        options: RunOptions,
        code: Code | None = None,
    ) -> None:
        """`code` is what has been listed already, for the many jobs of one step."""
        self._invocation, self._snapshots = invocation, dict(uploads)
        self._reporter, self._options = reporter, options
        plan = self._plan = invocation.plan
        self._job = plan.job
        self.folder = JobFolder(name)
        self._build_log = self.folder.path / "system_logs" / "environment_build_log.txt"
        self.cost = Cost()
        self._experiment = plan.job.experiment_name or options.experiment or Path.cwd().name
        self._working_folders = [
            self.folder.scratch / f"node{index}" for index in range(self._job.nodes)
        ]
        self._keeps_its_folder = options.detached or options.parent is not None
        """False until the job has really begun. An error before that leaves no job behind."""
        with reported_at(plan, ("name",)):
            if self.folder.path.exists():
                raise self.folder.name_taken()
        self.outputs: list[outputs.Placed] = []
        self.traces: dict[str, Trace] = {}
        self.command_start = 0.0
        """When the command started, by the monotonic clock."""
        self._inputs, self._links = [], []
        for port in invocation.inputs.values():
            if port.is_data:
                route = port.sources[0].route
                with reported_at(plan, route):
                    find = inputs.locate(plan, port, self._snapshots.get(route), workspace)
                self._inputs.append((port, find))
        for output in invocation.outputs.values():
            with reported_at(plan, output.route):
                self.outputs.append(outputs.place(output, self.folder, workspace.datastores))
        for link in plan.links:
            with reported_at(plan, link.route):
                node.check_link(Path(link.path))
            self._links.append(Path(link.path))
        self._code = code or code_files(plan, self._snapshots.get(("code",)))
        self._python = workspace.pythons.for_job(plan.source)
        self._tracked: TrackedRun | None = None
        self._watch: Watch = lambda: None
        self._saver = Saver(self.folder, self._working_folders, self.outputs, reporter)
        self._output_paths = {placed.port.name: placed.written_at for placed in self.outputs}

    def history(self, metric: str) -> list[float]:
        """Each value that the job has logged under this name so far."""
        return self._tracked.history(metric) if self._tracked else []

    def run(self, watch: Watch = lambda: None) -> JobResult:
        remember_environment()
        self._watch = watch
        folder, ending = self.folder, INTERRUPTED
        labels = {
            "display_name": self._invocation.display_name,
            "experiment_name": self._experiment,
        }
        with folder.claimed({"type": "command", "parent": self._options.parent, **labels}):
            outline = outline_of(self._plan.source)
            folder.keep_outline(replace(outline, is_built_here=self._python.is_the_jobs_own))
            folder.keep_inputs(self._invocation.literal_inputs)
            try:
                ending = self._run_and_register()
            except (AmlioError, OSError) as error:
                if not self._keeps_its_folder:
                    raise
                ending = Ending("Failed", error=message_of(error))
            except Exception as fault:
                ending = Ending("Failed", error=f"amlio itself failed ({type(fault).__name__})")
                raise
            finally:
                with interrupts_held():
                    self._finish(ending)
        return self._result(ending)

    def _run_and_register(self) -> Ending:
        ending = self._run_in_environment()
        if ending.status == "Completed":
            self._output_paths = {placed.port.name: placed.destination for placed in self.outputs}
            outputs.register(self.outputs, self.folder, self._reporter)
        return ending

    def _finish(self, ending: Ending) -> None:
        if not self._keeps_its_folder:  # Its data could not be fetched, so it never began.
            remove_tree(self.folder.path)
            return
        if self._tracked:
            self._tracked.end(ending.status)
        self.folder.free_node_data()
        if ending.status == "Completed":  # What a failed job left on its disk is kept, to look at.
            remove_tree(self.folder.scratch)
        self.folder.update(
            self._output_paths, status=ending.status, exit_code=ending.exit_code, error=ending.error
        )

    def _run_in_environment(self) -> Ending:
        log = self._build_log

        def is_stopped() -> bool:
            return self._requested_ending() is not None

        try:
            with self._python.ready(log, is_stopped, self._reporter) as python:
                return self._run_with_eviction(python)
        except BuildStopped:
            self._keeps_its_folder = True
            return self._requested_ending() or INTERRUPTED
        except BuildFailed as error:
            self._keeps_its_folder = True
            return Ending("Failed", error=message_of(error), log=log if log.exists() else None)

    def _run_with_eviction(self, python: Activation) -> Ending:
        self._saver.prepare()
        preempt_after = self._options.preempt_after
        ending = self._attempt(python, preempt_after)
        if ending.status == EVICTED:
            self._reporter.note(
                f"evicted after {preempt_after:g} s; starting again with only the rw_mount outputs"
            )
            remove_tree(self.folder.scratch)
            return self._attempt(python, None)
        if preempt_after is not None and ending.status == "Completed":
            self._reporter.note("the job ended before its eviction; try a shorter --preempt-after")
        return ending

    def _requested_ending(self) -> Ending | None:
        return CANCELED if self.folder.is_asked_to_cancel else self._watch()

    def _reason_to_stop(
        self, delivery: Delivery, preempt_after: float | None, seconds: float
    ) -> Ending | None:
        timeout = self._invocation.timeout
        if ending := self._requested_ending():
            return ending
        if delivery.is_over_time(seconds):
            delivery.break_mounts()
            return CUT
        if timeout and seconds >= timeout:
            log = min((self.folder.path / "user_logs").iterdir())
            return Ending(
                "Canceled", error=f"it timed out after {timeout} s (limits.timeout)", log=log
            )
        if preempt_after is not None and seconds >= preempt_after:
            return Ending(EVICTED, is_abrupt=True)
        return None

    def _attempt(self, python: Activation, preempt_after: float | None) -> Ending:
        variables = self._invocation.variables
        with (
            Delivery(self.folder, variables, self._reporter, self._options) as delivery,
            Publication(self._reporter) as publication,
        ):
            self._stage(delivery)
            self._keeps_its_folder = True
            if ending := self._requested_ending():
                return ending
            if delivery.is_over_time():
                self.cost = delivery.cost(0)
                return CUT
            self.folder.update(self._output_paths, status="Running")
            with node.plain_paths(delivery.values) as values, node.links_removed(self._links):
                stop = partial(self._reason_to_stop, delivery, preempt_after)
                ending, seconds = self._execute(python, values, stop)
                self.cost, self.traces = delivery.cost(seconds), delivery.traces
                ending = self._saver.save(ending, delivery.values, publication)
            try:
                delivery.unmount(abruptly=ending.is_abrupt)
            except AmlioError as error:
                return ending.with_fault(with_its_fix(error))
            if ending.status == "Completed":
                with interrupts_held():
                    publication.publish()
            return ending

    def _stage(self, delivery: Delivery) -> None:
        """Puts the inputs, the outputs' folders and the code in place."""
        for port, find in self._inputs:
            if find is None:
                delivery.values["inputs", port.name] = port.sources[0].text
                continue
            with reported_at(self._plan, port.sources[0].route):
                data = find(self.folder.scratch / "fetched" / port.name, self._reporter)
                delivery.add_input(port, data, self._invocation.timeout)
            if delivery.is_over_time():
                return
        for placed in self.outputs:
            placed.folder.mkdir(parents=True, exist_ok=True)
            delivery.add_output(placed)
        code = self._code
        self._reporter.note_each(code.skipped, once=True)
        for folder in self._working_folders:
            for name in artifacts.SAVED_FOLDERS:
                if name not in code.files:
                    (folder / name).mkdir(parents=True, exist_ok=True)
            with self._reporter.transfer("code", code.size) as advance:
                fetch_files(code.files, folder, advance)
        delivery.await_mounts()

    def _execute(
        self, python: Activation, values: node.Values, stop: processes.Stop
    ) -> tuple[Ending, float]:
        """Runs the command, and returns how it ended and how many seconds it took."""
        folder, all_ranks = self.folder, ranks(self._job)
        several = f" as {count(len(all_ranks), 'rank')}" if len(all_ranks) > 1 else ""
        self._reporter.note(f"running {folder.name}{several}")
        root = self._options.parent or folder.name
        context = node.context_variables(self._options.workspace, self._experiment, root)
        # An evicted job goes on in the same run.
        self._tracked = self._tracked or self._start_tracking()
        context |= self._tracked.variables
        inherited = python.variables(os.environ)
        shared = node.environment(self._invocation, folder.name, values, inherited, context)
        launches = [self._launch(rank, shared) for rank in all_ranks]
        command = node.command_line(self._invocation, folder.name, values)
        start = self.command_start = time.monotonic()
        ending = processes.run(command, launches, stop, folder.marker, self._reporter)
        return ending, (ending.at or start) - start

    def _start_tracking(self) -> TrackedRun:
        return start_run(
            self.folder,
            self._experiment,
            self._invocation.variables,
            self._reporter,
            command=self._invocation.command,
            is_throwaway=self._options.shaping is not None,
        )

    def _launch(self, rank: Rank, shared: dict[str, str]) -> RankProcess:
        label = " ".join(filter(None, (self._options.label, rank.label)))
        log = self.folder.log(rank.label)
        return RankProcess(
            rank, self._working_folders[rank.node], shared | rank.variables, log, label or None
        )

    def _result(self, ending: Ending) -> JobResult:
        folder = self.folder
        if ending.interrupted:
            self._reporter.note(f"job {folder.name} was canceled")
            raise KeyboardInterrupt
        if ending.log:
            self._point_to(ending.log)
        for name in artifacts.SAVED_FOLDERS:
            if (folder.path / name).exists():
                self._reporter.note(f"./{name} is saved in {folder.path / name}")
        return folder.result()

    def _point_to(self, log: Path) -> None:
        """Names the log of a failure, and shows its end unless the user has just seen that."""
        is_measured = self._options.shaping is not None  # Such a run's output is not shown.
        if log != self._build_log and not is_measured:
            self._reporter.note(f"the log is {log}")
        elif tail := tail_of(log):
            self._reporter.note(f"the end of {log}:")
            self._reporter.job_output(tail.encode(), stderr=True)
