"""Finds the Python line of each step of a pipeline, for the findings about it."""

import ast
import linecache
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from amlio.api.findings import caller
from amlio.api.internals import source_file
from amlio.diagnostics import Position, Route, Span, shown
from amlio.syntax.document import Document


@dataclass(frozen=True)
class PythonDocument(Document):
    places: Mapping[str, Position] = field(default_factory=dict)
    """The Python line of each step, by the step's name."""

    def position(self, route: Route, *, key: bool = False, within: Span | None = None) -> Position:
        position = super().position(route, key=key, within=within)
        if position == self.start and route[:1] == ("jobs",) and len(route) > 1:
            return self.places.get(str(route[1]), position)
        return position


def step_positions(pipeline: Any) -> dict[str, Position]:
    """Where each step is assigned to the variable that names it, or else the caller's line."""
    if isinstance(pipeline, str):
        return {}
    assignments = _assignments(str(source_file(pipeline)), str(pipeline.name))
    places = {}
    for name in pipeline.jobs:
        # The steps that a loop makes are numbered.
        found = assignments.get(name) or assignments.get(re.sub(r"_\d+$", "", name), [])
        label = f"step {shown(name)}"
        by_name = caller()._replace(source_line=label, width=len(label))
        places[name] = found[0] if len(found) == 1 else by_name
    return places


def _assignments(file: str, function: str) -> dict[str, list[Position]]:
    """Where the function assigns each variable. `linecache` also has a notebook's cells."""
    lines = linecache.getlines(file)
    try:
        module = ast.parse("".join(lines))
    except (SyntaxError, ValueError):
        return {}
    defined = [node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)]
    decorated = [each for each in defined if each.decorator_list]
    # The decorator may have given the pipeline another name.
    functions = [each for each in decorated if each.name == function] or decorated
    found: dict[str, list[Position]] = {}
    for node in chain.from_iterable(map(ast.walk, functions)):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            line = lines[node.lineno - 1].rstrip()
            position = Position(file, node.lineno, node.col_offset + 1, len(node.id), line)
            found.setdefault(node.id.lower(), []).append(position)
    return found
