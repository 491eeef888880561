"""A pipeline or a sweep on this machine: each step or trial is a local job of its own."""

import re
import time
from collections.abc import Iterator
from dataclasses import replace
from graphlib import TopologicalSorter
from itertools import islice
from pathlib import Path
from typing import Any

from amlio.backends import JobResult, Request
from amlio.backends.local.datastores import Datastores
from amlio.backends.local.jobs import JobFolder
from amlio.backends.local.run import Options, Run, refuse_what_cannot_run
from amlio.backends.local.sampling import trial_parameters
from amlio.backends.uploads import uploads
from amlio.compiler import compile_job
from amlio.diagnostics import AmlioError, InvalidJob, Route, count, shown
from amlio.diagnostics.errors import message_of
from amlio.diagnostics.reporter import Reporter
from amlio.spec import CommandJob, Target
from amlio.spec.assembly import command_jobs
from amlio.spec.bindings import Absent, Literal, StepOutput, resolve, resolve_input, writer_of
from amlio.spec.graph import Step
from amlio.spec.local_paths import Role
from amlio.spec.records import read_as
from amlio.syntax.trees import REMOVE, mapping_at, updated
from amlio.system.signals import interrupts_held
from amlio.vocabulary import expressions

_MOST_TRIALS = 1000  # Azure ML's own limit.


class CompositeRun:
    """Making one refuses what cannot run here; nothing is written until `run`."""

    def __init__(
        self,
        request: Request,
        graph: Step,
        datastores: Datastores,
        reporter: Reporter,
        options: Options,
    ) -> None:
        self._source, self._graph, self.folder = request.plan.source, graph, JobFolder(request.name)
        self._datastores, self._reporter = datastores, reporter
        experiment = self._source.experiment_name
        self._commands = command_jobs(graph)
        self._options = options._replace(parent=request.name, experiment=experiment)
        self._produced: dict[tuple[Step, str], str] = {}
        self._paths: dict[tuple[Step, str], Path] = {}
        self._children: list[str] = []
        if self.folder.path.exists():
            raise self.folder.name_taken()
        leaves = [step for step in graph.walk() if not step.steps]
        for step in leaves:
            _refuse_step(step)
        self._needs = {step: set(_needs(step)) for step in leaves}
        for step in leaves:
            self._prepared(step, "check", next(_parameters(step)), checking=True)

    def run(self) -> JobResult:
        labels = {
            key: self._source.document.data.get(key) for key in ("display_name", "experiment_name")
        }
        status, error = "Canceled", "it was interrupted"
        with self.folder.claimed({"type": self._graph.type, **labels}):
            self.folder.update(status="Running")
            try:
                failures = list(self._run_steps())
                status, error = ("Failed", "; ".join(failures)) if failures else ("Completed", "")
                if self.folder.is_asked_to_cancel:
                    status, error = "Canceled", "it was canceled"
            except (AmlioError, OSError) as fault:
                status, error = "Failed", message_of(fault)
            except Exception as fault:
                status, error = "Failed", f"amlio itself failed ({type(fault).__name__})"
                raise
            finally:
                writers = (
                    (str(n), writer_of(self._graph, str(n)))
                    for n in self._graph.node.at("outputs").mapping
                )
                outputs = {name: self._paths[key] for name, key in writers if key in self._paths}
                with interrupts_held():
                    self.folder.update(outputs, status=status, error=error or None)
        return self.folder.result()

    def _run_steps(self) -> Iterator[str]:
        """One at a time. Yields what went wrong."""
        go_on = self._graph.node.at("settings", "continue_on_step_failure").value is not False
        unfinished: set[Step] = set()
        for step in TopologicalSorter(self._needs).static_order():
            if self.folder.is_asked_to_cancel:
                return
            if self._needs[step] & unfinished or (unfinished and not go_on):
                self._reporter.note(f"step {step.label} is not run, since a step before it failed")
                unfinished.add(step)
            elif error := self._run_step(step):
                unfinished.add(step)
                yield f"step {shown(step.label)}: {error}" if step.label else error

    def _run_step(self, step: Step) -> str | None:
        if step.type != "sweep":
            return self._run_child(step, self._prepared(step, step.label, {}), f"step {step.label}")
        self._reporter.note_once(
            "a local sweep runs one trial at a time and reads no metric, so it stops none early, "
            "and its outputs are those of the first trial that completes"
        )
        limit, errors = step.node.at("limits", "timeout").value, []
        deadline = time.monotonic() + limit if isinstance(limit, int) else None
        for number, parameters in enumerate(_parameters(step)):
            left = None if deadline is None else round(deadline - time.monotonic())
            if self.folder.is_asked_to_cancel or (left is not None and left < 1):
                break
            values = ", ".join(f"{name}={value}" for name, value in parameters.items())
            label = ".".join(filter(None, (step.label, str(number))))
            title = f"{label} ({values})"
            run = self._prepared(step, label, parameters, title=title, seconds=left)
            errors.append(self._run_child(step, run, f"trial {title}"))
        if all(errors):
            return (
                f"none of {count(len(errors), 'trial')} completed: {errors[0]}"
                if errors
                else "no trial ran"
            )
        return None

    def _run_child(self, step: Step, run: Run, announcement: str) -> str | None:
        self._children.append(run.folder.name)
        self.folder.update(children=self._children)
        self._reporter.note(announcement)
        result = run.run()
        for name, uri in run.output_uris.items() if result.status == "Completed" else ():
            self._produced.setdefault((step, name), uri)
            self._paths.setdefault((step, name), Path(result.outputs[name]))
        return result.error

    def _prepared(
        self,
        step: Step,
        label: str,
        parameters: dict[str, Any],
        *,
        title: str = "",
        seconds: int | None = None,
        checking: bool = False,
    ) -> Run:
        document = self._commands[step].document
        data = document.data

        def filled(text: Any) -> Any:
            def value(found: expressions.Reference) -> str | None:
                if found.scope == "search_space" and found.name in parameters:
                    return str(parameters[found.name])
                if found.scope == "parent":
                    bound = resolve(step, found.name.split("."))
                    return str(bound.value) if isinstance(bound, Literal) else None
                return None

            return expressions.substitute(text, value) if isinstance(text, str) else text

        changes: dict[Route, Any] = {
            ("display_name",): title or label,
            ("command",): filled(data["command"]),
        }
        for key in ("inputs", "environment_variables"):
            changes |= {(key, name): filled(value) for name, value in mapping_at(data, key).items()}
        for name in mapping_at(data, "inputs").keys() - parameters.keys():
            bound = resolve_input(step, name).value
            if isinstance(bound, Absent):
                changes["inputs", name] = REMOVE
            elif isinstance(bound, StepOutput) and checking:
                changes["inputs", name] = ""  # An earlier step has yet to write it.
            elif isinstance(bound, StepOutput):
                changes["inputs", name] = data["inputs"][name] | {"path": self._produced[bound]}
        for name in mapping_at(data, "outputs"):
            if (
                step,
                name,
            ) in self._produced:  # A sweep registers one version, not one for each trial.
                changes |= {("outputs", name, key): REMOVE for key in ("name", "version")}
        if seconds is not None:
            changes["limits", "timeout"] = min(
                seconds, mapping_at(data, "limits").get("timeout", seconds)
            )
        job = read_as(
            CommandJob,
            replace(document, data=updated(data, changes)),
            self._source.project,
            Target.LOCAL,
        )
        refuse_what_cannot_run(plan := compile_job(job))
        name = f"{self.folder.name}_{re.sub(r'[^A-Za-z0-9_]', '-', label)}"
        request = Request(plan, name, uploads(plan, Role.CODE), "this machine")
        return Run(request, self._datastores, self._reporter, self._options)


def _refuse_step(step: Step) -> None:
    if not step.runs_a_command:
        what, key = (
            f"is a {step.type} step" if step.definition else "uses a registered component",
            "type",
        )
    elif step.definition is None:
        what, key = "uses a registered component", str(step.definition_key)
    elif "command" not in step.definition:
        what, key = "has no command", "command"
    else:
        return
    position = step.node.position((key,))
    who = f"step {shown(step.label)}" if step.label else "the job"
    raise InvalidJob.at(
        position, "local-run", f"{who} {what}, which cannot run here", "submit it to Azure"
    )


def _needs(step: Step) -> Iterator[Step]:
    for name in step.given("inputs"):
        producer = resolve_input(step, name).value
        if not isinstance(producer, StepOutput):
            continue
        if producer.step.steps:
            position = step.node.position(("inputs", name))
            message = (
                f"no step of {shown(producer[0].label)} writes its output {shown(producer[1])}"
            )
            raise InvalidJob.at(position, "local-run", message, "bind a step's output to it")
        yield producer.step


def _parameters(step: Step) -> Iterator[dict[str, Any]]:
    if step.type != "sweep":
        return iter([{}])
    most = step.node.at("limits", "max_total_trials").value
    try:
        return islice(
            trial_parameters(step.node.fields),
            most if isinstance(most, int) and most > 0 else _MOST_TRIALS,
        )
    except AmlioError as error:
        key = "sampling_algorithm" if "sampling" in error.message else "search_space"
        position = step.node.position((key,))
        raise InvalidJob.at(position, "local-run", error.message, error.hint) from error
