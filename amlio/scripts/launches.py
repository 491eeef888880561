"""What reading a command gives: each start of a script, and what else the command does."""

import posixpath
from dataclasses import dataclass, field
from enum import Enum, auto

from amlio.scripts.code import Code
from amlio.scripts.launchers import (
    PYTHON,
    Launcher,
    program_name,
)
from amlio.scripts.lookup import search_path
from amlio.scripts.modules import Module
from amlio.scripts.session import Session
from amlio.scripts.words import Argument


class Language(Enum):
    PYTHON = auto()
    SHELL = auto()
    OTHER = auto()


@dataclass(eq=False)
class Launch:
    """One start of a script."""

    language: Language
    program: Argument
    """The word that starts it: an interpreter, a launcher, or the script itself."""
    script: Argument
    """Its path, or with `is_module` its dotted name."""
    arguments: list[Argument]
    session: Session
    code: Code | None
    """None if the job's code is not on this machine."""
    is_sure_to_run: bool
    is_module: bool = False
    launcher: Launcher | None = None
    is_isolated: bool = False
    is_failure_ignored: bool = False
    """If it fails, the command goes on to other work."""
    path: str | None = None
    """The script's path within the code, even if no file is there. None if it is unknown."""

    @property
    def is_certain(self) -> bool:
        """Whether a mistake in the script, as it is on this machine, means that the job fails."""
        return self.is_sure_to_run and not self.is_failure_ignored and not self.session.edits_files

    @property
    def module(self) -> Module | None:
        """The Python file that runs as `__main__`, if it is uploaded."""
        if self.language is Language.PYTHON and self.code and self.path:
            return self.code.module(self.path)
        return None

    @property
    def folders(self) -> list[str | None]:
        """The folders that Python searches for modules. None stands for unknown folders."""
        if self.is_isolated:
            return [None]
        if self.is_module or self.path is None:
            return search_path(self.session.folder, self.session)
        return search_path(posixpath.dirname(self.path) or ".", self.session)

    @property
    def python_version(self) -> tuple[int, int] | None:
        """The version in the program's name, as in `python3.9`, or None."""
        found = PYTHON.fullmatch(program_name(self.program))
        if found is None:
            return None
        if found["major"] == "2":
            return 2, 7
        return (int(found["major"]), int(found["minor"])) if found["minor"] else None


@dataclass
class Reading:
    """All that was learnt from reading one command."""

    launches: list[Launch] = field(default_factory=list)
    assignments: list[tuple[str, Argument]] = field(default_factory=list)
    """Each variable that the shell sets, with the word that does so."""
    absent_folders: list[Argument] = field(default_factory=list)
    """The folders that `cd` is given, and that the code lacks."""
    absent_requirements: list[Argument] = field(default_factory=list)
    """The files that `pip install -r` is given, and that are not uploaded."""
    runs_unknown_programs: bool = False
