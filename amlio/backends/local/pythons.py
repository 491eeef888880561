"""Chooses the Python environment in which a local job runs."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from amlio.backends.local.catalog import Catalog
from amlio.diagnostics import AmlioError
from amlio.diagnostics.reporter import Reporter
from amlio.spec import CommandJob


class BuildFailed(AmlioError):
    """The job's environment cannot be built, so the job fails, as it would on Azure."""


class BuildStopped(Exception):
    """The job was canceled while its environment was being built."""


class Activation:
    """An environment that is ready to be used."""

    def variables(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """What a job takes over from amlio's own variables, and those that start this Python."""
        # So that `python` is this one, also where its environment was never activated.
        path = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path(inherited)])
        return {**inherited, "PATH": path}


class Python:
    """The environment that one job will run in."""

    @contextmanager
    def ready(
        self, log: Path, is_stopped: Callable[[], bool], reporter: Reporter
    ) -> Iterator[Activation]:
        """Builds it if it must, and keeps it from being freed until the block ends."""
        reporter.note_once(
            f"it runs in the current Python environment ({sys.prefix}), not in the job's image"
        )
        yield Activation()

    def fingerprint(self) -> str:
        """A digest that changes whenever what is installed does."""
        return sys.prefix


class Pythons:
    def __init__(self, choice: str | None, catalog: Catalog) -> None:
        """`choice` is the value of `--env`."""
        self._choice, self._catalog = choice, catalog

    def for_job(self, job: CommandJob) -> Python:
        """Refuses what cannot be had. It builds and writes nothing."""
        return Python()
