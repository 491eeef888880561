"""Works out what an expression comes to, as far as that can be known without running it."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager

from amlio.scripts.parsers.definitions import UNBOUND, Scope
from amlio.scripts.parsers.libraries import from_library
from amlio.scripts.parsers.model import Line
from amlio.scripts.parsers.things import (
    UNKNOWN,
    Call,
    Collection,
    CommandLine,
    Dictionary,
    Progress,
    Thing,
    Unreadable,
    entries_of,
    escape,
    escape_contents,
    is_constant,
    items_of,
    name_of,
    resolved,
    truth_of,
)

_MOST_STEPS = 50_000
_LONGEST_VALUE = 2_000
_LOGGING = ("debug", "info", "warning", "error", "format", "join")


class Evaluator:
    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self._steps = 0

    @contextmanager
    def in_doubt(self) -> Iterator[None]:
        """Marks the code that is traced within as running any number of times, or never."""
        before, self.progress.is_certain = self.progress.is_certain, False
        yield
        self.progress.is_certain = before

    def count_step(self) -> None:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise Unreadable("too much code comes before the parser")

    def bind(self, name: str, value: object, scope: Scope) -> None:
        variables = (scope.top if name in scope.global_names else scope).variables
        earlier = variables.get(name, value)
        if not self.progress.is_certain and earlier is not value:
            escape(earlier, value)
            value = UNKNOWN
        if isinstance(value, Collection):
            value.names.add(name)
        variables[name] = value

    def evaluate(self, node: ast.expr, scope: Scope) -> object:
        self.count_step()
        match node:
            case ast.Constant():
                return node.value
            case ast.Name():
                found = scope.find(node.id)
                return from_library(node.id) if found is UNBOUND else resolved(found)
            case ast.Attribute():
                owner = self.evaluate(node.value, scope)
                return owner.attribute(node.attr) if isinstance(owner, Thing) else UNKNOWN
            case ast.Call():
                return self._call(node, scope)
            case ast.List() | ast.Tuple() | ast.Set():
                items, is_complete = self._items(node.elts, scope)
                return Collection(items) if is_complete else _escape_to_unknown(*items)
            case ast.Dict():
                return self._dictionary(node, scope)
            case ast.Subscript():
                return self._subscript(node, scope)
            case ast.JoinedStr():
                return self._formatted(node, scope)
            case ast.BinOp(op=ast.Add()):
                return _sum(self.evaluate(node.left, scope), self.evaluate(node.right, scope))
            case ast.UnaryOp():
                return _unary(node.op, self.evaluate(node.operand, scope))
            case ast.Compare():
                sides = [self.evaluate(each, scope) for each in (node.left, *node.comparators)]
                return _compared(node.ops[0], *sides) if len(sides) == 2 else UNKNOWN
            case ast.BoolOp():
                return self._and_or(node, scope)
            case ast.IfExp():
                holds = truth_of(self.evaluate(node.test, scope))
                if holds is not None:
                    return self.evaluate(node.body if holds else node.orelse, scope)
                return self._evaluate_in_doubt([node.body, node.orelse], scope)
            case ast.NamedExpr():
                value = self.evaluate(node.value, scope)
                self.bind(node.target.id, value, scope)
                return value
            case ast.Await():
                return self.evaluate(node.value, scope)
        return self._skim(node, scope)

    def _skim(self, node: ast.AST, scope: Scope) -> object:
        """Traces only the calls within a lambda, a comprehension or the like."""
        parts = []
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.comprehension):
                parts += [child.iter, *child.ifs]
            elif isinstance(child, ast.expr):
                parts.append(child)
        with self.in_doubt():
            for part in parts:
                escape_contents(self.evaluate(part, scope))
        return UNKNOWN

    def _evaluate_in_doubt(self, nodes: list[ast.expr], scope: Scope) -> object:
        with self.in_doubt():
            return _escape_to_unknown(*(self.evaluate(node, scope) for node in nodes))

    def _and_or(self, node: ast.BoolOp, scope: Scope) -> object:
        for index, part in enumerate(node.values[:-1]):
            value = self.evaluate(part, scope)
            holds = truth_of(value)
            if holds is None:
                escape_contents(value)
                return self._evaluate_in_doubt(node.values[index + 1 :], scope)
            if holds == isinstance(node.op, ast.Or):
                return value
        return self.evaluate(node.values[-1], scope)

    def _call(self, node: ast.Call, scope: Scope) -> object:
        callee = self.evaluate(node.func, scope)
        arguments, is_complete = self._items(node.args, scope)
        keywords: dict[str, object] = {}
        for keyword in node.keywords:
            if keyword.arg == "help" and isinstance(keyword.value, ast.Constant):
                continue  # The commonest keyword, and of no interest.
            value = self.evaluate(keyword.value, scope)
            if keyword.arg is not None:
                keywords[keyword.arg] = value
            elif (entries := entries_of(value)) is not None:
                keywords |= entries
            else:
                is_complete = False
        if name_of(callee) == "super":
            return _escape_to_unknown(scope.receiver)
        method = node.func.attr if isinstance(node.func, ast.Attribute) else None
        if method in _LOGGING and (callee is UNKNOWN or name_of(callee)):
            return UNKNOWN  # It changes nothing that it is given.
        call = Call(arguments, keywords, is_complete, self.line(node, scope), self.progress)
        return (callee if isinstance(callee, Thing) else UNKNOWN).call(call)

    def line(self, node: ast.expr | ast.stmt, scope: Scope) -> Line:
        return Line(scope.module.path, node.lineno)

    def _items(self, nodes: list[ast.expr], scope: Scope) -> tuple[list[object], bool]:
        """The values, and whether they are all of them."""
        values, is_complete = [], True
        for node in nodes:
            if not isinstance(node, ast.Starred):
                values.append(self.evaluate(node, scope))
                continue
            more = items_of(self.evaluate(node.value, scope))
            if more is not None and len(values) < _LONGEST_VALUE:
                values += more
            else:
                is_complete = False
        return values, is_complete

    def _dictionary(self, node: ast.Dict, scope: Scope) -> object:
        keys = [UNKNOWN if key is None else self.evaluate(key, scope) for key in node.keys]
        values = [self.evaluate(value, scope) for value in node.values]
        if not all(map(is_constant, keys)):
            return _escape_to_unknown(*values)
        return Dictionary(dict(zip(keys, values, strict=True)))

    def _subscript(self, node: ast.Subscript, scope: Scope) -> object:
        whole = self.evaluate(node.value, scope)
        if isinstance(whole, CommandLine) and whole.is_intact:
            match node.slice:
                case ast.Slice(lower=ast.Constant(int(start)), upper=None, step=None):
                    return CommandLine(whole.start + start, is_copy=True)
        key = self.evaluate(node.slice, scope)
        if isinstance(whole, Dictionary) and whole.items is not None and key in whole.entries:
            return whole.entries[key]
        escape_contents(whole)
        return UNKNOWN

    def _formatted(self, node: ast.JoinedStr, scope: Scope) -> object:
        text: object = ""
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                value = self.evaluate(part.value, scope)
                is_plain = part.conversion == -1 and part.format_spec is None
                text = _sum(text, str(value) if is_plain and is_constant(value) else UNKNOWN)
            else:
                text = _sum(text, self.evaluate(part, scope))
        return text


def _escape_to_unknown(*values: object) -> object:
    """Stops tracking the values, and returns `UNKNOWN` in their place."""
    escape(*values)
    return UNKNOWN


def _sum(left: object, right: object) -> object:
    if isinstance(left, str) and isinstance(right, str) and len(left + right) < _LONGEST_VALUE:
        return left + right
    first, second = items_of(left), items_of(right)
    if first is not None and second is not None and len(first + second) < _LONGEST_VALUE:
        return Collection(first + second, left, right)
    escape_contents(left)
    escape_contents(right)
    return UNKNOWN


def _unary(operator: ast.unaryop, value: object) -> object:
    if isinstance(operator, ast.USub) and isinstance(value, int | float):
        return -value
    holds = truth_of(value) if isinstance(operator, ast.Not) else None
    return UNKNOWN if holds is None else not holds


def _compared(operator: ast.cmpop, left: object, right: object) -> object:
    if is_constant(left) and is_constant(right):
        is_same = left == right
    elif right is None and (isinstance(left, CommandLine) or truth_of(left) is not None):
        is_same = False
    else:
        return UNKNOWN
    if isinstance(operator, ast.Eq) or (isinstance(operator, ast.Is) and right is None):
        return is_same
    if isinstance(operator, ast.NotEq) or (isinstance(operator, ast.IsNot) and right is None):
        return not is_same
    return UNKNOWN
