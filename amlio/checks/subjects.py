"""Finds all that rules look at for one file: the files that it includes, their parts, its steps."""

from collections.abc import Iterator

from amlio.diagnostics import Finding, InvalidJob
from amlio.spec import CommandJob, CompositeJob, Job
from amlio.spec.assembly import command_jobs
from amlio.spec.assets import Environment
from amlio.spec.components import ComponentWithPorts
from amlio.spec.graph import Step, read_graph, read_included
from amlio.spec.local_paths import definition_path
from amlio.spec.records import Record, Spec, read_as
from amlio.spec.schedule import Schedule
from amlio.spec.spots import SpecFile
from amlio.spec.table_uses import TableUse, TableUses

Subject = SpecFile | Record | Step | TableUse


class Subjects:
    def __init__(self, top: Spec) -> None:
        self.specs: dict[SpecFile, Spec] = {}
        """What each file holds, with the given file first."""
        self.unreadable: list[Finding] = []
        self.table_uses = TableUses()
        self._records: list[Record] = []
        self._steps: list[Step] = []
        self._commands: list[CommandJob] = []
        self._environment_files: set[tuple[object, ...]] = set()
        self._add_with_steps(top)
        self._add_tables()

    def __iter__(self) -> Iterator[Subject]:
        yield from self.specs
        yield from self._records
        yield from self._steps
        yield from self.table_uses.by_spot.values()
        for command in self._commands:
            # A value may be right where it is written, and wrong for the key that it is bound to.
            if command.file.mismatches:
                yield command.file
            yield command

    def _add_with_steps(self, spec: Spec) -> None:
        self._add_file(spec)
        if isinstance(spec, CompositeJob):
            self._add_graph(spec.graph, spec.steps)
        elif isinstance(spec, ComponentWithPorts):
            graph = read_graph(spec)
            self._add_graph(graph, command_jobs(graph))
        elif isinstance(spec, Schedule) and isinstance(spec.job, InvalidJob):
            self.unreadable += spec.job.findings
        elif isinstance(spec, Schedule) and isinstance(spec.job, Job):
            self._add_with_steps(spec.job)

    def _add_graph(self, graph: Step, commands: dict[Step, CommandJob]) -> None:
        self._commands += commands.values()
        for step in graph.walk():
            self._steps.append(step)
            if step.unreadable:
                self.unreadable += step.unreadable.findings
            for part in (step.node, step.definition):
                if isinstance(part, Spec) and not part.spot.route:
                    self._add_file(part)

    def _add_tables(self) -> None:
        # A step's command has inputs whose `type` only its component states.
        for record in (*self._records, *self._commands):
            self.table_uses.add_those_in(record)
        for table in self.table_uses.tables:
            self._add_file(table)

    def _add_file(self, spec: Spec) -> None:
        if spec.file in self.specs:
            return
        self.specs[spec.file] = spec
        for record in spec.walk():
            self._records.append(record)
            if isinstance(record, Environment) and (record.reference or "").startswith("file:"):
                self._add_environment_file(record)

    def _add_environment_file(self, user: Environment) -> None:
        local = definition_path(user.spot.route, user.reference)
        seen_as = user.document.base, user.reference
        if local is None or seen_as in self._environment_files:
            return
        self._environment_files.add(seen_as)
        try:
            if document := read_included(user.spot, local):
                self._add_file(read_as(Environment, document, user.project, user.target))
        except InvalidJob as error:
            self.unreadable += error.findings
