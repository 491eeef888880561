"""Makes NaN a NULL wherever SQL would use it. DuckDB takes NaN for the greatest of numbers.

A stored NaN that a query only selects is left as it is, so that copying a dataset loses nothing.
"""

from dataclasses import replace

from sqlglot import exp

from amlio.datasets.query.chance import draws
from amlio.datasets.query.known import known_of, with_known
from amlio.datasets.query.trees import (
    AROUND_A_CALL,
    as_subquery,
    filled,
    function_name,
    inner_call,
    is_aggregate,
    is_chance,
    named,
    outside_aggregates,
    own_nodes,
    sql_of,
    without_parentheses,
)

# Given NaN, these give NaN. So in a chain of them, only the last result needs a guard.
_OPERATORS = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod)
_MAKING_NAN = {
    *("__array_float", "acos", "acosh", "add", "asin", "atanh", "cos", "cot", "divide", "fdiv"),
    *("fmod", "gamma", "ln", "log", "log10", "log2", "multiply", "pow", "power", "sin", "sqrt"),
    *("subtract", "tan"),
    # Aggregates: of infinities, or of values that do not vary.
    *("avg", "corr", "covar_pop", "covar_samp", "favg", "fsum", "geomean", "geometric_mean"),
    *("kahan_sum", "kurtosis", "kurtosis_pop", "mad", "median", "percentile_cont", "product"),
    *("regr_avgx", "regr_avgy", "regr_intercept", "regr_r2", "regr_slope", "regr_sxx", "regr_sxy"),
    *("regr_syy", "sem", "skewness", "stddev", "stddev_pop", "stddev_samp", "sum", "sumkahan"),
    *("var_pop", "var_samp", "variance", "variance_pop", "wavg", "weighted_avg"),
}
# Each has the prefix `list_` or `array_`.
_OF_A_LIST = {
    *("aggr", "aggregate", "any_value", "avg", "distance", "dot_product", "element", "extract"),
    *("first", "inner_product", "kurtosis", "last", "mad", "max", "median", "min", "mode"),
    *("negative_dot_product", "negative_inner_product", "product", "sem", "skewness"),
    *("stddev_pop", "stddev_samp", "sum", "var_pop", "var_samp"),
}
_DISTANCES = (exp.Distance, exp.EuclideanDistance, exp.DotProduct)
_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Between)
_SIMPLE = (
    *(exp.Column, exp.Identifier, exp.Literal, exp.Placeholder),
    *(exp.Paren, exp.Neg, exp.Abs, *_OPERATORS),
)
_AFTER_GROUPING = ("expressions", "having", "qualify", "order")
_TESTS = {"is_nan", "is_inf", "isnan", "isinf", "isfinite"}

_FLOAT = "CASE WHEN isnan(_x) THEN NULL ELSE _x END"
# DuckDB settles `typeof` before it runs the query, so other types pay nothing.
_ANY_TYPE = """CASE WHEN typeof({0}) IN ('FLOAT', 'DOUBLE') AND isnan(TRY_CAST({0} AS DOUBLE))
    THEN NULL ELSE {0} END"""
_COMPUTED_TWICE = _ANY_TYPE.format("_x")
_EACH_ITEM = f"lambda __x: {_ANY_TYPE.format('__x')}"
_ITEMS = f"list_transform(_x, {_EACH_ITEM})"
_ROWS = f"list_transform(_x, lambda __row: list_transform(__row, {_EACH_ITEM}))"
# As the only item of a list, the value gets a name, and so is computed just once.
_COMPUTED_ONCE = f"list_extract(list_transform([_x], {_EACH_ITEM}), 1)"
_MOST_NODES_TO_REPEAT = 100


def keep(column: exp.Expr) -> None:
    """Marks a column that is only passed on."""
    with_known(column, replace(known_of(column), may_be_nan=False))


def let_see_nan(consumer: exp.Expr) -> None:
    """Marks a comparison or an alias that takes its operands as they are."""
    consumer.meta["sees_nan"] = True


def tested_in_groups(select: exp.Select) -> set[str]:
    """The columns whose NaN stays a group of its own, since ISNAN asks the groups for it."""
    clauses = [each for each in select.iter_expressions() if each.arg_key in _AFTER_GROUPING]
    nodes = (node for clause in clauses for node in outside_aggregates(clause))
    return {n.name.lower() for n in nodes if isinstance(n, exp.Column) and _is_tested(n)}


def is_tested_by_alias(value: exp.Expr, name: str, select: exp.Select) -> bool:
    """Whether the value may be a computed NaN that ISNAN asks for elsewhere in the query."""
    if not _may_make_nan(without_parentheses(value)):
        return False
    columns = select.root().find_all(exp.Column)
    return any(each.name.lower() == name.lower() and _is_tested(each) for each in columns)


def with_null_for_nan(source: exp.Expr, names: list[str]) -> exp.Expr:
    """Replaces a table in FROM, for where SQL takes a column's name and no expression."""
    columns = [named(filled(_FLOAT, x=exp.column(name, quoted=True)), name) for name in names]
    return as_subquery(source, exp.Star(replace=columns))


def null_for_nan(tree: exp.Expr) -> None:
    """Wraps each value that may be NaN in a guard that makes it NULL. Changes the tree in place."""
    found = [node for node in tree.walk() if _needs_a_guard(node)]
    filters = [(node, node.copy()) for node in tree.walk() if _is_simple_filter(node)]
    for node in reversed(found):  # The innermost first, since a template copies its argument.
        guarded = filled(_template(node), x=node)
        selected = node.parent if isinstance(node.parent, exp.Explode) else node
        if isinstance(selected.parent, exp.Select) and selected.arg_key == "expressions":
            name = selected.output_name or sql_of(selected, functions="lower")
            alias = named(exp.Null(), name)
            selected.replace(alias)
            alias.set("this", selected)
        node.replace(guarded)
    if not draws(tree):
        return
    # DuckDB applies a simple filter before it draws, but may put a guarded one after. With both,
    # the guard moves no draw to another row.
    for node, simple in filters:
        if node != simple:
            node.replace(filled("_simple AND _guarded", simple=simple, guarded=node))


def _is_simple_filter(node: exp.Expr) -> bool:
    """Whether it is a comparison that WHERE demands, and that guards can only make stricter."""
    if not isinstance(node, _COMPARISONS):
        return False
    consumer = node.parent
    while isinstance(consumer, exp.And | exp.Paren):
        consumer = consumer.parent
    parts = (part for side in node.iter_expressions() for part in side.walk())
    return isinstance(consumer, exp.Where) and all(isinstance(part, _SIMPLE) for part in parts)


def _needs_a_guard(node: exp.Expr) -> bool:
    if "known" in node.meta and known_of(node).is_list_of_floats:
        return _is_taken_apart(node)
    if isinstance(node, exp.Column | exp.Identifier):
        return known_of(node).may_be_nan and not _is_tested(node) and not _is_tested_key(node)
    if isinstance(_consumer(node), _OPERATORS) and not _may_be_a_group(node):
        return False
    return _may_make_nan(node) and not _is_tested(node) and not _must_stay_a_call(node)


def _may_make_nan(node: exp.Expr) -> bool:
    if isinstance(node, _OPERATORS):
        return not _is_whole(node)
    if isinstance(node, exp.Cast):
        return node.to.is_type("float", "double")
    name = function_name(inner_call(node))
    prefix, _, rest = name.partition("_")
    is_of_a_list = prefix in ("list", "array") and rest in _OF_A_LIST
    return name in _MAKING_NAN or is_of_a_list or isinstance(node, _DISTANCES)


def _is_whole(node: exp.Expr) -> bool:
    """Whether it is evidently a whole number."""
    if isinstance(node, (*_OPERATORS, exp.Paren)) and not isinstance(node, exp.Div):
        return all(map(_is_whole, node.iter_expressions(reverse=True)))
    return node.is_int or known_of(node).column.type == "int"


def _consumer(node: exp.Expr) -> exp.Expr | None:
    """The expression that takes its value."""
    parent = node.parent
    while isinstance(parent, exp.Paren):
        parent = parent.parent
    return parent


def _is_tested(node: exp.Expr) -> bool:
    """Whether the value goes to ISNAN or a similar test, which must see the number as it is."""
    consumer = _consumer(node)
    if consumer is None:
        return False
    if function_name(consumer) in _TESTS or "sees_nan" in consumer.meta:
        return True
    is_arithmetic = isinstance(consumer, exp.Neg | exp.Abs) or _may_make_nan(consumer)
    return is_arithmetic and not is_aggregate(consumer) and _is_tested(consumer)


def _is_tested_key(column: exp.Expr) -> bool:
    select = column.parent_select
    is_key = isinstance(_consumer(column), exp.Group)
    return is_key and select is not None and column.name.lower() in tested_in_groups(select)


def _must_stay_a_call(node: exp.Expr) -> bool:
    """Whether no guard may wrap the call: before OVER or FILTER, in `x.f()`, or in a PIVOT."""
    if isinstance(node.parent, AROUND_A_CALL) and node.arg_key == "this":
        return True
    if isinstance(node.parent, exp.Dot) and node.arg_key == "expression":
        return True
    is_in_pivot = isinstance(node.find_ancestor(exp.Pivot, exp.Select), exp.Pivot)
    return is_in_pivot and any(map(is_aggregate, node.walk()))


def _may_be_a_group(node: exp.Expr) -> bool:
    """Whether the expression may be a key of GROUP BY.

    DuckDB finds the key `a / b` in `a / b + 1` only if both are spelt alike, guard included.
    """
    select = node.parent_select
    if select is None or not (group := select.args.get("group")):
        return False
    keys = [*group.walk(), *(each.unalias() for each in select.expressions)]
    return _outline(node) in map(_outline, keys)


def _outline(node: exp.Expr) -> list[str]:
    """A list that is equal for two spellings of an expression, such as `t.a / b` and `(A) / b`."""
    parts = node.dfs(prune=lambda part: isinstance(part, exp.Column))
    return [part.key + part.name.lower() for part in parts if not isinstance(part, exp.Paren)]


def _is_taken_apart(floats: exp.Expr) -> bool:
    """Whether SQL gets to see the items of an embedding or of boxes, one by one."""
    consumer = floats.parent
    if isinstance(consumer, exp.Explode | exp.Unnest):
        return True
    if isinstance(consumer, exp.Comprehension):
        return floats.arg_key == "iterator"
    if consumer is None or not isinstance(consumer, exp.Func):
        return False
    name = function_name(consumer)
    has_lambda = any(isinstance(each, exp.Lambda) for each in consumer.iter_expressions())
    return has_lambda or "sort" in name or "grade_up" in name


def _template(node: exp.Expr) -> str:
    known = known_of(node)
    if known.is_list_of_floats:
        return _ROWS if known.column.type == "boxes" else _ITEMS
    if isinstance(node, exp.Column):
        return _FLOAT
    parts = list(own_nodes(node))
    if len(parts) > _MOST_NODES_TO_REPEAT or any(map(_must_run_once, parts)):
        return _COMPUTED_ONCE
    return _COMPUTED_TWICE


def _must_run_once(node: exp.Expr) -> bool:
    name = function_name(node)
    is_slow = isinstance(node, exp.Query) or name.startswith(("__array_", "list_"))
    return is_slow or is_chance(node)
