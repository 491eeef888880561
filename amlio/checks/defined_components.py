"""Finds the file that defines a registered component, among the files that one run checks."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from amlio.diagnostics import AmlioError
from amlio.spec.asset_names import names_in
from amlio.spec.components import ComponentWithPorts
from amlio.spec.graph import Step
from amlio.spec.named import Definition, meant_by, the_only
from amlio.spec.records import Spec, read_as
from amlio.spec.steps import component_class
from amlio.syntax.document import Document
from amlio.vocabulary.references import COMPONENTS, CURATED_REGISTRY, Name, parse_name


class DefinedComponents:
    """Chooses among the files as a local run does. It reads nothing until a step asks."""

    def __init__(self, paths: Sequence[Path], load: Callable[[Path], Document | None]) -> None:
        self._paths, self._load = paths, load
        self._by_name: dict[Name, ComponentWithPorts | None] = {}

    def of(self, step: Step) -> ComponentWithPorts | None:
        """The component that a step names, as a file defines it. None if no one file does."""
        if not step.names_its_component or step.definition is not None:
            return None
        name = parse_name(step.node.fields[step.definition_key], COMPONENTS)
        if name is None or name.kind != COMPONENTS or name.registry == CURATED_REGISTRY:
            return None
        if name not in self._by_name:
            self._by_name[name] = self._read(name, step.node)
        return self._by_name[name]

    def _read(self, name: Name, user: Spec) -> ComponentWithPorts | None:
        definition = self._definition(name)
        if definition is None:
            return None
        document = definition.document
        component = read_as(component_class(document.data), document, user.project, user.target)
        return component if isinstance(component, ComponentWithPorts) else None

    def _definition(self, name: Name) -> Definition | None:
        documents = filter(None, map(self._load, self._files_by_name.get(name.name, ())))
        definitions = [each for each in map(Definition, documents) if each.defines(name)]
        try:
            # A file without a `version` may have been registered as any version.
            if name.version and not any(each.version for each in definitions):
                return the_only(name, definitions)
            return meant_by(name, definitions)
        except AmlioError:  # Several files could be meant.
            return None

    @cached_property
    def _files_by_name(self) -> dict[str, list[Path]]:
        files: dict[str, list[Path]] = {}
        for path in self._paths:
            if path.is_file():  # A pipe can be read only once.
                for name in names_in(path):
                    files.setdefault(name, []).append(path)
        return files
