"""Follows a script's imports and calls. No other file of the code folder is read."""

import ast
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from amlio.scripts.code import Code, joined
from amlio.scripts.lookup import Found, find
from amlio.scripts.modules import Module
from amlio.scripts.outline import (
    Reach,
    Statement,
    dotted_name,
    outline_of,
    plain_calls,
    statements_with,
)
from amlio.scripts.paths import extend_search_path
from amlio.syntax.text import Mark

_MOST_MODULES = 500


class Import(NamedTuple):
    """One module that an `import` statement names, and where it was found."""

    module: Module
    """The file that it stands in."""
    statement: ast.Import | ast.ImportFrom
    name: str
    """Dotted, without the dots in front of a relative import."""
    found: Found
    reach: Reach

    @property
    def level(self) -> int:
        """The number of dots in front of a relative import."""
        return self.statement.level if isinstance(self.statement, ast.ImportFrom) else 0

    @property
    def members(self) -> list[str]:
        """What follows `import` in `from x import a, b`."""
        is_from = isinstance(self.statement, ast.ImportFrom)
        return [alias.name for alias in self.statement.names] if is_from else []

    @property
    def top_name(self) -> str:
        return self.name.partition(".")[0]

    @property
    def mark(self) -> Mark:
        if isinstance(self.statement, ast.ImportFrom):
            return self.module.mark(self.statement)
        return self.module.mark(next(a for a in self.statement.names if a.name == self.name))


class Start(NamedTuple):
    """All that decides which files a script imports."""

    path: str
    module_name: str
    """What follows `python -m`, or else empty."""
    folders: tuple[str | None, ...]
    working_folder: str | None


class Reached(NamedTuple):
    """A statement, with its file and how sure it is to run."""

    module: Module
    node: ast.stmt
    reach: Reach


class _Imported(NamedTuple):
    """What a name stands for that was imported from the user's own code."""

    module: Module
    member: str | None = None
    """None if the name stands for the module itself."""


class ImportGraph:
    """The user's modules that a script imports, directly or through other modules."""

    def __init__(self, code: Code, start: Start) -> None:
        entry = code.module(start.path)
        assert entry is not None
        self.code, self.entry, self.start = code, entry, start
        self.folders = list(start.folders)
        """Python's search path, with what the scripts add to it."""
        self.modules: dict[Module, Reach] = {}
        """How sure each module is to be imported. The script itself comes first."""
        self.is_whole = True
        """False if some module could not be read."""
        self._imports: dict[tuple[ast.stmt, str, str], Import] = {}
        self._mentioned: dict[re.Pattern[str], bool] = {}
        self._functions: dict[tuple[Module, str], Reach] = {}
        self._waiting: list[tuple[Module, str | None, Reach]] = []
        self._names: dict[Module, dict[str, _Imported]] = {}
        """The names that each module imports from the user's own code."""

        self._add_module(self.entry, Reach.CERTAIN)
        for path in find(start.module_name, self.folders, self.code).files:
            self._add_file(path, Reach.CERTAIN)
        while self._waiting:
            self._visit(*self._waiting.pop(0))

    @cached_property
    def imports(self) -> list[Import]:
        """Every import in these modules, starting with those that are surest to run."""
        return sorted(self._imports.values(), key=lambda each: -each.reach)

    @cached_property
    def packages(self) -> set[str]:
        """The top names of all imports that are not local, however unlikely they are to run."""
        return {each.top_name for each in self.imports if not (each.found.is_local or each.level)}

    def mentions(self, pattern: re.Pattern[str]) -> bool:
        if pattern not in self._mentioned:
            self._mentioned[pattern] = any(module.mentions(pattern) for module in self.modules)
        return self._mentioned[pattern]

    def statements(self, mentioning: re.Pattern[str]) -> Iterator[Reached]:
        """The statements that match the pattern, not counting the blocks within them."""
        if not self.mentions(mentioning):
            return
        for module, reach in self.modules.items():
            for function, statement in statements_with(module.source, mentioning):
                ceiling = reach
                if function is not None:
                    ceiling = self._functions.get((module, function), min(reach, Reach.POSSIBLE))
                yield Reached(module, statement.node, self._reach(module, statement, ceiling))

    def local_module(self, importer: Module, name: str, level: int = 0) -> Module | None:
        """What `import name` or, with a level, `from .name import ...` comes to in the code."""
        found = self._find(importer, name, level)
        return self.code.module(found.files[-1]) if found.files and not found.missing else None

    def _reach(self, module: Module, statement: Statement, ceiling: Reach) -> Reach:
        """How sure a statement is to run, if the code around it has the reach `ceiling`."""
        if statement.needs_main and module is not self.entry:
            return Reach.GUARDED
        return min(statement.reach, ceiling)

    def _add_file(self, path: str, reach: Reach) -> None:
        module = self.code.module(path) if len(self.modules) < _MOST_MODULES else None
        if module is None:
            self.is_whole = False
        else:
            self._add_module(module, reach)

    def _add_module(self, module: Module, reach: Reach) -> None:
        if module in self.modules and self.modules[module] >= reach:
            return
        is_new = module not in self.modules
        self.modules[module] = reach
        if module.tree is None or not outline_of(module.tree).is_whole:
            self.is_whole = False
            self.folders.append(None)
            return
        if is_new:
            extend_search_path(self.folders, module, self.start.working_folder)
        self._waiting.append((module, None, reach))

    def _visit(self, module: Module, function: str | None, ceiling: Reach) -> None:
        """Follows the imports and calls of one function or, without one, of a whole module."""
        assert module.tree
        outline = outline_of(module.tree)
        if function is not None:
            self._visit_body(module, outline.functions[function], ceiling)
            return
        self._visit_body(module, outline.top, ceiling)
        for body in (*outline.functions.values(), outline.others):
            self._visit_body(module, body, min(ceiling, Reach.POSSIBLE))

    def _visit_body(self, module: Module, body: list[Statement], ceiling: Reach) -> None:
        for statement in body:
            node = statement.node
            if isinstance(node, ast.Import | ast.ImportFrom):
                self._add_imports(module, node, self._reach(module, statement, ceiling))
            elif (
                ceiling >= Reach.LIKELY and self._reach(module, statement, ceiling) >= Reach.LIKELY
            ):
                for call in plain_calls(node):
                    self._add_call(module, dotted_name(call))

    def _add_call(self, module: Module, name: str) -> None:
        """Queues the user's function that a call such as `train()` or `steps.train()` runs."""
        holder, _, function = name.rpartition(".")
        imported = self._names.get(module, {}).get(holder or name)
        if imported is None:
            if holder:
                return
            owner = module
        elif imported.member is not None:
            owner, function = imported.module, imported.member
        elif holder:
            owner = imported.module
        else:
            return  # A module cannot be called.
        if owner.tree is None or (owner, function) in self._functions:
            return
        if function in outline_of(owner.tree).functions:
            self._functions[owner, function] = Reach.LIKELY
            self._waiting.append((owner, function, Reach.LIKELY))

    def _add_imports(self, module: Module, node: ast.Import | ast.ImportFrom, reach: Reach) -> None:
        names = self._names.setdefault(module, {})
        if isinstance(node, ast.Import):
            for alias in node.names:
                found = self._add_import(module, node, alias.name, reach)
                if imported := self._loaded(found):
                    names[alias.asname or alias.name] = _Imported(imported)
            return
        found = self._add_import(module, node, node.module or "", reach)
        for alias in node.names:
            is_package = found.folders and not found.missing
            member = find(alias.name, found.folders if is_package else [], self.code)
            for path in member.files:
                self._add_file(path, reach)
            if submodule := self._loaded(member):
                names[alias.asname or alias.name] = _Imported(submodule)
            elif imported := self._loaded(found):
                names[alias.asname or alias.name] = _Imported(imported, alias.name)

    def _loaded(self, found: Found) -> Module | None:
        """The module that was found, or None if it is incomplete or past the limit."""
        is_read = found.files and not found.missing and len(self.modules) < _MOST_MODULES
        return self.code.module(found.files[-1]) if is_read else None

    def _add_import(
        self, module: Module, node: ast.Import | ast.ImportFrom, name: str, reach: Reach
    ) -> Found:
        key = node, module.path, name
        earlier = self._imports.get(key)
        if earlier and earlier.reach >= reach:
            return earlier.found
        found = self._find(module, name, getattr(node, "level", 0))
        self._imports[key] = Import(module, node, name, found, reach)
        for path in found.files:
            self._add_file(path, reach)
        return found

    def _find(self, importer: Module, name: str, level: int) -> Found:
        if level == 0:
            return find(name, self.folders, self.code)
        package = joined(posixpath.dirname(importer.path), "../" * (level - 1) or ".")
        return find(name, [package], self.code)


def import_graph(code: Code, start: Start) -> ImportGraph:
    """Builds the graph, and builds it again if the scripts add folders to `sys.path`."""
    graph = ImportGraph(code, start)
    if set(graph.folders) - {None, *start.folders}:
        # An import may have been looked up before the module that adds its folder was read.
        graph = ImportGraph(code, start._replace(folders=tuple(graph.folders)))
    return graph
