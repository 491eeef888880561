"""The command job. A step that runs a command is described as one, too."""

import os
import re
from collections.abc import Iterator
from functools import cached_property

from amlio import shell
from amlio.diagnostics import Route
from amlio.spec.assets import HasCommand
from amlio.spec.compute import MISPLACED_IN_A_COMMAND, HasLimits, HasProcesses
from amlio.spec.fields import set_by_azure, text
from amlio.spec.graph import Step
from amlio.spec.job import Job, type_field
from amlio.spec.ports import Input, Output, Source
from amlio.spec.shapes import INVALID, is_bound
from amlio.syntax.trees import scalars_in
from amlio.vocabulary import expressions
from amlio.vocabulary.expressions import Reference
from amlio.vocabulary.locations import Local, Web

_FILE_ENDING = re.compile(r"\.[A-Za-z]\w{0,11}$")
_DECIDED_BY_A_STEP = ("distribution", "resources")


class CommandJob(HasCommand, Job, HasProcesses, HasLimits):
    """An Azure ML command job, with amlio's keys."""

    KIND = "command"
    REQUIRED = ["command"]
    MISPLACED = MISPLACED_IN_A_COMMAND

    type = type_field("command")
    parent_job_name = text("The name of the job that the studio shows as its parent.")
    parameters = set_by_azure()

    step: Step | None = None
    """The step of a pipeline or sweep that it stands for."""
    lacks_its_component = False
    """Whether its step's component is registered, and so may state more than amlio can see."""

    @property
    def is_from_python(self) -> bool:
        return self.document.text is None and self.step is None

    def port(self, reference: Reference) -> Input | Output | None:
        if reference.scope == "inputs":
            return self.inputs.get(reference.name)
        return self.outputs.get(reference.name) if reference.scope == "outputs" else None

    def selection_kind(self, source: Source) -> str:
        """Whether an entry of `paths` is a `file`, a `folder` or a `pattern`."""
        if source.selects:
            return source.selects
        if isinstance(source.location, Local):
            return "folder" if os.path.isdir(self.document.base / source.location.path) else "file"
        without_query = source.text.partition("?")[0]
        is_file = isinstance(source.location, Web) or _FILE_ENDING.search(without_query)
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
        """Each `${{...}}` in the command and in the values of variables, with its route."""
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
        return self.resources.instance_count or 1

    @property
    def processes_per_node(self) -> int:
        return self.distribution.process_count_per_instance or 1

    @property
    def ranks(self) -> int:
        """The number of processes that read data. Parameter servers are not among them."""
        if self.distribution.type == "tensorflow":
            return self.distribution.worker_count or self.nodes
        return self.nodes * self.processes_per_node

    def is_uncertain(self, *keys: str) -> bool:
        """Whether one of these top-level keys has a mistake, or a value that comes only later."""
        for key in keys:
            values = (value for _, value in scalars_in(self.fields.get(key)))
            if self.file.has_fault_within((key,)) or any(value is INVALID for value in values):
                return True
        return any(self.is_decided_later(key) for key in keys if key in _DECIDED_BY_A_STEP)

    def is_decided_later(self, key: str) -> bool:
        """Whether a pipeline fills in some of this key's value when it runs."""
        if self.step is None:
            return False
        if self.step.is_unused_component:
            return True
        return any(is_bound(value) for _, value in scalars_in(self.fields.get(key)))
