"""Expressions such as CASE and LAG, which give one of their arguments and so keep its type."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from amlio.datasets.query.arrays import ArrayValue, Value, as_cell, as_sql, known_value, value_of
from amlio.datasets.query.known import agreed, common_form, with_known
from amlio.datasets.query.trees import first_argument, function_name, inner_call
from amlio.datasets.values.columns import COMPUTED

_GIVING_THE_FIRST = {
    *("any_value", "arbitrary", "arg_max", "arg_max_null", "arg_max_nulls_last", "arg_min"),
    *("arg_min_null", "arg_min_nulls_last", "first", "first_value", "last", "last_value"),
    *("nth_value", "try"),
}
# These keep the type of any column, such as a label's. The others do so only for files and tokens.
_PICKING_A_ROW = (exp.AnyValue, exp.First, exp.Last, exp.ArgMax, exp.ArgMin)


def branches(node: exp.Expr) -> list[exp.Expr]:
    """The arguments that the expression chooses among. Empty if it is no such expression."""
    node = inner_call(node)
    found: list[exp.Expr | None] = []
    if isinstance(node, exp.Case):
        found = [*(each.args["true"] for each in node.args["ifs"]), node.args.get("default")]
    elif isinstance(node, exp.If):
        found = [node.args["true"], node.args.get("false")]
    elif isinstance(node, exp.Coalesce):
        found = [node.this, *node.expressions]
    elif isinstance(node, exp.Lag | exp.Lead):
        found = [first_argument(node), node.args.get("default")]
    elif function_name(node) in _GIVING_THE_FIRST and not _gives_several(node):
        found = [first_argument(node)]
    return [each for each in found if each]


def chosen(node: exp.Expr, values: Sequence[Value]) -> Value:
    """The value of `node`, given the `values` of its branches."""

    def fill(cells: Sequence[exp.Expr]) -> exp.Expr:
        for place, cell in zip(branches(node), cells, strict=True):
            place.replace(cell)
        return node

    present = [each for each in values if not known_value(each).is_null and not _is_stray(each)]
    knowns = list(map(known_value, present))
    are_tokens = bool(knowns) and all(each.column.type == "tokens" for each in knowns)
    keeps_type = are_tokens or any(each.is_file for each in knowns)
    if not keeps_type and not isinstance(node, _PICKING_A_ROW):
        return fill(list(map(as_sql, values)))
    if any(each.column == COMPUTED for each in knowns):
        form = common_form(knowns)
        if not form or not all(each.form for each in knowns):  # Beside a number, it is one too.
            return fill(list(map(as_sql, values)))
        if len(present) > 1 or _ignores_nulls(node):
            # Recipes cannot be mixed, and only computing one tells whether it gives NULL.
            return ArrayValue(["input", "npy"], [fill(list(map(_computed_now, values)))], form)
    known = replace(agreed(knowns), may_be_nan=False)
    return value_of(with_known(fill(list(map(as_cell, values))), known))


def _is_stray(value: Value) -> bool:
    """Whether it is a name that no table has, which is left for DuckDB to report."""
    return isinstance(value, exp.Column) and "known" not in value.meta


def _gives_several(node: exp.Expr) -> bool:
    """Whether the aggregate gives a list, as MAX_BY(value, key, 3) does."""
    return bool(node.args.get("count")) or len(node.expressions) > 2


def _ignores_nulls(node: exp.Expr) -> bool:
    return isinstance(node, exp.Window) and isinstance(node.this, exp.IgnoreNulls)


def _computed_now(value: Value) -> exp.Expr:
    return value.reduced("npy") if isinstance(value, ArrayValue) else value
