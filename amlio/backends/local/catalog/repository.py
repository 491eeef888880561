"""Finds the YAML files of a job's repository that define an asset."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from amlio.backends.local.catalog.searching import own_yaml_files, repository_root, submodules
from amlio.diagnostics import InvalidJob, closest
from amlio.diagnostics.reporter import Reporter
from amlio.spec.asset_names import names_in
from amlio.spec.named import Definition, read_definition
from amlio.vocabulary.references import CURATED_REGISTRY, Name


class Repository:
    """A repository's YAML files. They are searched once, when the first name is asked for."""

    def __init__(self, job_folder: Path, reporter: Reporter) -> None:
        self._job_folder, self._reporter = Path(os.path.realpath(job_folder)), reporter

    @cached_property
    def root(self) -> Path:
        return repository_root(self._job_folder)

    def definitions(self, name: Name) -> list[Definition]:
        """The files that define any version of the name. Microsoft's registry has none."""
        if name.registry == CURATED_REGISTRY:
            return []
        own = self._defining(name, self._files_by_name)
        return own or self._defining(name, self._files_of_submodules)

    def _defining(self, name: Name, files_by_name: dict[str, list[Path]]) -> list[Definition]:
        found = []
        for path in files_by_name.get(name.name, ()):
            try:
                definition = read_definition(path)
            except InvalidJob as error:
                file = os.path.relpath(path)
                self._reporter.note_once(f"skipped {file}, which cannot be read: {error.message}")
                continue
            if definition.defines(name):
                found.append(definition)
        return found

    def similar_name(self, name: Name) -> str | None:
        similar = closest(name.name, self._files_by_name.keys() - {name.name}, cutoff=0.8)
        return similar if similar and self.definitions(name._replace(name=similar)) else None

    @cached_property
    def _files_by_name(self) -> dict[str, list[Path]]:
        return self._by_name([self.root])

    @cached_property
    def _files_of_submodules(self) -> dict[str, list[Path]]:
        return self._by_name(submodules(self.root))

    def _by_name(self, roots: Iterable[Path]) -> dict[str, list[Path]]:
        files: dict[str, list[Path]] = {}
        for root in roots:
            for path in own_yaml_files(root, self._job_folder):
                for name in names_in(path):
                    files.setdefault(name, []).append(path)
        return files
