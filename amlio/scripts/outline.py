"""The statements of a Python file, each with how sure it is to run."""

import ast
import re
from bisect import bisect_left
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from amlio.scripts.modules import Source

_DEEPEST_CALL = 5


class Reach(IntEnum):
    """How sure a statement is to run."""

    GUARDED = 0
    """The script expects that it may fail, or never runs it."""
    POSSIBLE = 1
    """In a branch, or in a function that is not seen to be called."""
    LIKELY = 2
    """In a function that is called without a condition."""
    CERTAIN = 3


class Statement(NamedTuple):
    node: ast.stmt
    reach: Reach
    """Given that the file, or the function that holds it, runs."""
    needs_main: bool = False
    """It is under `if __name__ == "__main__"`."""


class Outline:
    """A file's statements, flattened and grouped by the function that holds them."""

    def __init__(self, tree: ast.Module) -> None:
        self.top: list[Statement] = []
        """What runs when the file does, bodies of classes included."""
        self.functions: dict[str, list[Statement]] = {}
        """The body of each function that has a name at the top of the file."""
        self.others: list[Statement] = []
        """The bodies of methods and of inner functions."""
        self.is_whole = True
        try:
            self._add(tree.body, self.top, Reach.CERTAIN, needs_main=False, is_top=True)
        except RecursionError:  # Such as a thousand `elif`.
            self.is_whole = False

    def __iter__(self) -> Iterator[Statement]:
        yield from self.top
        for body in self.functions.values():
            yield from body
        yield from self.others

    def _add(
        self,
        body: list[ast.stmt],
        to: list[Statement],
        reach: Reach,
        needs_main: bool,
        is_top: bool,
    ) -> None:
        for node in body:
            to.append(Statement(node, reach, needs_main))
            if not hasattr(node, "body") and not isinstance(node, ast.Match):
                if isinstance(node, ast.Return | ast.Raise):
                    reach = Reach.GUARDED
                continue
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                self._add_function(node, is_top)
                continue
            is_main = isinstance(node, ast.If) and _is_main_test(node.test)
            first_inner = len(to)
            for block, ceiling in _blocks(node, is_main):
                is_inner_top = is_top and not isinstance(node, ast.ClassDef)
                in_main = needs_main or (is_main and ceiling is Reach.CERTAIN)
                self._add(block, to, min(reach, ceiling), in_main, is_inner_top)
            if any(isinstance(each.node, ast.Return) for each in to[first_inner:]):
                reach = min(reach, Reach.POSSIBLE)

    def _add_function(self, node: ast.FunctionDef | ast.AsyncFunctionDef, is_top: bool) -> None:
        body: list[Statement] = []
        self._add(node.body, body, Reach.CERTAIN, needs_main=False, is_top=False)
        if is_top:
            self.others += self.functions.get(node.name, [])
            self.functions[node.name] = body
        else:
            self.others += body


outline_of = lru_cache(512)(Outline)


@lru_cache(512)
def statements_with(source: Source, pattern: re.Pattern[str]) -> list[tuple[str | None, Statement]]:
    """The statements whose own lines match, each with the name of the function that holds it.

    The name is None at the top of the file, and empty in a method or an inner function.
    """
    if source.tree is None or not pattern.search(source.content):
        return []
    lines = [n for n, line in enumerate(source.content.split("\n"), 1) if pattern.search(line)]
    outline = outline_of(source.tree)
    bodies = [(None, outline.top), *outline.functions.items(), ("", outline.others)]
    found: list[tuple[str | None, Statement]] = []
    for name, body in bodies:
        found += [(name, each) for each in body if _spans(each.node, lines)]
    return found


def _spans(node: ast.stmt, lines: list[int]) -> bool:
    """Whether a statement, not counting its blocks, stands on one of these sorted lines."""
    body = getattr(node, "body", None)
    last = body[0].lineno if body else node.end_lineno or node.lineno
    index = bisect_left(lines, node.lineno)
    return index < len(lines) and lines[index] <= last


def _blocks(node: ast.stmt, is_main: bool) -> Iterator[tuple[list[ast.stmt], Reach]]:
    """Each block of a compound statement, with the most that its reach can be."""
    if isinstance(node, ast.If):
        test = ast.unparse(node.test) if not is_main and _has_imports(node) else ""
        is_a_guard = any(word in test for word in ("TYPE_CHECKING", "version", "platform"))
        other = Reach.GUARDED if is_a_guard else Reach.POSSIBLE
        yield node.body, Reach.CERTAIN if is_main else other
        yield node.orelse, other
    elif isinstance(node, ast.With | ast.AsyncWith):
        names = [dotted_name(each.context_expr) for each in node.items]
        is_a_guard = any("suppress" in name or "import" in name for name in names)
        yield node.body, Reach.GUARDED if is_a_guard else Reach.CERTAIN
    elif isinstance(node, ast.ClassDef):
        yield node.body, Reach.CERTAIN
    elif isinstance(node, ast.Match):
        yield from ((case.body, Reach.POSSIBLE) for case in node.cases)
    elif isinstance(node, ast.For | ast.AsyncFor | ast.While):
        yield node.body + node.orelse, Reach.POSSIBLE
    else:  # `try`, of which newer Pythons have two kinds.
        handlers: list[ast.ExceptHandler] = getattr(node, "handlers", [])
        recovers = any(map(_recovers, handlers))
        yield getattr(node, "body", []), Reach.GUARDED if recovers else Reach.CERTAIN
        yield from ((each.body, Reach.GUARDED) for each in handlers)
        yield getattr(node, "orelse", []), Reach.POSSIBLE
        yield getattr(node, "finalbody", []), Reach.CERTAIN


def _recovers(handler: ast.ExceptHandler) -> bool:
    """Whether the script goes on after this handler has caught an error."""
    if handler.type and dotted_name(handler.type) == "KeyboardInterrupt":
        return False
    last = handler.body[-1]
    exits_with_failure = isinstance(last, ast.Expr) and ast.unparse(last).endswith("exit(1)")
    return not (isinstance(last, ast.Raise) or exits_with_failure)


def _has_imports(node: ast.If) -> bool:
    return any(isinstance(each, ast.Import | ast.ImportFrom) for each in node.body + node.orelse)


def _is_main_test(test: ast.expr) -> bool:
    if not isinstance(test, ast.Compare) or not isinstance(test.ops[0], ast.Eq):
        return False
    sides = test.left, test.comparators[0]
    return {dotted_name(each) or text_of(each) for each in sides} == {"__name__", "__main__"}


def dotted_name(node: ast.expr) -> str:
    """`os.environ.get` for that attribute, or for a call of it. Empty if it has no such name."""
    if isinstance(node, ast.Call):
        node = node.func
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    if isinstance(node, ast.Name):
        return ".".join([node.id, *reversed(parts)])
    return ".".join(["", *reversed(parts)]) if parts else ""


def text_of(node: ast.expr | None) -> str | None:
    """The value of a string literal."""
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def plain_calls(node: ast.AST, depth: int = 0) -> Iterator[ast.Call]:
    """The calls that a statement makes unconditionally, such as both in `x = main(parse())`."""
    value: ast.AST | None = node
    if isinstance(node, ast.Raise):
        value = node.exc
    elif isinstance(node, ast.stmt | ast.keyword):
        value = getattr(node, "value", None)
    if isinstance(value, ast.Call) and depth < _DEEPEST_CALL:
        for argument in (*value.args, *value.keywords):
            yield from plain_calls(argument, depth + 1)
        yield value


def expressions_in(statement: ast.stmt) -> Iterator[ast.AST]:
    """The nodes that always run with a statement: none from a block, a branch or a lambda."""
    waiting: list[ast.AST] = list(ast.iter_child_nodes(statement))
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.stmt | ast.ExceptHandler | ast.match_case | ast.Lambda):
            continue
        yield node
        if isinstance(node, ast.IfExp):
            waiting.append(node.test)
        elif isinstance(node, ast.BoolOp):
            waiting.append(node.values[0])
        else:
            waiting += ast.iter_child_nodes(node)
