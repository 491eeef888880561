"""An array expression while a query is translated: what it computes, and what SQL is to see."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import sqlglot
from sqlglot import exp

from amlio.datasets.query.functions import SAME, WIDENED
from amlio.datasets.query.recipes import Recipe, uses_functions
from amlio.datasets.values.columns import Column

KINDS = ("bool", "int", "float")


class Form(NamedTuple):
    ndim: int | None
    """The most that any sample has. None if only running it would tell."""
    kind: str


class Known(NamedTuple):
    """A column of a table or a subquery."""

    column: Column
    form: Callable[[], Form] | None = None
    """Set for arrays. It may have to read the index, so it is asked only when it matters."""


@dataclass(frozen=True)
class ArrayValue:
    recipe: Recipe
    inputs: list[exp.Expr]
    form: Callable[[], Form]
    names: dict[str, exp.Expr] = field(default_factory=dict)
    """The `id` and `path` for an error."""

    @property
    def is_plain(self) -> bool:
        """Just a column."""
        return bool(self.recipe[0] == "input")

    def reduced(self, kind: str) -> exp.Expr:
        return call(f"__array_{kind}", self._struct())

    def computed(self) -> exp.Expr:
        """A user's function is not at hand later, so its result is computed now."""
        if uses_functions(json.dumps(self.recipe)):
            return ArrayValue(["input", "npy"], [self.reduced("npy")], self.form)._struct()
        return self._struct()

    def _struct(self) -> exp.Expr:
        fields = {"recipe": exp.Literal.string(json.dumps(self.recipe)), **self.names}
        fields |= {f"in{number}": each for number, each in enumerate(self.inputs)}
        pairs = (
            exp.PropertyEQ(this=exp.to_identifier(n), expression=v.copy())
            for n, v in fields.items()
        )
        return exp.Struct(expressions=list(pairs))


Value = ArrayValue | exp.Expr


def as_operand(value: Value) -> ArrayValue:
    if isinstance(value, ArrayValue):
        return value
    return ArrayValue(["input", "value"], [value], lambda: _form_of_literal(value))


def combine(
    head: Recipe, values: Sequence[Value], form: Callable[[list[Form]], Form]
) -> ArrayValue:
    operands = list(map(as_operand, values))
    return ArrayValue(
        [*head, *(each.recipe for each in operands)],
        [value for each in operands for value in each.inputs],
        lambda: form([each.form() for each in operands]),
        next((each.names for each in operands if each.names), {}),
    )


def kind_of(gives: str, forms: Sequence[Form]) -> str:
    if gives not in (SAME, WIDENED):
        return gives
    return KINDS[max(gives == WIDENED, *(KINDS.index(form.kind) for form in forms))]


def call(name: str, *arguments: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=name, expressions=list(arguments))


def filled(template: str, **values: exp.Expr) -> exp.Expr:
    """Puts trees, never text, in the places named `_NAME`."""
    tree = exp.Paren(this=sqlglot.parse_one(template, read="duckdb"))
    for place in list(tree.find_all(exp.Column)):
        place.replace(exp.Paren(this=values[place.name[1:]].copy()))
    return tree


def _form_of_literal(node: exp.Expr) -> Form:
    """What is not evidently whole is taken for a float, which holds either."""
    depth = 0
    while isinstance(node, exp.Array) and node.expressions:
        depth, node = depth + 1, node.expressions[0]
    return Form(depth, "int" if node.is_int and not depth else "float")
