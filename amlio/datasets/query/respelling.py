"""Gives one spelling to what SQL lets a user write in several ways."""

import sqlglot
from sqlglot import exp

from amlio.datasets.query import syntax
from amlio.datasets.query.trees import call, function_name, is_all, sql_of

_SCHEMAS = ("main", "system.main", "pg_catalog")
_TAKING_A_LAMBDA = ("apply", "columns", "filter", "reduce", "transform")


def is_subscript(node: exp.Expr) -> bool:
    return isinstance(node, exp.Bracket) and function_name(node.expressions[0]) == syntax.INDEX


def restore_json_arrows(tree: exp.Expr) -> None:
    """Repairs, in place, each `meta->'xs'` that sqlglot has taken for a lambda."""
    for arrow in list(tree.find_all(exp.Lambda)):
        assert arrow.parent
        if arrow.args.get("colon") or function_name(arrow.parent).endswith(_TAKING_A_LAMBDA):
            continue
        if len(arrow.expressions) == 1:
            sides = (sql_of(arrow.expressions[0]), sql_of(arrow.this))
            arrow.replace(sqlglot.parse_one("({} -> {})".format(*sides), read="duckdb"))


def sorted_outside(tree: exp.Expr) -> exp.Expr:
    """Rewrites `a UNION ALL b ORDER BY x` as `FROM (a UNION ALL b) ORDER BY x`.

    Only in that form can a key differ from its column, which is to keep its NaN.
    """
    holder = exp.Paren(this=tree)
    for query in list(holder.find_all(exp.Union, exp.Subquery)):
        order = query.args.get("order")
        named = [_name_a_column(query, each.this) for each in order.expressions] if order else []
        if named and all(named):
            select = query.replace(exp.select("*"))
            for clause in ("with_", "order", "limit", "offset"):
                select.set(clause, query.args.pop(clause, None))
            select.set("from_", exp.From(this=exp.Subquery(this=query)))
    result: exp.Expr = holder.this.pop()
    return result


def _name_a_column(query: exp.Query, key: exp.Expr) -> bool:
    """Numbers a key that repeats a selected expression. False if only DuckDB can place it."""
    names = {name.lower() for name in query.named_selects}
    name = key.name.lower() if isinstance(key, exp.Column) and not key.table else None
    if name in names or key.is_int or is_all(key):
        return True
    if "*" in names:  # An alias may be a later branch's.
        return bool(name) and name not in {e.alias.lower() for e in query.find_all(exp.Alias)}
    selected = [each.unalias() for each in query.selects]
    if key not in selected or query.find(exp.Columns):
        return False
    key.replace(exp.Literal.number(selected.index(key) + 1))
    return True


def respelt(node: exp.Expr) -> exp.Expr | None:
    """The expression in its usual spelling, or None if it has that spelling already."""
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Anonymous):
        return _as_function(node.this.copy(), node.expression.copy())
    if isinstance(node, exp.JSONExtract | exp.JSONExtractScalar) and is_subscript(node.expression):
        return _subscript_after_arrow(node.copy())
    if isinstance(node, exp.Struct) and any(isinstance(e, exp.Column) for e in node.expressions):
        return exp.Struct(expressions=[_named_field(each.copy()) for each in node.expressions])
    return None


def _named_field(field: exp.Expr) -> exp.Expr:
    """`struct_pack(x)` is `{'x': x}`. The column would lose its name in translation."""
    if isinstance(field, exp.Column):
        return exp.PropertyEQ(this=field.this.copy(), expression=field)
    return field


def _as_function(subject: exp.Expr, method: exp.Expr) -> exp.Expr:
    """`x.f(y)` is `f(x, y)`."""
    name = function_name(method)
    if sql_of(subject).lower() in _SCHEMAS:
        return call(name, *method.expressions)
    if isinstance(subject, exp.Identifier):
        subject = exp.Column(this=subject)
    elif isinstance(subject, exp.Dot) and isinstance(subject.this, exp.Identifier):
        subject = exp.Column(this=subject.expression, table=subject.this)
    return call(name, subject, *method.expressions)


def _subscript_after_arrow(arrow: exp.Expr) -> exp.Expr | None:
    """`j->'key'[0]` is `(j->'key')[0]`. SQL would take the first letter of the key."""
    subscripts: exp.Expr = arrow.expression
    innermost = subscripts
    while is_subscript(innermost.this):
        innermost = innermost.this
    if not innermost.this.is_string:
        return None
    innermost.set("this", call("json_extract", arrow.this, innermost.this))
    if isinstance(arrow, exp.JSONExtractScalar):
        return call("json_extract_string", subscripts, exp.Literal.string("$"))
    return subscripts
