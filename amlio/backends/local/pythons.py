"""Chooses the Python environment in which a local job runs."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

from amlio.backends.local.catalog import Catalog
from amlio.backends.local.job_environments import blueprint_for, can_be_built
from amlio.diagnostics import AmlioError, UsageError
from amlio.diagnostics.reporter import Reporter
from amlio.environments.building.blueprints import Blueprint
from amlio.environments.building.cache import built, edition_of
from amlio.environments.building.progress import Progress
from amlio.environments.files import as_written
from amlio.environments.installed.activating import activated, in_front, usual_names
from amlio.environments.installed.interpreters import (
    Interpreter,
    current_interpreter,
    interpreter_at,
)
from amlio.environments.installed.stamps import digest, stamp_of_installed
from amlio.spec import CommandJob
from amlio.spec.project import JOBS_OWN_ENVIRONMENT
from amlio.system.threads import Once


class Activation(NamedTuple):
    """An environment that is ready to be used."""

    interpreter: Interpreter
    is_isolated: bool
    """False for the current environment, which is used with all that the user has set."""
    names: Path | None = None
    """A folder that has the `python` or `pip` which the interpreter's own folder lacks."""
    own_variables: Mapping[str, str] = {}

    def variables(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """What a job takes over from amlio's own variables, and those that start this Python."""
        if self.is_isolated:
            variables = activated(self.interpreter, inherited)
        else:  # So that `python` is this one, also where its environment was never activated.
            variables = in_front(self.interpreter.program.parent, inherited)
        if self.names:
            variables = in_front(self.names, variables)
        return variables | dict(self.own_variables)


class Python(ABC):
    """The environment that one job will run in."""

    is_the_jobs_own = False

    @abstractmethod
    def ready(
        self, log: Path, is_stopped: Callable[[], bool], reporter: Reporter
    ) -> AbstractContextManager[Activation]:
        """Builds the environment if needed, and keeps `clean` from freeing it during the block."""

    @abstractmethod
    def fingerprint(self) -> str:
        """A digest that changes whenever what is installed does."""


class _Existing(Python):
    def __init__(self, activation: Activation, job: CommandJob, once: Once) -> None:
        self._activation, self._job, self._once = activation, job, once

    @contextmanager
    def ready(
        self, log: Path, is_stopped: Callable[[], bool], reporter: Reporter
    ) -> Iterator[Activation]:
        self._announce(reporter)
        activation = self._activation
        with usual_names(activation.interpreter, with_pip=activation.is_isolated) as names:
            yield activation._replace(names=names)

    def fingerprint(self) -> str:
        interpreter, variables = self._activation.interpreter, self._activation.variables
        return self._once(
            ("stamp", interpreter), lambda: stamp_of_installed(interpreter, variables(os.environ))
        )

    def _announce(self, reporter: Reporter) -> None:
        job, (program, prefix) = self._job, self._activation.interpreter
        if self._activation.is_isolated:
            reporter.note_once(f"it runs in the environment of {program}, not in the job's image")
            return
        reporter.note_once(
            f"it runs in the current Python environment ({prefix}), not in the job's image"
        )
        if self._once(("can be built", _environment_of(job)), lambda: can_be_built(job)):
            reporter.note_once("`--env job` builds the job's own environment, and runs it there")


class _Built(Python):
    is_the_jobs_own = True

    def __init__(self, blueprint: Blueprint) -> None:
        self._blueprint = blueprint

    @contextmanager
    def ready(
        self, log: Path, is_stopped: Callable[[], bool], reporter: Reporter
    ) -> Iterator[Activation]:
        blueprint = self._blueprint
        for note in blueprint.notes:
            reporter.note_once(note)
        with (
            built(blueprint, Progress(log, is_stopped, reporter)) as build,
            usual_names(build.python, with_pip=True) as names,
        ):
            for note in build.notes:
                reporter.note_once(note)
            reporter.note_once(f"it runs in the environment of {blueprint.source} ({build.prefix})")
            yield Activation(build.python, True, names, build.variables | dict(blueprint.variables))

    def fingerprint(self) -> str:
        variables = sorted(self._blueprint.variables.items())
        return digest([self._blueprint.key, edition_of(self._blueprint), repr(variables)])


class Pythons:
    def __init__(self, choice: str | None, catalog: Catalog) -> None:
        """`choice` is the value of `--env`."""
        self._choice, self._catalog = choice, catalog
        self._once = Once()

    def for_job(self, job: CommandJob) -> Python:
        """The environment for a job, or an error if it is unusable. Nothing is built yet."""
        choice = job.project.env if self._choice is None else self._choice
        if choice == JOBS_OWN_ENVIRONMENT:
            key = "blueprint", _environment_of(job)
            return _Built(self._once(key, lambda: blueprint_for(job, self._catalog)))
        if choice is None:
            interpreter = self._once("current", current_interpreter)
        else:
            interpreter = self._once(("path", choice), lambda: self._interpreter_at(choice))
        return _Existing(Activation(interpreter, is_isolated=choice is not None), job, self._once)

    def _interpreter_at(self, path: str) -> Interpreter:
        forms = "`job`, a Python interpreter or an environment's folder"
        if not path:
            raise UsageError("--env is empty", f"give it {forms}")
        try:
            return interpreter_at(path)
        except AmlioError as error:
            setting = "`env` under [tool.amlio]" if self._choice is None else "--env"
            raise UsageError(f"{setting}: {error.message}", f"give it {forms}") from error


def _environment_of(job: CommandJob) -> tuple[Path, str]:
    """A key that is equal for jobs with the same environment, such as a sweep's trials."""
    spot = as_written(job.environment.spot)
    return spot.file.document.base, repr(spot.written)
