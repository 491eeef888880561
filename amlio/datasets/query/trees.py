"""Builds and inspects sqlglot's trees."""

from collections.abc import Iterator
from functools import cache

import sqlglot
from sqlglot import ErrorLevel, exp

AROUND_A_CALL = (exp.Window, exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup)
"""Clauses that sqlglot makes the parent of their function."""
# sqlglot knows only some of DuckDB's aggregates for such.
_AGGREGATES = {
    *("any_value", "approx_count_distinct", "approx_quantile", "approx_top_k", "arbitrary"),
    *("arg_max_null", "arg_max_nulls_last", "arg_min_null", "arg_min_nulls_last", "argmax"),
    *("argmin", "avg", "bit_and", "bit_or", "bit_xor", "bitstring_agg", "bool_and", "bool_or"),
    *("count_star", "countif", "entropy", "favg", "fsum", "geomean", "geometric_mean"),
    *("histogram", "histogram_exact", "json_group_array", "json_group_object"),
    *("json_group_structure", "kahan_sum", "kurtosis", "kurtosis_pop", "list", "listagg", "mad"),
    *("max", "mean", "median", "min", "mode", "product", "reservoir_quantile", "sem", "skewness"),
    *("stddev_pop", "sum", "sumkahan", "var_pop", "wavg", "weighted_avg"),
}


def call(name: str, *arguments: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=name, expressions=list(arguments))


def filled(template: str, **values: exp.Expr) -> exp.Expr:
    """Parses a SQL template, and puts each tree of `values` in the places named `_NAME`."""
    tree = exp.Paren(this=_parsed(template).copy())
    for place in list(tree.find_all(exp.Column)):
        place.replace(exp.Paren(this=values[place.name[1:]].copy()))
    return tree


@cache
def _parsed(template: str) -> exp.Expr:
    return sqlglot.parse_one(template, read="duckdb")


def sql_of(node: exp.Expr, *, functions: str | bool = False) -> str:
    """The tree as DuckDB's SQL. `functions` is the case in which to write their names.

    The tree was parsed from DuckDB's SQL, so sqlglot's warnings of unsupported syntax are false.
    """
    return node.sql(
        "duckdb", comments=False, normalize_functions=functions, unsupported_level=ErrorLevel.IGNORE
    )


def named(node: exp.Expr, name: str) -> exp.Expr:
    return exp.Alias(this=node, alias=exp.to_identifier(name, quoted=True))


def without_parentheses(node: exp.Expr) -> exp.Expr:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def inner_call(node: exp.Expr) -> exp.Expr:
    """The `f(x)` of `f(x) FILTER (...) OVER (...)`."""
    while isinstance(node, AROUND_A_CALL):
        node = node.this
    return node


def function_name(node: exp.Expr) -> str:
    """In lower case; sqlglot's own name for a function it knows, and empty for other nodes."""
    if isinstance(node, exp.Anonymous):
        return node.name.lower()
    return node.sql_name().lower() if isinstance(node, exp.Func) else ""


def first_argument(function: exp.Expr) -> exp.Expr | None:
    """The call's first argument, without an aggregate's DISTINCT and ORDER BY."""
    if isinstance(function, exp.Anonymous | exp.Distinct | exp.Unnest):
        argument = next(iter(function.expressions), None)
    else:
        argument = function.this
    if isinstance(argument, exp.Order | exp.Distinct):
        return first_argument(argument)
    return argument if isinstance(argument, exp.Expr) else None


def own_nodes(root: exp.Expr) -> Iterator[exp.Expr]:
    """The root and all nodes below it, except those inside its subqueries."""
    return root.walk(prune=lambda node: node is not root and isinstance(node, exp.Query))


def is_aggregate(node: exp.Expr) -> bool:
    """Whether it calls an aggregate, with or without the prefix that it has until translated."""
    return isinstance(node, exp.AggFunc) or function_name(node).lstrip("_") in _AGGREGATES


def outside_aggregates(root: exp.Expr) -> Iterator[exp.Expr]:
    """Its own nodes that stand for a whole group, and not for each row of it."""
    return root.walk(prune=lambda n: isinstance(n, exp.Query | exp.Filter) or is_aggregate(n))


def has_aggregate(root: exp.Expr) -> bool:
    """Whether it makes one row of many, which a window function does not."""
    nodes = list(own_nodes(root))
    windowed = {id(inner_call(node)) for node in nodes if isinstance(node, exp.Window)}
    return any(is_aggregate(node) and id(node) not in windowed for node in nodes)


def is_chance(node: exp.Expr) -> bool:
    return isinstance(node, exp.Rand | exp.Uuid) or function_name(node) in ("uuidv4", "uuidv7")


def is_all(key: exp.Expr) -> bool:
    """Whether it is the ALL of ORDER BY ALL."""
    return isinstance(key, exp.Var) and key.name.upper() == "ALL"


def is_distinct(query: exp.Expr) -> bool:
    """Whether it is a SELECT DISTINCT without ON."""
    distinct = query.args.get("distinct")
    return isinstance(distinct, exp.Distinct) and not distinct.args.get("on")


def is_join_in_parentheses(node: exp.Expr) -> bool:
    if not isinstance(node, exp.Subquery):
        return False
    inner = node.this
    if isinstance(inner, exp.Subquery):
        return bool(inner.args.get("joins")) or is_join_in_parentheses(inner)
    return isinstance(inner, exp.Table)


def as_subquery(source: exp.Expr, *columns: exp.Expr) -> exp.Expr:
    """Replaces a table in FROM with a selection from it, under the same name."""
    name = source.alias_or_name
    alias = exp.TableAlias(this=exp.to_identifier(name, quoted=True)) if name else None
    select = exp.Select(expressions=list(columns))
    subquery = source.replace(exp.Subquery(this=select, alias=alias))
    select.set("from_", exp.From(this=source))
    return subquery
