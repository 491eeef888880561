"""Gives a query's rows one order: that of ORDER BY, and after it the stored one.

DuckDB keeps the order of rows through a filter, but not through a join, a window or a sort. There,
each table's rows are numbered on their way in, and sorted by their numbers on the way out.
"""

from collections.abc import Iterator
from itertools import count

from sqlglot import exp

from amlio.datasets.query.stars import star_of
from amlio.datasets.query.trees import (
    as_subquery,
    call,
    first_argument,
    function_name,
    has_aggregate,
    inner_call,
    is_aggregate,
    is_all,
    is_chance,
    is_join_in_parentheses,
    named,
    own_nodes,
)

_REORDERING = (exp.Join, exp.Group, exp.Distinct, exp.Order, exp.Window, exp.Any, exp.All)
_CONTAINING = ("array_contains", "array_has", "contains", "list_contains", "list_has")
_MOST_TO_COMPARE_ONE_BY_ONE = 50
_EXACT_AGGREGATES = ("count", "count_if", "min", "max")
_BY_PLACE = ("row_number", "lag", "lead", "ntile")


def is_plain(tree: exp.Expr) -> bool:
    """Whether the result is the same on any number of threads, however the index is read."""
    is_sorted_without_ties = isinstance(tree, exp.Select) and _can_be_ordered(tree)
    for node in tree.walk():
        if isinstance(node, exp.Distinct) and isinstance(node.parent, exp.Count):
            continue
        if node is tree.args.get("order") and is_sorted_without_ties:
            continue
        if _reorders(node) or isinstance(node, exp.SetOperation | exp.TableSample | exp.Pivot):
            return False
        if isinstance(node, exp.CTE) and node.args.get("materialized"):
            return False
        if is_chance(node) or (is_aggregate(node) and function_name(node) not in _EXACT_AGGREGATES):
            return False
    return True


def in_stored_order(tree: exp.Expr) -> exp.Expr:
    """A copy of the translated query that breaks all ties by the stored order."""
    tree, names = tree.copy(), (f"__row_{number}" for number in count())
    for select in list(tree.find_all(exp.Select)):
        causes = list(filter(_reorders, own_nodes(select)))
        if not causes or not _can_be_ordered(select):
            continue
        if causes == [select.args.get("order")]:
            # Numbered after WHERE, which DuckDB can then apply as it reads.
            _add_keys(select, [_row_number()])
        else:
            _order(select, names)
        if isinstance(select.parent, exp.SetOperation):  # Only in parentheses may it be sorted.
            select.replace(exp.Subquery()).set("this", select)
    return tree


def is_long_in(node: exp.Expr) -> bool:
    """Whether it looks among so many values that DuckDB had better make a join of it."""
    if isinstance(node, exp.In):
        values = node.args.get("field") or node
    elif function_name(node) in _CONTAINING:
        values = first_argument(node) or node
    else:
        return False
    is_long = len(values.expressions) > _MOST_TO_COMPARE_ONE_BY_ONE
    return is_long or isinstance(values, exp.Placeholder)


def _reorders(node: exp.Expr) -> bool:
    is_joined_in = isinstance(node, exp.Query) and _is_in_expression(node)
    return isinstance(node, _REORDERING) or is_joined_in or is_long_in(node)


def _is_in_expression(select: exp.Expr) -> bool:
    node = select
    while isinstance(node.parent, exp.Subquery | exp.SetOperation | exp.Lateral):
        node = node.parent
    if isinstance(node.parent, exp.From | exp.Join):
        return node.arg_key != "this"
    return node.parent is not None and not isinstance(node.parent, exp.CTE)


def _can_be_ordered(select: exp.Select) -> bool:
    order, cte = select.args.get("order"), select.find_ancestor(exp.With)
    if _is_in_expression(select) or (cte and cte.args.get("recursive")):
        return False
    if not select.args.get("from_") or (order and is_all(order.expressions[0].this)):
        return False
    group = select.args.get("group")
    if has_aggregate(select) and not group:  # One row.
        return False
    # With only constants, GROUP BY ALL makes no groups until an aggregate is added.
    is_by_all = group and group.args.get("all")
    if is_by_all and not any(each.find(exp.Column, exp.Star) for each in select.selects):
        return False
    # A sample comes in the order of its draw, and a sort would shuffle the items of an UNNEST.
    # The others would take the numbers for data.
    for node in own_nodes(select):
        if isinstance(node, exp.TableSample) and not order and not node.args.get("percent"):
            return False
        if isinstance(node, exp.Explode | exp.Columns | exp.Pivot | exp.PositionalColumn):
            return False
        if function_name(node) == "generate_subscripts":
            return False
    return not _uses_a_whole_row(select)


def _uses_a_whole_row(select: exp.Select) -> bool:
    """Whether it uses a row as one value, as in `to_json(t)` or a nested `t.*`."""
    tables = {each.alias_or_name.lower() for each in _sources(select)}
    for column in select.find_all(exp.Column):
        if star_of(column):
            is_row = column.table.lower() in tables and column.parent is not select
        else:
            is_row = (
                not column.table and column.name.lower() in tables and "known" not in column.meta
            )
        if is_row:
            return True
    return False


def _sources(select: exp.Select) -> list[exp.Expr]:
    joins = [j for j in select.args.get("joins") or () if j.kind not in ("SEMI", "ANTI")]
    return [each.this for each in (select.args["from_"], *joins)]


def _order(select: exp.Select, names: Iterator[str]) -> None:
    """Numbers the rows of each table in FROM, and sorts the result by those numbers."""
    sources = _sources(select)
    keys: list[exp.Expr] = []
    for source in filter(_can_be_numbered, sources):
        name = next(names)
        _hide(name, source.alias_or_name, select)
        as_subquery(source, exp.Star(), named(_row_number(), name))
        keys.append(exp.column(name))
    if not keys:
        return
    if select.args.get("group"):
        keys = [call("min", key) for key in keys]
    else:
        for window in [node for node in own_nodes(select) if _goes_by_place(node)]:
            _add_keys(window, keys)
        if len(keys) < len(sources) and not select.args.get("distinct"):
            keys.append(_row_number())
    _add_keys(select, keys)


def _can_be_numbered(source: exp.Expr) -> bool:
    if isinstance(source, exp.Subquery):
        return not is_join_in_parentheses(source)
    return isinstance(source, exp.Table) and not source.args.get("joins")


def _hide(name: str, table: str, select: exp.Select) -> None:
    """Keeps the column of row numbers out of each `*` that covers its table."""
    for projection in select.expressions:
        star = star_of(projection)
        if star and projection.text("table").lower() in ("", table.lower()):
            star.append("except_", exp.column(name))


def _goes_by_place(node: exp.Expr) -> bool:
    """Whether it is a window that more keys would only rid of ties."""
    if not isinstance(node, exp.Window) or node.args.get("alias"):  # A named one takes no more.
        return False
    function = inner_call(node)
    # With an ORDER BY of its own, the function goes by the frame, which more keys would narrow.
    return function_name(function) in _BY_PLACE and not function.find(exp.Order)


def _row_number() -> exp.Expr:
    return exp.Window(this=exp.RowNumber())


def _add_keys(node: exp.Expr, keys: list[exp.Expr]) -> None:
    if not node.args.get("order"):
        node.set("order", exp.Order(expressions=[]))
    for key in keys:
        node.args["order"].append("expressions", exp.Ordered(this=key.copy(), nulls_first=False))
