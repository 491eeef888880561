"""Tokens in a query. They are arrays, but what DuckDB can do on their lists is left to it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlglot import exp

from amlio.datasets.query import arrays
from amlio.datasets.query.arrays import ArrayValue, Value, known_value, value_of
from amlio.datasets.query.functions import AS_TOKENS
from amlio.datasets.query.known import Form, Known, with_known
from amlio.datasets.query.recipes import Recipe
from amlio.datasets.query.trees import filled


def are_tokens(value: Value) -> bool:
    return isinstance(value, ArrayValue) and known_value(value).column.type == "tokens"


def combine(
    head: Recipe, values: Sequence[Value], form: Callable[[list[Form]], Form]
) -> ArrayValue:
    """As `arrays.combine`, and tokens reach NumPy in their dtype."""
    return arrays.combine(head, list(map(_in_their_dtype, values)), form)


def sliced(whole: ArrayValue, cell: exp.Expr) -> Value:
    """`cell` is a slice of the list. It stays tokens, so it is padded and stored as they are."""
    known = known_value(whole)
    part = Known(replace(known.column, shape=None), known.form)
    return value_of(with_known(cell, part), whole.names)


def widened(item: exp.Expr) -> exp.Expr:
    """One token, as a number that SQL can compute with."""
    return filled("CAST(_item AS BIGINT)", item=item)


def fit_a_bigint(value: Value) -> bool:
    dtype = known_value(value).column.dtype or ""
    return "int" in dtype and dtype != "uint64"


def _in_their_dtype(value: Value) -> Value:
    dtype = known_value(value).column.dtype
    if not isinstance(value, ArrayValue) or not are_tokens(value) or not dtype:
        return value
    # From a list of Python's numbers, NumPy would make floats if some are above int64.
    source = ["input", "value"] if dtype == "uint64" else value.recipe
    return replace(value, recipe=[f"{AS_TOKENS}{dtype}", source])
