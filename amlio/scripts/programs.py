"""A Python script that a job starts, with the local modules that it reaches."""

import re
from collections.abc import Iterator
from functools import lru_cache

from amlio.scripts.imports import Reached, Start, import_graph
from amlio.scripts.launches import Launch
from amlio.scripts.modules import Module
from amlio.scripts.outline import Reach
from amlio.scripts.reading import reading_of
from amlio.spec import CommandJob
from amlio.system.caching import while_files_stay

_graph_of = while_files_stay(import_graph)


class Program:
    """One launch of a Python script, with the modules that it imports.

    Jobs that start a script in the same way share its import graph.
    """

    def __init__(self, launch: Launch) -> None:
        assert launch.code and launch.path
        name = launch.script.value if launch.is_module else ""
        start = Start(launch.path, name, tuple(launch.folders), launch.session.folder)
        self.launch, self.code = launch, launch.code
        self.graph = _graph_of(launch.code, start)
        self.entry = self.graph.entry
        self.modules = self.graph.modules
        self.imports = self.graph.imports
        self.folders = self.graph.folders
        self.packages = self.graph.packages
        self.is_whole = self.graph.is_whole

    def is_certain(self, reach: Reach) -> bool:
        """Whether the job fails if something of this reach does."""
        return reach is Reach.CERTAIN and self.launch.is_certain

    def mentions(self, pattern: re.Pattern[str]) -> bool:
        return self.graph.mentions(pattern)

    def statements(self, mentioning: re.Pattern[str], least: Reach) -> Iterator[Reached]:
        """The statements that match the pattern, and whose reach is `least` or more."""
        return (each for each in self.graph.statements(mentioning) if each.reach >= least)

    def local_module(self, importer: Module, name: str, level: int = 0) -> Module | None:
        return self.graph.local_module(importer, name, level)


program_of = lru_cache(32)(Program)
"""The program of a launch, which must have a `module`."""


@lru_cache(8)
def programs_of(job: CommandJob) -> list[Program]:
    """Each Python script that the job starts, as far as it is on this machine."""
    return [program_of(each) for each in reading_of(job).launches if each.module]
