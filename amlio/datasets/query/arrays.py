"""An array expression while a query is translated: what it computes, and what SQL is to see."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from amlio.datasets.query.files import NotAValue
from amlio.datasets.query.functions import SAME, WIDENED
from amlio.datasets.query.known import KINDS, Form, Known, known_of, with_known
from amlio.datasets.query.recipes import Recipe, uses_functions
from amlio.datasets.query.trees import call, filled
from amlio.datasets.values.columns import COMPUTED

# Within COALESCE, DuckDB 1.5 frees the bytes that Python gave it while it still needs them.
_COPIED = {"npy": "_result || ''::BLOB", "str": "_result || ''"}


@dataclass(frozen=True)
class ArrayValue:
    """An expression that NumPy computes: its recipe, and the SQL for each of its inputs."""

    recipe: Recipe
    inputs: list[exp.Expr]
    form: Callable[[], Form]
    names: dict[str, exp.Expr] = field(default_factory=dict)
    """The `id` and `path` for an error."""

    @property
    def is_plain(self) -> bool:
        """Whether it is just a column, or a choice between columns."""
        return self.recipe[0] == "input" and self.recipe != ["input", "npy"]

    def reduced(self, kind: str) -> exp.Expr:
        """SQL that computes the expression, and gives one value of that `kind`."""
        result = call(f"__array_{kind}", self._struct())
        return filled(_COPIED[kind], result=result) if kind in _COPIED else result

    def computed(self) -> exp.Expr:
        """SQL for a struct from which the array can be computed when it is read.

        A user's function is not at hand by then, so its result is computed now.
        """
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


def value_of(cell: exp.Expr, names: dict[str, exp.Expr] | None = None) -> Value:
    """Wraps the SQL in an ArrayValue if it is known to give arrays."""
    known = known_of(cell)
    if known.form is None:
        return cell
    return ArrayValue(["input", str(known.column)], [cell], known.form, names or {})


def known_value(value: Value) -> Known:
    if not isinstance(value, ArrayValue):
        return known_of(value)
    return known_of(value.inputs[0]) if value.is_plain else Known(COMPUTED, value.form)


def as_cell(value: Value) -> exp.Expr:
    """SQL for the value as a view holds it: a file's pointer, or an array's recipe."""
    if not isinstance(value, ArrayValue):
        return value
    return value.inputs[0] if value.is_plain else with_known(value.computed(), known_value(value))


def as_sql(value: Value) -> exp.Expr:
    """SQL for the value as one scalar. A larger array is an error when the query runs."""
    known = known_value(value)
    if isinstance(value, ArrayValue) and known.column == COMPUTED:
        return value.reduced(value.form().kind)
    cell = as_cell(value)
    if known.is_pointer:
        raise NotAValue(known, cell.output_name)
    return cell


def as_operand(value: Value) -> ArrayValue:
    if isinstance(value, ArrayValue):
        return value
    known = known_of(value)
    type_name = str(known.column) if known.is_file else "value"
    return ArrayValue(["input", type_name], [value], lambda: _form_of_literal(value))


def combine(
    head: Recipe, values: Sequence[Value], form: Callable[[list[Form]], Form]
) -> ArrayValue:
    """Applies the operation in `head` to the values. `form` gets the operands' forms."""
    operands = list(map(as_operand, values))
    return ArrayValue(
        [*head, *(each.recipe for each in operands)],
        [value for each in operands for value in each.inputs],
        lambda: form([each.form() for each in operands]),
        next((each.names for each in operands if each.names), {}),
    )


def kind_of(gives: str, forms: Sequence[Form]) -> str:
    """The kind of number that an operation gives for operands of these forms."""
    if gives not in (SAME, WIDENED):
        return gives
    narrowest = "int" if gives == WIDENED else "bool"
    return max([narrowest, *(form.kind for form in forms)], key=KINDS.index)


def _form_of_literal(node: exp.Expr) -> Form:
    """The form of a SQL value. What is not evidently whole is a float, which holds either."""
    depth = 0
    while isinstance(node, exp.Array) and node.expressions:
        depth, node = depth + 1, node.expressions[0]
    return Form(depth, "int" if node.is_int and not depth else "float")
