"""The typed view of a job that rules, compiler passes and back ends read."""

import os
import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from typing import Any

from amlio import shell
from amlio.diagnostics import Position, Route, Span
from amlio.spec.graph import Step, read_graph
from amlio.spec.keys import COMMAND_JOB
from amlio.spec.local_paths import LocalPath, local_paths
from amlio.spec.ports import Input, Output, Source, read_input, read_output, text_or_none
from amlio.spec.project import Project
from amlio.spec.shapes import Fault, Mismatch, conform
from amlio.spec.steps import step_document
from amlio.syntax.document import Document
from amlio.syntax.trees import mapping_at, value_at
from amlio.vocabulary import expressions
from amlio.vocabulary.expressions import Reference
from amlio.vocabulary.locations import Local, Web

_FILE_ENDING = re.compile(r"\.[A-Za-z]\w{0,11}$")


class Target(Enum):
    """What the job is being prepared for, which decides what it must already have."""

    AZURE = auto()
    LOCAL = auto()
    BUILDER = auto()
    """A Python `command()`, whose inputs may be bound later."""


class Job:
    """Reading never fails: `mismatches` lists what did not fit, and the rest is still typed.

    Only a command job has typed fields. A pipeline or a sweep has `steps`, each a command job.
    """

    def __init__(
        self,
        document: Document,
        project: Project | None = None,
        target: Target = Target.AZURE,
        step: Step | None = None,
    ) -> None:
        self.document, self.step = document, step
        self.project = project or Project()
        self.type = str(document.data.get("type", "command"))
        self.mismatches: list[Mismatch] = []
        self.fields: dict[str, Any] = {}
        if self.is_command:
            self.fields = conform(document.data, COMMAND_JOB, (), self.mismatches)
        runs_here = str(document.data.get("compute")).lower() in ("local", "azureml:local")
        self.target = Target.LOCAL if runs_here and target is Target.AZURE else target
        self.command = self.text("command") or ""
        inputs, outputs = self.mapping("inputs"), self.mapping("outputs")
        self.inputs = {str(key): read_input(key, value) for key, value in inputs.items()}
        self.outputs = {str(key): read_output(key, value) for key, value in outputs.items()}
        self.variables = self.mapping("environment_variables")

    @property
    def is_command(self) -> bool:
        return self.type == "command"

    @property
    def is_from_python(self) -> bool:
        return self.document.text is None and self.step is None

    @cached_property
    def graph(self) -> Step | None:
        return read_graph(self.document) if self.type in ("pipeline", "sweep") else None

    @cached_property
    def steps(self) -> dict[Step, "Job"]:
        commands = (step for step in self.graph.walk() if step.runs_a_command) if self.graph else ()
        return {
            step: Job(step_document(step), self.project, self.target, step) for step in commands
        }

    def text(self, *route: str) -> str | None:
        return text_or_none(value_at(self.fields, route))

    def integer(self, *route: str) -> int | None:
        value = value_at(self.fields, route)
        return value if isinstance(value, int) else None

    def flag(self, *route: str) -> bool:
        return value_at(self.fields, route) is True

    def mapping(self, *route: str) -> dict[Any, Any]:
        return mapping_at(self.fields, *route)

    def port(self, reference: Reference) -> Input | Output | None:
        if reference.scope == "inputs":
            return self.inputs.get(reference.name)
        return self.outputs.get(reference.name) if reference.scope == "outputs" else None

    @cached_property
    def data_inputs(self) -> list[Input]:
        return [each for each in self.inputs.values() if each.is_data]

    @cached_property
    def local_paths(self) -> list[LocalPath]:
        return list(local_paths(self.document.data))

    def selection_kind(self, source: Source) -> str:
        """Whether an entry of `paths` is a `file`, a `folder` or a `pattern`."""
        if source.selects:
            return source.selects
        if isinstance(source.location, Local):
            return "folder" if os.path.isdir(self.document.base / source.location.path) else "file"
        is_file = isinstance(source.location, Web) or _FILE_ENDING.search(
            source.text.partition("?")[0]
        )
        return "file" if is_file else "folder"

    @cached_property
    def script(self) -> shell.Script:
        """The command as a shell reads it, with one hole for each of `command_references`."""
        text = self.command.replace(shell.HOLE, shell.FILLER)
        return shell.scan(expressions.mask(text, shell.HOLE, shell.FILLER))

    @cached_property
    def command_references(self) -> list[Reference]:
        return expressions.references(self.command)

    @cached_property
    def references(self) -> list[tuple[Route, Reference]]:
        """Those in the command and in the values of variables."""
        return [
            (route, reference)
            for route, text in self.expanded_texts()
            for reference in expressions.references(text)
        ]

    def expanded_texts(self) -> Iterator[tuple[Route, str]]:
        yield ("command",), self.command
        for name, value in self.variables.items():
            if isinstance(value, str):
                yield ("environment_variables", name), value

    @property
    def nodes(self) -> int:
        return self.integer("resources", "instance_count") or 1

    @property
    def distribution(self) -> str | None:
        return self.text("distribution", "type")

    @property
    def processes_per_node(self) -> int:
        return self.integer("distribution", "process_count_per_instance") or 1

    @property
    def ranks(self) -> int:
        """Processes that read data. Parameter servers are not among them."""
        if self.distribution == "tensorflow":
            return self.integer("distribution", "worker_count") or self.nodes
        return self.nodes * self.processes_per_node

    def has_fault_under(self, *keys: str) -> bool:
        """Whether one of these top-level keys is known to differ from what was meant."""
        routes = [each.route for each in self.document.duplicates]
        routes += [each.route for each in self.mismatches if each.fault is not Fault.UNKNOWN_KEY]
        return any(route[:1] and route[0] in keys for route in routes)

    def position(self, route: Route, *, key: bool = False, within: Span | None = None) -> Position:
        return self.document.position(self.as_written(route), key=key, within=within)

    def as_written(self, route: Route) -> Route:
        """The route with any misspelt keys spelt as they are in the file."""
        written: Route = ()
        for step in route:
            written = self._misspellings.get((*written, step), (*written, step))
        return written

    @cached_property
    def _misspellings(self) -> dict[Route, Route]:
        misspelt = (each for each in self.mismatches if each.fault is Fault.MISSPELT_KEY)
        return {(*each.route[:-1], each.meant): each.route for each in misspelt}
