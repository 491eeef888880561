"""Reads a conda file, or the mapping that stands in place of one."""

from functools import lru_cache
from typing import Any, NamedTuple

from amlio.diagnostics import InvalidJob, Route
from amlio.environments.conda_specs import add_conda_spec
from amlio.environments.pip_lines import add_pip_line
from amlio.environments.requirements import Installs, Place
from amlio.spec.spots import Spot
from amlio.syntax.nodes import Duplicate, Node, parse_yaml
from amlio.syntax.text import Mark, Text

KEYS = ("name", "channels", "dependencies", "prefix", "variables")
_MOST_ENTRIES = 5000
_LONGEST_KEPT = 100_000


class CondaFile(NamedTuple):
    data: Any
    """As YAML reads it, whatever its shape. Files with the same content share it."""
    source: Text | Spot
    root: Node | None = None
    duplicates: tuple[Duplicate, ...] = ()

    def place(self, *route: Any, key: bool = False) -> Place:
        """Of the value at a route. For a key in a job file, a `Problem` must say `key` too."""
        if isinstance(self.source, Spot):
            return self.source.at(*route)
        node = self._node(route, key)
        return Mark(self.source, node.start, node.end) if node else Mark(self.source, 0)

    def _node(self, route: Route, key: bool) -> Node | None:
        node = self.root
        for depth, step in enumerate(route, start=1):
            table = node and (node.keys if key and depth == len(route) else node.children)
            node = table.get(step) if table else None
        return node


def parse_conda_file(text: Text) -> CondaFile | InvalidJob:
    if len(text.content) <= _LONGEST_KEPT and (parsed := _parsed(text.content)):
        root, duplicates = parsed
    else:
        try:
            root, duplicates = parse_yaml(text)
        except InvalidJob as error:
            return error
    return CondaFile(root.value if root else None, text, root, tuple(duplicates))


@lru_cache(maxsize=128)
def _parsed(content: str) -> tuple[Node | None, list[Duplicate]] | None:
    """None for invalid YAML, whose error has to name the file."""
    try:
        return parse_yaml(Text("", content))
    except InvalidJob:
        return None


def add_conda_file(installs: Installs, file: CondaFile) -> None:
    """conda installs its own packages, and then runs pip once for all of pip's."""
    data = file.data if isinstance(file.data, dict) else {}
    channels, dependencies = data.get("channels"), data.get("dependencies")
    if isinstance(channels, list):
        installs.channels += [each for each in channels if isinstance(each, str)]
    if not isinstance(dependencies, list) or len(dependencies) > _MOST_ENTRIES:
        installs.is_complete = False
        return
    if file.duplicates or "pip" in data:  # Some of what was meant is lost.
        installs.is_complete = False
    installs.run += 1
    for index, entry in enumerate(dependencies):
        if isinstance(entry, str):
            add_conda_spec(installs, entry, file.place("dependencies", index))
    installs.run += 1
    for index, entry in enumerate(dependencies):
        if isinstance(entry, dict) and isinstance(entry.get("pip"), list):
            _add_pip_section(installs, file, index, entry["pip"])
        if not isinstance(entry, str) and not _is_pip_section(entry):
            installs.is_complete = False


def _is_pip_section(entry: Any) -> bool:
    return isinstance(entry, dict) and len(entry) == 1 and isinstance(entry.get("pip"), list)


def _add_pip_section(installs: Installs, file: CondaFile, index: int, lines: list[Any]) -> None:
    for number, line in enumerate(lines):
        if isinstance(line, str) and len(installs.pip) + len(installs.misread) < _MOST_ENTRIES:
            add_pip_line(installs, line, file.place("dependencies", index, "pip", number))
        else:
            installs.is_complete = False
