"""The JMESPath expression of `--query`."""

import json
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jmespath
from jmespath.exceptions import JMESPathError, JMESPathTypeError
from jmespath.functions import Functions
from jmespath.visitor import TreeInterpreter

from amlio.diagnostics import UsageError, count, did_you_mean, shown
from amlio.diagnostics.wording import some_of

Node = Any
"""A part of a parsed expression: a dictionary with a `type`, a `value` and `children`."""
_EXAMPLE = "write JMESPath, such as --query status or --query \"[?status=='Failed'].name\""


class Answer(NamedTuple):
    value: Any
    notes: list[str]
    """Sentences about likely mistakes, which JMESPath answers with null or an empty list."""


class _Attempt(NamedTuple):
    answer: Answer
    fields_found: int
    fault: str | None


class Query:
    def __init__(self, expression: str) -> None:
        """Refuses all that can be known to be wrong without a document."""
        try:
            self._tree: Node = jmespath.compile(expression).parsed
        except (JMESPathError, KeyError, RecursionError) as error:
            position = getattr(error, "lex_position", None)
            where = "" if position is None else f" at character {position + 1}"
            raise UsageError(f"--query {shown(expression)} is invalid{where}", _EXAMPLE) from error
        for node in _nodes(self._tree):
            if node["type"] == "function_expression":
                _check_call(node["value"], len(node["children"]))
            elif node["type"] == "slice" and node["children"][2] == 0:
                raise UsageError("--query has a slice with a step of 0", "leave the step out")

    def answer(self, forms: Sequence[Any]) -> Answer:
        """Answers from the first form of a result, unless another has more of the named fields."""
        best = max(map(self._attempt, forms), key=lambda attempt: attempt.fields_found)
        if best.fault is not None:
            reason = "; ".join(best.answer.notes) or best.fault
            hint = "run the command with -o json and no query to see the fields and their types"
            raise UsageError(f"--query cannot be answered: {reason}", hint)
        return best.answer

    def _attempt(self, document: Any) -> _Attempt:
        interpreter = _WatchingInterpreter()
        value, fault = None, None
        try:
            value = interpreter.visit(self._tree, document)
        except (ValueError, TypeError, OverflowError) as error:  # JMESPath's own are ValueErrors.
            fault = _reason(error)
        notes = interpreter.missing_fields() + interpreter.near_matches()
        return _Attempt(Answer(value, notes), len(interpreter.found), fault)


def _nodes(node: Node) -> Iterator[Node]:
    yield node
    for child in node["children"]:
        if isinstance(child, dict):  # A slice's children are numbers.
            yield from _nodes(child)


def _check_call(name: str, given: int) -> None:
    functions = Functions.FUNCTION_TABLE
    if name not in functions:
        hint = did_you_mean(name, functions) or "use one of JMESPath's built-in functions"
        raise UsageError(f"--query calls {shown(name)}, which is not a function", hint)
    signature = functions[name]["signature"]
    takes_more = signature[-1].get("variadic", False)
    if given < len(signature) or (given > len(signature) and not takes_more):
        message = f"--query gives {name}() {count(given, 'argument')}"
        raise UsageError(message, f"give it {len(signature)}{' or more' if takes_more else ''}")


def _reason(error: Exception) -> str:
    if isinstance(error, JMESPathTypeError):  # Its own text quotes the whole value.
        expected = " or ".join(error.expected_types)
        return f"{error.function_name}() takes {expected}, and got {error.actual_type}"
    return str(error)


class _WatchingInterpreter(TreeInterpreter):
    """Notes the fields that a query never finds, and the comparisons that just miss."""

    def __init__(self) -> None:
        # As in az, the columns of `{a: x, b: y}` then keep the order in which they are written.
        super().__init__(jmespath.Options(dict_cls=OrderedDict))
        self.found: set[int] = set()
        """The ids of nodes, since a query may name one field in two places."""
        self._missed: dict[int, tuple[str, Any]] = {}
        """By a node's id, its field and the first value that lacked it."""
        self._matched: set[int] = set()
        self._nearly_matched: dict[int, tuple[Any, Any]] = {}
        """By a node's id, two values that differ only in case, or as text and a number."""

    def visit_field(self, node: Node, value: Any) -> Any:
        name = node["value"]
        if isinstance(value, dict) and name in value:
            self.found.add(id(node))
            return value[name]
        if value is not None:
            self._missed.setdefault(id(node), (name, value))
        return None

    def visit_comparator(self, node: Node, value: Any) -> Any:
        if node["value"] in ("eq", "ne"):
            left, right = (self.visit(child, value) for child in node["children"])
            if left == right:
                self._matched.add(id(node))
            elif None not in (left, right) and str(left).lower() == str(right).lower():
                self._nearly_matched.setdefault(id(node), (left, right))
        return super().visit_comparator(node, value)

    def near_matches(self) -> list[str]:
        return [
            f"{json.dumps(left)} does not equal {json.dumps(right)}, since case and type count"
            for node_id, (left, right) in self._nearly_matched.items()
            if node_id not in self._matched
        ]

    def missing_fields(self) -> list[str]:
        return [
            f"the result has no field {shown(name)} ({_what_there_is(name, holder)})"
            for node_id, (name, holder) in self._missed.items()
            if node_id not in self.found
        ]


def _what_there_is(name: str, holder: Any) -> str:
    if isinstance(holder, list):
        return f"it is looked for in a list; write [].{name}"
    if not isinstance(holder, dict):
        return "it is looked for in a single value"
    if not holder:
        return "it is looked for in an empty object"
    return did_you_mean(name, holder) or f"there are {some_of(list(holder))}"
