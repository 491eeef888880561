"""Tokens in a query. They are arrays, but what DuckDB can do on their lists is left to it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from sqlglot import exp

from amlio.datasets.query import arrays
from amlio.datasets.query.arrays import ArrayValue, Value, known_value, value_of
from amlio.datasets.query.functions import AS_TOKENS
from amlio.datasets.query.known import Form, Known, known_of, with_known
from amlio.datasets.query.recipes import Recipe
from amlio.datasets.query.trees import filled

JOINS = (exp.ArrayAppend, exp.ArrayPrepend, exp.ArrayConcat, exp.DPipe)


def are_tokens(value: Value) -> bool:
    return isinstance(value, ArrayValue) and known_value(value).column.type == "tokens"


def combine(
    head: Recipe, values: Sequence[Value], form: Callable[[list[Form]], Form]
) -> ArrayValue:
    """Does what `arrays.combine` does, and lets tokens reach NumPy in their own dtype."""
    return arrays.combine(head, list(map(_in_their_dtype, values)), form)


def sliced(whole: ArrayValue, cell: exp.Expr) -> Value:
    """Marks `cell`, a slice of `whole`, as tokens, so that it is padded and stored as they are."""
    known = known_value(whole)
    part = Known(replace(known.column, shape=None), known.form)
    return value_of(with_known(cell, part), whole.names)


def joined(node: exp.Expr) -> Value:
    """Marks a join of lists, such as `list_append(ids, 9)`, as tokens if their dtype holds it."""
    parts = list(node.iter_expressions())
    known = next((each for each in map(known_of, parts) if each.column.type == "tokens"), None)
    if known is None or not all(_fits(part, str(known.column.dtype)) for part in parts):
        return node
    return value_of(with_known(node, Known(replace(known.column, shape=None), known.form)))


def _fits(part: exp.Expr, dtype: str) -> bool:
    """Whether it is tokens of this dtype, or whole numbers that are written out and within it."""
    if isinstance(part, exp.Array):
        return all(each.is_int and _fits(each, dtype) for each in part.expressions)
    if part.is_int and "int" in dtype:
        return bool(np.iinfo(dtype).min <= part.to_py() <= np.iinfo(dtype).max)
    column = known_of(part).column
    return column.type == "tokens" and column.dtype == dtype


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
