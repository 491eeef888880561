"""Finds what a name such as `azureml:NAME@latest` stands for in a local run."""

from collections.abc import Callable, Mapping
from pathlib import Path

from amlio.diagnostics.reporter import Reporter
from amlio.workspace.locating import Workspace


class Catalog:
    """Making one reads nothing, since most jobs name no asset."""

    def __init__(
        self,
        folder: Path,
        overrides: Mapping[str, Path],
        find_workspace: Callable[[], Workspace | None],
        reporter: Reporter,
    ) -> None:
        """`folder` holds the job's file, and `overrides` are those of `--asset`."""
        self._folder, self._overrides = folder, overrides
        self._find_workspace, self._reporter = find_workspace, reporter

    def environment_file(self, reference: str) -> Path | None:
        """A file that defines the environment of that name. None if nothing here knows it."""
        return self._overrides.get(reference.removeprefix("azureml:").split("@")[0].split(":")[0])

    def component_file(self, reference: str) -> Path | None:
        """A file that defines the component of that name. None if nothing here knows it."""
        return self.environment_file(reference)
