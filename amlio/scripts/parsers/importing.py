"""Traces `import`. A local module is traced only once it is used, unless it may parse at once."""

import ast
from collections.abc import Callable, Iterator
from functools import lru_cache

from amlio.scripts.modules import Module, Source
from amlio.scripts.parsers.definitions import Scope
from amlio.scripts.parsers.libraries import from_library
from amlio.scripts.parsers.things import (
    UNKNOWN,
    LazyImport,
    Progress,
    Thing,
    Unreadable,
    escape,
    resolved,
)

FindModule = Callable[[Module, str, int], Module | None]
"""Takes the importing module, a dotted name, and how many dots stand before that name."""

_SOURCES_KEPT = 64
_PARSER_WORDS = ("parser", "Parser", "parse_", "add_argument", "argv", "click", "exit(")
_STARRED_NAMES = {
    "argparse": ("ArgumentParser", "BooleanOptionalAction", "Action", "REMAINDER"),
    "sys": ("argv", "exit"),
}


def may_affect_a_parser(module: Module) -> bool:
    return _has_parser_words(module.source)


@lru_cache(_SOURCES_KEPT)
def _has_parser_words(source: Source) -> bool:
    return any(word in source.content for word in _PARSER_WORDS)


class Importer:
    def __init__(
        self, find: FindModule, progress: Progress, walk: Callable[[list[ast.stmt], Scope], bool]
    ) -> None:
        self._find, self._progress, self._walk = find, progress, walk
        self.scopes: dict[str, Scope] = {}
        """The variables of each module that has been traced, by its path."""

    def run(self, module: Module, name: str = "", *, is_certain: bool = True) -> Scope:
        if module.path not in self.scopes:
            scope = self.scopes[module.path] = Scope(module)
            scope.variables["__name__"] = name or module.path
            if module.tree is None and may_affect_a_parser(module):
                raise Unreadable(f"this Python cannot parse {module.path}")
            before, self._progress.is_certain = self._progress.is_certain, is_certain
            self._walk(module.tree.body if module.tree else [], scope)
            self._progress.is_certain = before
        return self.scopes[module.path]

    def names_bound_by(
        self, node: ast.Import | ast.ImportFrom, importing: Module
    ) -> Iterator[tuple[str, object]]:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                yield from self._from(node, alias, importing)
                continue
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            is_local = self.load(importing, alias.name, 0) is not None
            value = self._local(importing, name, 0) if is_local else from_library(name)
            yield alias.asname or name, value

    def _from(
        self, node: ast.ImportFrom, alias: ast.alias, importing: Module
    ) -> Iterator[tuple[str, object]]:
        package = node.module or ""
        module = self.load(importing, package, node.level)
        if alias.name == "*" and module:
            scope = self.run(module, is_certain=self._progress.is_certain)
            for name, value in list(scope.variables.items()):
                if not name.startswith("_"):
                    yield name, value
        elif alias.name == "*":
            for name in _STARRED_NAMES.get(package, ()):
                yield name, from_library(f"{package}.{name}")
        elif module or self.load(importing, _joined(package, alias.name), node.level):
            local = self._local(importing, package, node.level)
            is_traced = module is None or module.path in self.scopes
            value = local.attribute(alias.name) if is_traced else LazyImport(local, alias.name)
            yield alias.asname or alias.name, value
        else:
            value = UNKNOWN if node.level else from_library(f"{package}.{alias.name}")
            yield alias.asname or alias.name, value

    def load(self, importing: Module, name: str, level: int) -> Module | None:
        module = self._find(importing, name, level)
        if module and may_affect_a_parser(module):
            self.run(module, is_certain=self._progress.is_certain)
        return module

    def _local(self, importing: Module, name: str, level: int) -> "_LocalModule":
        return _LocalModule(self, importing, name, level, self._progress.is_certain)


class _LocalModule(Thing):
    """A module of the user's code, or a package with or without an `__init__.py`."""

    def __init__(
        self, importer: Importer, importing: Module, name: str, level: int, is_certain: bool
    ) -> None:
        self._importer, self._importing = importer, importing
        self._name, self._level, self._is_certain = name, level, is_certain

    def _variables(self) -> dict[str, object] | None:
        module = self._importer.load(self._importing, self._name, self._level)
        if module is None:
            return None
        return self._importer.run(module, is_certain=self._is_certain).variables

    def attribute(self, name: str) -> object:
        variables, inner = self._variables(), _joined(self._name, name)
        if variables and name in variables:
            return resolved(variables[name])
        if variables is None or self._importer.load(self._importing, inner, self._level):
            return _LocalModule(
                self._importer, self._importing, inner, self._level, self._is_certain
            )
        return UNKNOWN

    def set_attribute(self, name: str, value: object) -> None:
        variables = self._variables()
        if variables is None:
            escape(value)
        else:
            variables[name] = value


def _joined(package: str, name: str) -> str:
    return f"{package}.{name}" if package else name
